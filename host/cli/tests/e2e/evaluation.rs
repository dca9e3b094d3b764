//! `folkmoot eval`.

mod conversations;

use serde_json::{Value, json};

use crate::support::*;

const TEAM: &str = "max_turns = 1\nagents = [{ name = 'ann', tools = ['add'] }]";

fn script(answer: &str) -> String {
    format!(
        r#"replies = [{{ agent = 'ann', calls = [{{ name = 'add', arguments = {{ a = 2, b = 3 }} }}] }}, {{ agent = 'ann', text = '{answer}' }},
                      {{ agent = 'judge', text = '{{"reason": "Too curt.", "passed": false}}' }}]"#
    )
}

/// Returns a project with one case for each name and `expect`. Its file has a byte order mark, CRLF
/// and blank lines, which must all be accepted.
fn project(expectations: &[(&str, Value)]) -> Project {
    let project = Project::scripted(TEAM, &script(r#"{"total": 5}"#));
    project.install(probe());
    let lines = expectations.iter().map(|(name, expect)| {
        format!("{}\r\n\r\n", json!({ "name": name, "task": "Add.", "expect": expect }))
    });
    project.write("cases.jsonl", format!("\u{feff}{}", lines.collect::<String>()));
    project
}

#[test]
fn each_kind_of_check_passes_or_says_why_not() -> anyhow::Result<()> {
    let metric = |order| json!({ "metrics": [{ "name": "obey", "arguments": { "order": order }, "min": 2 }] });
    let cases = [
        (
            "",
            json!({ "tools": [{ "name": "add", "arguments": { "a": 2 } }], "contains": ["5"], "schema": { "required": ["total"] },
                    "not_called": [{ "name": "add", "arguments": { "a": 3 } }], "not_said": ["Add."] }),
        ),
        ("`add` was given", json!({ "tools": [{ "name": "add", "arguments": { "a": 3 } }] })),
        ("no call was expected", json!({ "tools": [] })),
        ("`add` was called with", json!({ "not_called": [{ "name": "add" }] })),
        ("ann said", json!({ "not_said": ["TOTAL"] })),
        ("lacks", json!({ "contains": ["5", "6"] })),
        ("is a required property", json!({ "schema": { "required": ["sum"] } })),
        ("Too curt.", json!({ "judge": "It is polite." })),
        ("1 is less than 2", metric("count")),
        ("it failed: as ordered", metric("fail")),
    ];
    let output = project(&cases).cli(&["eval", ".", "cases.jsonl", "--repeat", "2", "--json"]);
    let report: Value = output.stdout.parse()?;
    assert_eq!(output.code, Some(1));
    for (index, (reason, _)) in cases.iter().enumerate() {
        let trial = &report["cases"][index]["trials"][1];
        assert_eq!(trial["passed"], reason.is_empty(), "{trial}");
        assert_has(trial["checks"].to_string(), reason);
    }
    Ok(())
}

#[test]
fn compare_marks_a_case_only_if_chance_cannot_explain_its_change() {
    let project = project(&[
        ("five", json!({ "contains": ["5"] })),
        ("six", json!({ "contains": ["6"] })),
        ("runs", json!({})),
    ]);
    assert_has(
        project.cli(&["eval", ".", "cases.jsonl", "--repeat", "5", "--out", "result.json"]).stdout,
        "2 of 3 cases passed.",
    );
    project.write("script.toml", script("6"));
    for (repeat, expected) in
        [("4", ["unclear", "unclear", "1.00"]), ("5", ["WORSE", "better", "1.00"])]
    {
        let compare = ["eval", ".", "cases.jsonl", "--repeat", repeat, "--compare", "result.json"];
        let table = project.cli(&compare).stdout;
        let endings: Vec<_> =
            table.lines().skip(1).take(3).filter_map(|line| line.split(' ').next_back()).collect();
        assert_eq!(endings, expected, "{table}");
        assert_has(&table, "the change could be chance");
    }

    project.write("script.toml", "");
    assert_has(project.cli(&["eval", ".", "cases.jsonl"]).stdout, "0 of 3 cases passed.");
}

#[test]
fn an_empty_tool_list_and_a_format_are_checked_and_a_removed_case_is_reported() {
    let script = r#"replies = [{ agent = 'ann', text = '"tomorrow"' }]"#;
    let project = Project::scripted("max_turns = 1\nagents = [{ name = 'ann' }]", script);
    project.write("cases.jsonl", r#"{"task": "Chat.", "expect": {"tools": []}}"#);
    assert_eq!(project.cli(&["eval", ".", "cases.jsonl", "--out", "before.json"]).code, Some(0));

    project.write("cases.jsonl", r#"{"task": "When?", "expect": {"schema": {"format": "date"}}}"#);
    let output = project.cli(&["eval", ".", "cases.jsonl", "--compare", "before.json"]);
    assert_has(&output.stdout, r#"is not a "date""#);
    assert_has(&output.stdout, "Chat. was in the earlier result, and is gone");
}

#[test]
fn a_bad_line_is_reported_by_number_before_any_run() {
    for (line, reason) in [
        (r#"{"task": "b""#, "EOF"),
        (r#"{"task": "b", "expect": {"contain": []}}"#, "unknown field `contain`"),
        (r#"{"task": "b", "expect": {"schema": {"type": 7}}}"#, "`schema` is invalid"),
        (r#"{"task": " "}"#, "`task` is empty"),
        (r#"{"task": "b", "expect": {"judge": ""}}"#, "`judge` is empty"),
        (r#"{"task": "b", "expect": {"contains": [""]}}"#, "a text in `contains` is empty"),
        (r#"{"task": "b", "expect": {"metrics": [{"name": "obey"}]}}"#, "`obey` needs `order`"),
        (r#"{"task": "b", "expect": {"not_said": [""]}}"#, "a text in `not_said` is empty"),
        (r#"[{"task": "b"}]"#, "each line must be one JSON object"),
        (r#"{"name": "b"}"#, "a case needs a `task`"),
        (r#"{"turns": []}"#, "`turns` is empty"),
        (
            r#"{"task": "b", "turns": [{"task": "c"}]}"#,
            "a case has a `task` or `turns`, and not both",
        ),
        (r#"{"turns": [{"task": "b"}], "files": ["team.toml"]}"#, "put `files` in the turn"),
        (
            r#"{"turns": [{"task": "b", "expect": {"metrics": [{"name": "obey"}]}}]}"#,
            "`obey` needs",
        ),
        (r#"{"task": "b", "files": ["absent.txt"]}"#, "cannot attach absent.txt"),
        (r#"{"task": "b", "files": ["plugins/probe.wasm"]}"#, "cannot attach `probe.wasm`"),
        (r#"{"task": "a"}"#, "line 1 has the same name"),
        (
            r#"{"task": "b", "expect": {"metrics": [{"name": "obay"}]}}"#,
            "there is no tool `obay` to measure with\n  hint: did you mean `obey`?",
        ),
    ] {
        let project = project(&[]);
        project.write("cases.jsonl", format!("{{\"task\": \"a\"}}\n\n{line}"));
        project
            .cli(&["eval", ".", "cases.jsonl"])
            .assert_fails(2, &format!("cases.jsonl:3: {reason}"));
        assert_eq!(project.stored(), "");
    }
}

#[test]
fn a_refused_call_counts_only_against_a_case_and_no_trial_recalls_another() {
    let calls = "{ name = 'recall', arguments = { query = 'tea' } }, { name = 'remember', arguments = { fact = 'tea' } }, { name = 'absent' }";
    let team = "max_turns = 1\nagents = [{ name = 'ann', tools = ['recall', 'remember'], after_tools = 'result', max_parallel_calls = 1 }]";
    let project =
        Project::scripted(team, &format!("replies = [{{ agent = 'ann', calls = [{calls}] }}]"));
    for (expect, code) in [
        (json!({ "contains": ["No fact fits."] }), 0),
        (json!({ "tools": [{ "name": "absent" }] }), 1),
        (json!({ "not_called": [{ "name": "absent" }] }), 1),
    ] {
        project.write("cases.jsonl", json!({ "task": "Go.", "expect": expect }).to_string());
        assert_eq!(
            project.cli(&["eval", ".", "cases.jsonl", "--repeat", "2", "--jobs", "1"]).code,
            Some(code)
        );
    }
    assert_eq!(project.cli(&["memory", "list", "--json"]).stdout, "[]\n");
    project
        .cli(&["eval", ".", "cases.jsonl", "--out", "./cases.jsonl"])
        .assert_fails(2, "would overwrite");
}

#[test]
fn many_cases_that_each_fail_once_make_the_team_worse() {
    let project =
        project(&["a", "b", "c", "d", "e", "f"].map(|name| (name, json!({ "contains": ["5"] }))));
    let eval = ["eval", ".", "cases.jsonl", "--out", "result.json"];
    assert_has(project.cli(&eval).stdout, "The 95% interval is 61–100%.");
    project.write("script.toml", script("6"));
    assert_has(
        project.cli(&[&eval[..], &["--compare", "result.json"]].concat()).stdout,
        "0 worse, 0 better and 6 unclear. Over all cases, the team is WORSE (p = 0.016).",
    );
}

#[test]
fn junit_xml_has_a_test_for_each_case_and_keeps_any_text_as_text() -> anyhow::Result<()> {
    let project = project(&[
        ("fine", json!({})),
        ("<a \"&\" \u{1b}>", json!({ "contains": ["</failure>"] })),
    ]);
    let eval = ["eval", ".", "cases.jsonl", "--junit", "junit.xml"];
    assert_eq!(project.cli(&eval).code, Some(1));
    let xml = std::fs::read_to_string(project.path("junit.xml"))?;
    assert_has(&xml, r#"tests="2" failures="1""#);
    assert_has(&xml, "name=\"&lt;a &quot;&amp;&quot; \u{fffd}&gt;\"");
    assert_has(&xml, "contains: the answer lacks &quot;&lt;/failure&gt;&quot;");
    assert_eq!([xml.matches("<testcase ").count(), xml.matches("</failure>").count()], [2, 1]);
    project.cli(&[&eval[..], &["--out", "junit.xml"]].concat()).assert_fails(2, "would overwrite");
    Ok(())
}

#[test]
fn a_forbidden_tool_that_may_be_misspelt_gets_a_warning() {
    let warning = |name: &str| {
        let project = project(&[("a", json!({ "not_called": [{ "name": name }] }))]);
        project.cli(&["eval", ".", "cases.jsonl"]).stderr
    };
    assert_has(warning("ad"), "which is in no agent's `tools`\n  hint: did you mean `add`?");
    assert_eq!(warning("add"), "");
}
