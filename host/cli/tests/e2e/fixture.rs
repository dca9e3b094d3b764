//! A store of format 1, which every later release must open. The fixture must never be rebuilt.

mod wording;

use std::fs;

use serde_json::Value;

use crate::support::*;

#[test]
fn a_store_of_format_1_is_read_replayed_and_resumed() -> anyhow::Result<()> {
    let fixture = repository().join("tests/fixtures/store-1");
    let project = Project::new();
    for name in ["runs.db", "team.toml", "inner.toml", "script.toml", "export.json"] {
        project.write(name, fs::read(fixture.join(name))?);
    }
    if project.database.is_some() {
        let copy = || project.cli(&["runs", "copy", "--from", "runs.db"]).stderr;
        assert_has(copy(), "Copied 2 runs and 1 fact.");
        assert_has(copy(), "Copied 0 runs and 0 facts.");
    }
    let runs: Value = project.cli(&["runs", "list", "--json"]).stdout.parse()?;
    assert_eq!([&runs[0]["status"], &runs[1]["status"]], ["waiting", "complete"]);
    let [waiting, complete] = [0, 1].map(|index| runs[index]["id"].as_str().unwrap_or_default());

    let shown = project.events(&["runs", "show", complete]).events;
    let recorded = fs::read_to_string(fixture.join("events.jsonl"))?;
    assert_eq!(shown.len(), recorded.lines().count());
    for (now, then) in shown.iter().zip(recorded.lines()) {
        let then: serde_json::Map<_, _> = serde_json::from_str(then)?;
        assert!(then.iter().all(|(field, value)| now[field] == *value), "{now} was {then:?}");
    }
    assert_has(project.cli(&["memory", "list"]).stdout, "绿茶");
    assert_eq!(project.events(&["replay", complete, "--team", "."]).stop(), "complete");
    assert_eq!(project.events(&["replay", "export.json"]).stop(), "waiting");
    assert_eq!(project.events(&["resume", waiting, "--approve", "--team", "."]).stop(), "complete");
    Ok(())
}
