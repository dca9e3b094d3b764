//! `folkmoot eval`.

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
            json!({ "tools": [{ "name": "add", "arguments": { "a": 2 } }], "contains": ["5"], "schema": { "required": ["total"] } }),
        ),
        ("`add` was given", json!({ "tools": [{ "name": "add", "arguments": { "a": 3 } }] })),
        ("no call was expected", json!({ "tools": [] })),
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
fn compare_marks_the_cases_that_got_worse_or_better() {
    let project = project(&[
        ("five", json!({ "contains": ["5"] })),
        ("six", json!({ "contains": ["6"] })),
        ("runs", json!({})),
    ]);
    assert_has(
        project.cli(&["eval", ".", "cases.jsonl", "--out", "result.json"]).stdout,
        "2 of 3 cases passed.",
    );
    project.write("script.toml", script("6"));
    let table = project
        .cli(&["eval", ".", "cases.jsonl", "--compare", "result.json", "--out", "result.json"])
        .stdout;
    let endings: Vec<_> =
        table.lines().skip(1).take(3).filter_map(|line| line.split(' ').next_back()).collect();
    assert_eq!(endings, ["WORSE", "better", "1.00"], "{table}");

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
fn a_refused_call_does_not_count_and_no_trial_recalls_another() {
    let calls = "{ name = 'recall', arguments = { query = 'tea' } }, { name = 'remember', arguments = { fact = 'tea' } }, { name = 'absent' }";
    let team = "max_turns = 1\nagents = [{ name = 'ann', tools = ['recall', 'remember'], after_tools = 'result', max_parallel_calls = 1 }]";
    let project =
        Project::scripted(team, &format!("replies = [{{ agent = 'ann', calls = [{calls}] }}]"));
    for (expect, code) in [
        (json!({ "contains": ["No fact fits."] }), 0),
        (json!({ "tools": [{ "name": "absent" }] }), 1),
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
