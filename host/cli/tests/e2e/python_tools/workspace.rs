//! Tools that work in the run's workspace: the built-in ones, and a `.py` file's.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

/// Runs one reply that makes all these calls, with the project's folder as the workspace.
fn run_calls(project: &Project, tables: &str, calls: &[(&str, Value)]) -> CapturedRun {
    let mut names: Vec<_> = calls.iter().map(|(name, _)| name).collect();
    names.sort();
    names.dedup();
    project.write_scripted(&format!(
        "max_turns = 1\nagents = [{{ name = 'ann', tools = {names:?} }}]\n{tables}"
    ));
    let calls: Vec<_> = calls
        .iter()
        .map(|(name, arguments)| json!({ "name": name, "arguments": arguments }))
        .collect();
    let replies = json!({ "replies": [{ "agent": "ann", "calls": calls }, { "agent": "ann", "text": "Done." }] });
    project.write("script.toml", toml::to_string(&replies).expect("it is a table"));
    project.events(&["run", ".", "Begin.", "--workspace", "."])
}

#[test]
#[ignore = "downloads Python"]
fn the_file_tools_run_in_order_and_keep_the_rest_of_a_file_as_it_is() -> anyhow::Result<()> {
    let project = Project::new();
    project.write(".env", "KEY=hunter2");
    project.write("old.csv", b"\xef\xbb\xbfa,b\r\n1,\xe9\r\n1,2\r\n");
    let edit =
        |old, new| ("edit_file", json!({ "path": "old.csv", "old_text": old, "new_text": new }));
    let cases = [
        (
            ("write_file", json!({ "path": "d/é.txt", "content": "x\ny\nz" })),
            "[Files written: d/é.txt]",
        ),
        (
            ("read_file", json!({ "path": "d/é.txt", "start_line": 2, "max_lines": 1 })),
            "y\n[There is more, from line 3.]",
        ),
        (edit("1,", "9,"), "occurs 2 times"),
        (edit("b\n1", "c\n\\1"), "in 1 place"),
        (edit("1,2", "3,4"), "in 1 place"),
        (edit("absent", ""), "is not in old.csv"),
        (
            ("search_files", json!({ "pattern": "^[ay]|hunter", "files": "*.[ct][sx][vt]" })),
            "old.csv:1: a,c\nd/é.txt:2: y",
        ),
        (edit("3,4", "é"), "is not in UTF-8"),
        (("write_file", json!({ "path": "/tmp/a", "content": "" })), "outside the working folder"),
        (("search_files", json!({ "files": "./d/**/*.{md,txt}" })), "d/é.txt"),
        (("search_files", json!({ "path": "d" })), "d/é.txt"),
        (("search_files", json!({ "pattern": "(" })), "not a regular expression"),
        (("read_file", json!({ "path": ".env" })), "it may hold keys"),
        (("read_file", json!({ "path": "../outside" })), "There is no file"),
        (("write_file", json!({ "path": "team.toml", "content": "" })), "team files are read-only"),
    ];
    let captured = run_calls(&project, "", &cases.clone().map(|(call, _)| call));
    assert_eq!(captured.results().len(), cases.len());
    for (result, (_, expected)) in captured.results().iter().zip(cases) {
        assert_has(result, expected);
    }
    assert_eq!(fs::read(project.path("old.csv"))?, b"\xef\xbb\xbfa,c\r\n\\1,\xe9\r\n3,4\r\n");
    Ok(())
}

#[test]
#[ignore = "downloads Python"]
fn an_attachment_is_put_where_the_file_tools_find_it() {
    let script = "replies = [{ agent = 'ann', calls = [{ name = 'search_files' }] }, { agent = 'ann', text = 'Done.' }]";
    let project = Project::scripted(
        "max_turns = 1\nagents = [{ name = 'ann', tools = ['search_files'] }]",
        script,
    );
    project.write("note.txt", "Hello.");
    assert_eq!(
        project.events(&["run", ".", "Begin.", "--attach", "note.txt"]).results(),
        ["note.txt"]
    );
}

#[test]
#[ignore = "downloads Python"]
fn a_plugins_tool_takes_a_built_in_name_and_sees_the_workspace_only_if_granted() {
    let project = Project::new();
    project.write("note.txt", "Hello.");
    project.write("csv.py", "raise SystemExit('a model could have written this')");
    project.write(
        "plugins/mine.py",
        "import csv\ndef read_file(path: str) -> str: return open(path).read().upper()",
    );
    let calls = [("read_file", json!({ "path": "note.txt" }))];
    assert_has(run_calls(&project, "", &calls).results()[0], "FileNotFoundError");
    assert_eq!(
        run_calls(&project, "[plugins.mine]\nworkspace = true", &calls).results(),
        ["HELLO."]
    );
}
