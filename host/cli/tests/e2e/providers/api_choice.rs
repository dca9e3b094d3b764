//! The choice between Responses and Chat Completions.

use folkmoot_host::{Member, Model as _, ModelRequest, Provider, Remote, model::RemoteBuilder};
use serde_json::{Value, json};

use super::{
    mock::{Mock, reject, say},
    two_calls,
};
use crate::support::*;

/// Returns the body that the model would send, without sending it.
fn body(model: RemoteBuilder) -> Value {
    let request = ModelRequest::new().with_instructions("Write JSON.").with_user("Hello.");
    let body = model.build().expect("valid settings").body(&request).expect("a body");
    serde_json::from_slice(&body).expect("JSON")
}

fn apis(mock: &Mock) -> Vec<&'static str> {
    let api = |request: &Value| if request["input"].is_array() { "responses" } else { "chat" };
    mock.requests().iter().map(api).collect()
}

#[test]
fn their_own_hosts_get_responses_unless_a_setting_needs_chat_completions() {
    let openai = || Remote::builder(Provider::OpenAi, "m");
    let azure = |url| Remote::builder(Provider::Azure, "m").base_url(url);
    for (case, model, is_responses) in [
        ("the default", openai(), true),
        ("a region", openai().base_url("https://eu.api.openai.com/v1"), true),
        ("Azure", azure("https://shop.openai.azure.com"), true),
        ("dated", azure("https://shop.openai.azure.com").api_version("2024-06-01"), true),
        ("a common field", openai().extra_body("top_p", 0.5), true),
        ("asked for", openai().base_url("http://model.invalid").responses_api(true), true),
        ("a lookalike", openai().base_url("https://api.openai.com.invalid"), false),
        ("a gateway", azure("https://model.invalid"), false),
        ("refused", openai().responses_api(false), false),
        ("a seed", openai().extra_body("seed", 4), false),
        ("a low limit", openai().max_output_tokens(5), false),
    ] {
        assert_eq!(body(model)["input"].is_array(), is_responses, "{case}");
    }
}

#[test]
fn fields_of_chat_completions_get_the_names_that_responses_has_for_them() {
    let with_format = |format: Value| {
        let model = Remote::builder(Provider::OpenAi, "m").extra_body("response_format", format);
        body(model.extra_body("reasoning_effort", "low").extra_body("verbosity", "low"))
    };
    let schema = json!({ "type": "json_schema", "json_schema": { "name": "n", "schema": {} } });
    let sent = with_format(schema);
    let format = json!({ "type": "json_schema", "strict": false, "name": "n", "schema": {} });
    assert_eq!(sent["text"], json!({ "format": format, "verbosity": "low" }));
    assert_eq!(sent["reasoning"], json!({ "effort": "low" }));
    assert!(sent["response_format"].is_null() && sent["reasoning_effort"].is_null());

    let sent = with_format(json!({ "type": "json_object" }));
    assert_eq!(sent["input"][0]["content"], "Write JSON.");
}

#[tokio::test]
async fn a_server_that_asks_for_responses_gets_it_for_the_rest_of_the_run() -> anyhow::Result<()> {
    for provider in [Provider::OpenAi, Provider::Azure] {
        let mock = Mock::new(provider, [two_calls(), say("One."), say("Two.")]);
        let model = mock.model("gpt-6-sol").api_version("2024-06-01").extra_body("seed", 4);
        let ann = Member::new("ann").with_model(model.build()?).with_tool(divide());
        let captured = run_team(team([ann]).max_turns(2)).await;
        assert_eq!(captured.said(), ["One.", "Two."], "{provider}: {captured:?}");
        assert_eq!(apis(&mock), ["chat", "responses", "responses", "responses"]);
        assert_has(captured.texts("model_retry", "reason")[0], "Responses API, which has no seed");
        assert_eq!(captured.texts("model_reply", "model")[0], format!("{provider}/gpt-6-sol"));
    }
    Ok(())
}

#[tokio::test]
async fn two_apis_that_point_to_each_other_end_the_run() -> anyhow::Result<()> {
    let mock = Mock::new(Provider::OpenAi, [reject(401, "Missing scopes: api.responses.write")]);
    let ann = Member::new("ann").with_model(mock.model("gpt-6-sol").build()?).with_tool(divide());
    let captured = run_team(team([ann])).await;
    assert_eq!(captured.stop(), "error");
    assert_eq!(apis(&mock), ["chat", "responses"]);
    Ok(())
}

#[test]
fn a_team_file_can_pin_the_api_and_a_stored_request_shows_the_one_used() {
    for (setting, expected, stop) in [
        ("", &["chat", "responses"][..], "turns"),
        ("responses_api = true", &["responses"], "turns"),
        ("responses_api = false", &["chat"], "error"),
    ] {
        let mock = Mock::new(Provider::OpenAi, [say("Hello.")]);
        let project = Project::with_team(&format!(
            "max_turns = 1\nagents = [{{ name = 'ann', tools = ['recall'] }}]
             [models.default]\nprovider = 'openai'\nmodel = 'gpt-6-sol'
             base_url = '{}'\napi_key = '{KEY}'\n{setting}",
            mock.url
        ));
        assert_eq!(project.run().stop(), stop, "{setting}");
        assert_eq!(apis(&mock), expected);
        let shown = project.cli(&["runs", "show", "--request", "1/@ann/0"]).stdout;
        assert_eq!(shown.contains(r#""input":"#), stop == "turns", "{shown}");
    }
}
