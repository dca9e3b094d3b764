//! The protocol's official conformance suite, against `folkmoot serve`.
//!
//! The suite calls tools by fixed names, so each is an ordinary team of that name.

use std::{collections::BTreeSet, fs};

use super::{
    mcp::{add_form_team, add_team, form},
    *,
};

fn teams() -> Project {
    let project = Project::new();
    let talk =
        |turns| format!("task = 'Talk.'\nmax_turns = {turns}\nagents = [{{ name = 'ann' }}]");
    add_team(&project, "test_simple_text", &talk(1), &["Hello."]);
    add_team(&project, "test_tool_with_progress", &talk(3), &["One.", "Two.", "Three."]);
    add_team(&project, "test_error_handling", &talk(1), &[]);

    let draw = format!("require('fs').writeFileSync('a.png', Buffer.from('{PIXEL}', 'base64'))");
    let executor = "max_turns = 1\nagents = [{ name = 'ann', kind = 'executor' }]";
    let drawing = format!("task = \"```js\\n{draw}\\n```\"\n{executor}");
    add_team(&project, "test_image_content", &drawing, &[]);

    let asking = "task = 'Ask.'\nmax_turns = 1\nagents = [{ name = 'me', kind = 'human' }]";
    add_team(&project, "test_input_required_result_elicitation", asking, &[]);
    add_team(&project, "test_input_required_result_tampered_state", asking, &[]);

    let confirm = form(json!({ "ok": { "type": "boolean" } }));
    add_form_team(&project, "test_input_required_result_request_state", &[confirm]);
    let steps = ["name", "color"].map(|name| form(json!({ name: { "type": "string" } })));
    add_form_team(&project, "test_input_required_result_multi_round", &steps);
    let with_defaults = form(json!({
        "name": { "type": "string", "default": "John Doe" },
        "age": { "type": "integer", "default": 30 },
        "score": { "type": "number", "default": 95.5 },
        "status": { "type": "string", "enum": ["active", "inactive", "pending"], "default": "active" },
        "verified": { "type": "boolean", "default": true },
    }));
    add_form_team(&project, "test_elicitation_sep1034_defaults", &[with_defaults]);
    let options = ["option1", "option2", "option3"];
    let titled = ["value1", "value2"].map(|value| json!({ "const": value, "title": value }));
    let with_choices = form(json!({
        "untitledSingle": { "type": "string", "enum": options },
        "titledSingle": { "type": "string", "oneOf": titled },
        "legacyEnum": { "type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"] },
        "untitledMulti": { "type": "array", "items": { "type": "string", "enum": options } },
        "titledMulti": { "type": "array", "items": { "anyOf": titled } },
    }));
    add_form_team(&project, "test_elicitation_sep1330_enums", &[with_choices]);
    project
}

/// Runs the scenarios of one version of the protocol, and compares those that fail with the list in
/// `tests/mcp/server_failures`.
fn fails_only_the_known_scenarios(version: &str) {
    let project = teams();
    // The suite sends no key.
    let server =
        ServeProcess::spawn(&mut project.command(&["serve", ".", "--listen", "127.0.0.1:0"]));
    let results = Project::new();
    let output = Project::output(
        Command::new("node")
            .arg(repository().join("tests/mcp/conformance.mjs"))
            .args(["server", "--url", &format!("{}/mcp", server.url), "--requirements", version])
            .args(["--output-dir", "."])
            .current_dir(results.path(""))
            .env("NO_PROXY", "127.0.0.1,localhost"),
    );

    let mut failed = BTreeSet::new();
    for entry in fs::read_dir(results.path("")).unwrap() {
        let folder = entry.unwrap().path();
        let Ok(checks) = fs::read(folder.join("checks.json")) else { continue };
        let checks: Vec<Value> = serde_json::from_slice(&checks).unwrap();
        let has = |status: &str| checks.iter().any(|check| check["status"] == status);
        if has("FAILURE") || has("WARNING") || !has("SUCCESS") {
            // A folder's name is `server-`, its scenario, and a time such as `-2027-01-02T09-00-00-000Z`.
            let name =
                folder.file_name().unwrap().to_str().unwrap().strip_prefix("server-").unwrap();
            failed.insert(name.rsplitn(7, '-').last().unwrap().to_owned());
        }
    }
    let list = repository().join(format!("tests/mcp/server_failures/{version}.txt"));
    let list = fs::read_to_string(list).unwrap();
    let known = list.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    assert_eq!(failed, known.map(String::from).collect(), "{output:?}");
}

#[test]
#[ignore = "needs python3, Node and the packages of .ci/package.json, and downloads Python"]
fn the_scenarios_of_2025_11_25() {
    fails_only_the_known_scenarios("2025-11-25");
}

#[test]
#[ignore = "needs python3, Node and the packages of .ci/package.json, and downloads Python"]
fn the_scenarios_of_2026_07_28() {
    fails_only_the_known_scenarios("2026-07-28");
}
