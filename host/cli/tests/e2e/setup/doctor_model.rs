//! `doctor --model`.

use folkmoot_host::Provider;
use serde_json::json;

use super::states;
use crate::{
    providers::mock::{Answer, Mock, say},
    support::*,
};

const CITY: &str = r#"{"city":"Paris"}"#;

fn project_using(mock: &Mock) -> Project {
    let mut project = Project::new();
    project.variables = vec![("OPENAI_BASE_URL", mock.url.clone()), ("OPENAI_API_KEY", KEY.into())];
    project
}

fn error_response(status: u16, message: &str) -> Answer {
    Answer::Error(status, json!({ "error": { "message": message } }))
}

#[test]
fn a_capable_model_passes_every_check_in_five_requests_and_nothing_is_stored() {
    let call = Answer::Say("", vec![("get_total", json!({ "order": 42 }))]);
    let answers = [say("1 2 3 4 5"), call, say("It is 731."), say(CITY), say("Red.")];
    let mock = Mock::new(Provider::OpenAi, answers);
    let project = project_using(&mock);
    let report = project.cli(&["doctor", "--model", "openai/m"]);
    assert_eq!(report.code, Some(0), "{report:?}");
    assert_eq!(states(&report.stdout), ["ok"; 5], "{report:?}");
    assert_has(&report.stdout, "the server took the schema");
    assert_has(&report.stderr, "75 tokens");
    assert_eq!(mock.requests().len(), 5);
    assert_eq!(project.cli(&["runs", "list", "--json"]).stdout, "[]\n");
}

#[test]
fn a_rejected_feature_is_reported_even_though_the_retry_without_it_succeeds() {
    let answers = [
        say("1 2 3 4 5"),
        say("It is 731."),
        error_response(400, "response_format json_schema is not supported"),
        say(CITY),
        error_response(400, "image input is not supported"),
        say("Red."),
    ];
    let mock = Mock::new(Provider::OpenAi, answers);
    let report = project_using(&mock).cli(&["doctor", "--model", "openai/m"]);
    assert_eq!(states(&report.stdout), ["ok", "ok", "failed", "ok", "failed"], "{report:?}");
    for detail in ["no valid call", "only in the instructions", "takes no images"] {
        assert_has(&report.stdout, detail);
    }
}

#[test]
fn a_refused_key_is_tried_once_and_never_shown() {
    let mock = Mock::new(Provider::OpenAi, [error_response(401, &format!("Incorrect key {KEY}"))]);
    let report = project_using(&mock).cli(&["doctor", "--model", "openai/m"]);
    assert_eq!(report.code, Some(1), "{report:?}");
    assert_eq!(states(&report.stdout), ["failed"], "{report:?}");
    assert_has(&report.stdout, "the key was refused");
    assert!(!format!("{report:?}").contains(KEY));
    assert_eq!(mock.requests().len(), 1);
}

#[test]
fn a_dotenv_is_read_only_beside_a_team_that_is_named() {
    let mock = Mock::new(Provider::OpenAi, [error_response(401, "Expired.")]);
    let project = Project::with_team("");
    project.write(".env", format!("OPENAI_BASE_URL={}\nOPENAI_API_KEY={KEY}", mock.url));
    project.cli(&["doctor", "--model", "openai/m"]).assert_fails(2, "set OPENAI_API_KEY");
    project.cli(&["doctor", "--model", "m"]).assert_fails(2, "PROVIDER/NAME");
    assert_has(project.cli(&["doctor", "--model", "openai/m", "--team", "."]).stdout, "Expired.");
}
