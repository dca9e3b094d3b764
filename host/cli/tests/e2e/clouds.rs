//! Bedrock, Vertex AI and Entra ID, with each cloud's chain of credentials.
//!
//! Each test runs the command, since the chains read the environment and all tests in this process
//! share one.
#![expect(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod aws;
mod azure;
mod google;
mod mock;
mod signature;

use std::{fs, os::unix::fs::PermissionsExt as _};

use folkmoot_host::Provider;
use serde_json::json;

use crate::{
    providers::mock::{Answer, say},
    support::*,
};
use mock::{AWS_SECRET, CLIENT_SECRET, Cloud, TOKEN};

const TEAM: &str = "max_turns = 1\nagents = [{ name = 'ann', tools = ['recall'] }]";

/// Returns the answers for two requests, with a tool call between them.
fn round_trip() -> [Answer; 2] {
    [Answer::Say("Let me see.", vec![("recall", json!({ "query": "tea" }))]), say("你好。")]
}

fn run(project: &Project, model: &str) -> CapturedRun {
    project.events(&["run", ".", "Begin.", "--model", model])
}

#[track_caller]
fn assert_answered(captured: &CapturedRun) {
    assert_eq!(captured.said(), ["你好。"], "{captured:?}");
    assert!(
        captured.results().len() == 1 && captured.all("model_retry").is_empty(),
        "{captured:?}"
    );
}

/// Returns who made each call since this was last called.
fn callers(cloud: &Cloud) -> Vec<String> {
    cloud.calls().iter().map(|call| call.rsplit_once(' ').unwrap().0.into()).collect()
}

/// Puts a program on the project's `PATH` that prints `output`.
fn install(project: &Project, name: &str, output: &serde_json::Value) {
    let path = format!("bin/{name}");
    project.write(&path, format!("#!/bin/sh\necho '{output}'"));
    fs::set_permissions(project.path(&path), fs::Permissions::from_mode(0o755)).unwrap();
}

/// A model at one cloud, with a project that gets its credentials from that cloud's mock.
struct Case {
    model: &'static str,
    cloud: Cloud,
    project: Project,
}

fn each_cloud() -> [Case; 3] {
    let clouds = [
        (Provider::Bedrock, "bedrock/m"),
        (Provider::Gemini, "vertex/m"),
        (Provider::Azure, "azure/m"),
    ];
    clouds.map(|(provider, model)| {
        let cloud = Cloud::new(provider, round_trip());
        let mut project = cloud.project();
        project.variables.extend([
            ("AWS_REGION", "eu-west-1".into()),
            ("AWS_CONTAINER_CREDENTIALS_FULL_URI", format!("{}/container", cloud.url())),
            ("GOOGLE_CLOUD_PROJECT", "p".into()),
        ]);
        Case { model, cloud, project }
    })
}

#[test]
fn a_run_fetches_credentials_once_and_a_check_or_a_replay_never() {
    for Case { model, cloud, project } in each_cloud() {
        let checked = project.cli(&["check", ".", "--model", model]);
        assert_eq!(checked.code, Some(0), "{checked:?}");
        assert_eq!(cloud.fetches(), [""; 0]);

        let captured = run(&project, model);
        assert_answered(&captured);
        let replayed = project.cli(&["replay", captured.run()]);
        assert_eq!(replayed.code, Some(0), "{replayed:?}");
        assert_eq!(cloud.fetches().len(), 1, "{model}");
        assert_eq!(cloud.calls().len(), 2, "{model}");
    }
}

#[test]
fn credentials_that_are_about_to_expire_are_replaced() {
    // Vertex AI is skipped, since Google's crate refreshes tokens on its own timer.
    for Case { model, cloud, project } in
        each_cloud().into_iter().filter(|case| case.model != "vertex/m")
    {
        cloud.state.lock().unwrap().lifetime = Some(std::time::Duration::from_secs(200));
        assert_answered(&run(&project, model));
        let callers = callers(&cloud);
        assert_ne!(callers[0], callers[1]);
    }
}

#[test]
fn credentials_that_an_error_echoes_are_redacted() {
    for Case { model, cloud, project } in each_cloud() {
        cloud.state.lock().unwrap().is_refusing = true;
        let captured = run(&project, model);
        assert_has(captured.detail(), "Refused:");
        assert_has(captured.detail(), "[redacted]");
        assert!(!format!("{captured:?}{}", project.stored()).contains(TOKEN), "{captured:?}");
    }
}

#[test]
fn without_credentials_the_error_says_how_to_get_some_and_nothing_is_sent() {
    let hints = ["set AWS_PROFILE", "gcloud auth application-default login", "az login"];
    for (Case { model, cloud, mut project }, hint) in each_cloud().into_iter().zip(hints) {
        project.variables.retain(|(name, _)| !name.starts_with("AWS_CONTAINER"));
        cloud.state.lock().unwrap().lifetime = None;
        let captured = run(&project, model);
        assert_eq!(captured.stop(), "error");
        assert_has(captured.detail(), hint);
        assert!(captured.all("model_retry").is_empty() && cloud.calls().is_empty(), "{captured:?}");
    }
}

#[test]
fn a_server_that_a_file_names_gets_credentials_only_when_they_are_asked_for() {
    for Case { model, cloud, project } in each_cloud() {
        let provider = model.trim_end_matches("/m");
        let table = format!("provider = '{provider}'\nmodel = 'm'\nbase_url = '{}'", cloud.url());
        project.write("team.toml", format!("{TEAM}\n[models.default]\n{table}"));
        assert_has(project.run().detail(), "Refused:");
        assert_eq!(cloud.fetches(), [""; 0]);

        let opted_in = format!("{TEAM}\n[models.default]\n{table}\ncloud_credentials = true");
        project.write("team.toml", opted_in);
        assert_answered(&project.run());
    }
}

#[test]
fn a_key_comes_before_the_chain() {
    let variables = ["AWS_BEARER_TOKEN_BEDROCK", "VERTEX_API_KEY", "AZURE_OPENAI_API_KEY"];
    for (Case { model, cloud, project }, variable) in each_cloud().into_iter().zip(variables) {
        project.write(".env", format!("{variable}={KEY}"));
        assert_answered(&run(&project, model));
        assert_eq!(callers(&cloud), ["key"; 2]);
        assert_eq!(cloud.fetches(), [""; 0]);
    }
}

#[test]
fn a_region_or_a_project_that_is_missing_or_wrong_is_found_by_a_check() {
    let cloud = Cloud::new(Provider::Gemini, []);
    let project = cloud.project();
    for (dotenv, model, reason) in [
        ("", "bedrock/m", "`region` is needed, or else AWS_REGION"),
        ("AWS_REGION=a.example/", "bedrock/m", "`region` cannot be"),
        ("", "vertex/m", "`project` is needed, or else GOOGLE_CLOUD_PROJECT"),
        ("GOOGLE_CLOUD_LOCATION=a.example/", "vertex/m", "`region` cannot be"),
        ("GOOGLE_CLOUD_PROJECT=p", "vertex/meta/llama", "a Gemini or a Claude model"),
    ] {
        project.write(".env", dotenv);
        project.cli(&["check", ".", "--model", model]).assert_fails(2, reason);
    }
}
