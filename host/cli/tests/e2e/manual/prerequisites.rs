//! What any page may take for granted. Each thing is made when a command first names it, unless the
//! page has made it already.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::support::*;

/// The SQLite store at its usual place. The tests run commands with `~` as the project's folder.
const DEFAULT_STORE: &str = ".local/share/folkmoot/runs.db";

/// Copies the folders of a checkout that commands refer to.
pub(super) fn copy_checkout(project: &Project) {
    let mut copy = Command::new("cp");
    copy.args(["-r", "examples", "tests", "wit"]).arg(project.path("."));
    assert_succeeds(copy.current_dir(repository()));
}

/// Makes the files that a command reads, if they are missing.
pub(super) fn provide(command: &str, project: &Project, mock: &HttpServer) {
    let words = shlex::split(command).unwrap();
    for pair in words.windows(2) {
        let [before, word] = pair else { continue };
        let is_output = ["init", "--out", ">", "-p", "mkdir"].contains(&before.as_str());
        if !is_output {
            provide_file(word.trim_start_matches("~/"), project, mock);
        }
    }
}

fn provide_file(name: &str, project: &Project, mock: &HttpServer) {
    let is_missing = |path| !project.path(path).exists();
    match name {
        "my-team" if is_missing("my-team/team.toml") => {
            assert_succeeds(&mut project.command(&["init", "my-team"]));
        }
        "teams" if is_missing(name) => {
            assert_succeeds(&mut project.command(&["init", "teams/one"]))
        }
        "team.json" if is_missing(name) => project.write(name, autogen_export(mock).to_string()),
        "cases.jsonl" if is_missing(name) => {
            let case = json!({ "task": "Write a slogan.", "expect": { "contains": ["words"] } });
            project.write(name, case.to_string());
        }
        "host/sandbox/src/prepare/requirements.txt" if is_missing(name) => {
            project.write(name, fs::read(repository().join(name)).unwrap());
        }
        DEFAULT_STORE if is_missing(name) => {
            assert_succeeds(run_example(project).env("FOLKMOOT_STORE", DEFAULT_STORE));
        }
        _ => {}
    }
}

/// Returns the id of the latest run, and makes one if the page has not.
pub(super) fn latest_run(project: &Project) -> String {
    let runs: Value = project.cli(&["runs", "list", "--json"]).stdout.parse().unwrap();
    if let Some(id) = runs[0]["id"].as_str() {
        return id.into();
    }
    assert_succeeds(&mut run_example(project));
    latest_run(project)
}

fn run_example(project: &Project) -> Command {
    project.command(&["run", "examples/patterns/round-robin"])
}

fn autogen_export(mock: &HttpServer) -> Value {
    let client = json!({
        "provider": "OpenAIChatCompletionClient",
        "config": { "model": "mock", "base_url": format!("http://{}/v1", mock.address) },
    });
    json!({
        "provider": "autogen_agentchat.agents.AssistantAgent",
        "config": { "name": "ann", "model_client": client },
    })
}
