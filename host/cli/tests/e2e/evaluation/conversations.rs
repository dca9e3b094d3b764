//! Cases of several turns and with files, and cases that are made from stored runs.

use serde_json::{Value, json};

use super::{project, script};
use crate::support::*;

#[test]
fn each_turn_sees_the_earlier_ones_and_its_files_and_has_its_own_checks() -> anyhow::Result<()> {
    let grade = r#"{"reason": "Fine.", "passed": true}"#;
    let server = ModelServer::new(["The PIN is 12.", "Bye.", grade].map(Reply::text));
    let price = "price = { input = 1000, output = 2000 }";
    let project = Project::with_team(&server.team("max_turns = 1", price));
    let case = json!({
        "turns": [
            { "task": "Read.", "files": ["data/note.txt"], "expect": { "contains": ["12"] } },
            { "task": "Leave.", "expect": { "contains": ["12"], "not_said": ["pin"] } },
        ],
        "expect": { "not_said": ["pin"], "judge": "It is polite." },
    });
    project.write("suite/cases.jsonl", case.to_string());
    project.write("suite/data/note.txt", "\u{feff}12\r\n");
    let table = project.cli(&["eval", ".", "suite/cases.jsonl", "--out", "result.json"]).stdout;

    let requests = server.requests();
    assert_eq!(
        lines(&requests[1]),
        ["user: Read.\n\n[The file note.txt:]\n12", "assistant: The PIN is 12.", "user: Leave."]
    );
    assert_has(requests[2].to_string(), "The PIN is 12.");
    let report: Value = std::fs::read_to_string(project.path("result.json"))?.parse()?;
    let checks = report["cases"][0]["trials"][0]["checks"].as_array().into_iter().flatten();
    assert_eq!(
        checks
            .map(|check| json!([check["turn"], check["kind"], check["passed"]]))
            .collect::<Value>(),
        json!([
            [1, "contains", true],
            [2, "not_said", true],
            [2, "contains", false],
            [null, "not_said", false],
            [null, "judge", true],
        ])
    );
    assert_has(&table, "turn 2, contains: the answer lacks");
    assert_has(&table, "Cost: 0.0400 for the team, and 0.0200 for the judge.");
    assert_eq!(project.events(&["usage", "--by", "model"]).events[0][0]["cost"], 0.06);
    Ok(())
}

#[test]
fn a_turn_that_fails_ends_its_trial() {
    let server = ModelServer::new([Reply::error(400, "Refused."), Reply::text("Never.")]);
    let project = Project::with_team(&server.team("max_turns = 1", ""));
    project.write("cases.jsonl", r#"{"turns": [{"task": "One."}, {"task": "Two."}]}"#);
    let table = project.cli(&["eval", ".", "cases.jsonl"]).stdout;
    assert_has(&table, "turn 1, run: ");
    assert_has(&table, " --conversation)");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_stored_conversation_becomes_a_case_that_notices_a_change() -> anyhow::Result<()> {
    let project = project(&[]);
    for task in ["Add.", "Again."] {
        project.cli(&["run", ".", task, "--session", "s"]);
    }
    let line = project.cli(&["runs", "case", "--name", "sums", "--exact"]).stdout;
    let tools = json!([{ "name": "add", "arguments": { "a": 2, "b": 3 } }]);
    let turns = json!([
        { "task": "Add.", "expect": { "tools": tools } },
        { "task": "Again.", "expect": { "tools": tools, "contains": [r#"{"total": 5}"#] } },
    ]);
    assert_eq!(line.parse::<Value>()?, json!({ "name": "sums", "turns": turns }));
    assert_has(project.cli(&["runs", "case", "--judge"]).stdout, "agrees in substance");

    project.write("cases.jsonl", line);
    assert_eq!(project.cli(&["eval", ".", "cases.jsonl"]).code, Some(0));
    project.write("script.toml", script("6"));
    assert_eq!(project.cli(&["eval", ".", "cases.jsonl"]).code, Some(1));

    project.write("script.toml", "");
    project.run();
    project.cli(&["runs", "case", "--exact"]).assert_fails(2, "no answer");
    Ok(())
}
