//! Bedrock's two APIs, and the sources of AWS's chain.

use axum::Router;

use super::*;
use crate::providers::converse;

fn keys() -> String {
    format!("AWS_REGION=us-east-1\nAWS_ACCESS_KEY_ID=KEYS\nAWS_SECRET_ACCESS_KEY={AWS_SECRET}")
}

#[test]
fn each_family_of_models_is_called_in_its_own_api_with_a_valid_signature() {
    let arn = "arn:aws:bedrock:us-west-2:1:application-inference-profile/x";
    let escaped = "arn%3Aaws%3Abedrock%3Aus-west-2%3A1%3Aapplication-inference-profile%2Fx";
    let claude = "us.anthropic.claude-x";
    for (provider, model, stream, region, path) in [
        (Provider::Bedrock, "amazon.nova-v1:0", "", "east-1", "amazon.nova-v1%3A0/converse-stream"),
        (Provider::Bedrock, "meta.llama4", "", "east-1", "meta.llama4/converse"),
        (Provider::Bedrock, arn, "", "west-2", &format!("{escaped}/converse-stream")),
        (
            Provider::Anthropic,
            claude,
            "",
            "east-1",
            &format!("{claude}/invoke-with-response-stream"),
        ),
        (Provider::Anthropic, claude, "stream = false", "east-1", &format!("{claude}/invoke")),
    ] {
        let cloud = Cloud::new(provider, round_trip());
        let project = cloud.project();
        project.write(".env", keys());
        let table = format!("provider = 'bedrock'\nmodel = '{model}'\n{stream}");
        project.write("team.toml", format!("{TEAM}\n[models.default]\n{table}"));
        let captured = project.run();
        assert_answered(&captured);
        assert_eq!(cloud.calls(), vec![format!("KEYS/us-{region}/bedrock /model/{path}"); 2]);
        assert_eq!(captured.all("text_delta").is_empty(), !path.ends_with("stream"));
        let second = cloud.model.requests()[1].to_string();
        assert_has(&second, "THOUGHT");
        assert_eq!(second.contains("Let me see."), !model.contains("llama"));
    }
}

#[test]
fn a_wrong_secret_is_refused() {
    let cloud = Cloud::new(Provider::Bedrock, round_trip());
    let project = cloud.project();
    project.write(".env", keys() + "x");
    assert_has(run(&project, "bedrock/m").detail(), "HTTP 403");
}

#[test]
fn a_profile_provides_its_region_and_each_kind_of_credentials() {
    let sso = "sso_start_url = https://example.com/start\nsso_region = us-east-1\n\
               sso_account_id = 1\nsso_role_name = r";
    for (settings, key) in [
        (&*format!("aws_access_key_id = OWN\naws_secret_access_key = {AWS_SECRET}"), "OWN"),
        ("role_arn = arn:aws:iam::1:role/r\nsource_profile = default", "ROLE"),
        ("credential_process = vault", "PROGRAM"),
        (sso, "SSO"),
    ] {
        let cloud = Cloud::new(Provider::Bedrock, round_trip());
        let project = cloud.project();
        project.write(".env", "AWS_PROFILE=work");
        project
            .write("home/.aws/config", format!("[profile work]\nregion = ap-south-1\n{settings}"));
        let default = "[default]\naws_access_key_id = OTHER\naws_secret_access_key = other";
        project.write("home/.aws/credentials", default);
        let output =
            json!({ "Version": 1, "AccessKeyId": "PROGRAM", "SecretAccessKey": AWS_SECRET });
        // The file's name is the SHA-1 of the start URL.
        project.write(
            "home/.aws/sso/cache/b343494cf15ba6b81449840ea93161cf3b27e5e3.json",
            json!({ "accessToken": "login", "expiresAt": "2200-01-01T00:00:00Z" }).to_string(),
        );
        install(&project, "vault", &output);
        std::os::unix::fs::symlink("/bin/sh", project.path("bin/sh")).unwrap();
        assert_answered(&run(&project, "bedrock/m"));
        assert_eq!(callers(&cloud), vec![format!("{key}/ap-south-1/bedrock"); 2]);
    }
}

#[test]
fn a_profile_that_does_not_exist_is_named() {
    let cloud = Cloud::new(Provider::Bedrock, []);
    let project = cloud.project();
    project.write(".env", "AWS_REGION=us-east-1\nAWS_PROFILE=wrok");
    assert_has(run(&project, "bedrock/m").detail(), "`wrok`");
}

#[test]
fn converse_gets_earlier_calls_as_text_when_no_more_are_allowed() {
    let cloud = Cloud::new(Provider::Bedrock, round_trip());
    let project = cloud.project();
    project.write(".env", keys());
    project
        .write("team.toml", TEAM.replace(" }", ", max_tool_rounds = 1, after_tools = 'reflect' }"));
    assert_answered(&run(&project, "bedrock/m"));
    let last = &cloud.model.requests()[1];
    assert!(last["toolConfig"].is_null(), "{last}");
    assert_has(last.to_string(), "[From recall:]");
}

#[test]
fn a_stream_that_fails_is_an_error() {
    let start =
        json!({ "contentBlockDelta": { "contentBlockIndex": 0, "delta": { "text": "So" } } });
    let event = |event: serde_json::Value| converse::frame(&event.to_string());
    let stop = |reason: &str| event(json!({ "messageStop": { "stopReason": reason } }));
    let mut damaged = stop("end_turn");
    damaged[20] ^= 1;
    for (last, reason) in [
        (event(json!({ "throttlingException": { "message": "Slow down." } })), "Slow down."),
        (stop("guardrail_intervened"), "guardrail_intervened"),
        (stop("malformed_tool_use"), "malformed_tool_use"),
        (stop("end_turn")[..30].to_vec(), "before it was finished"),
        (damaged, "checksum"),
    ] {
        let body = [event(start.clone()), last].concat();
        let answer = async move || ([("content-type", converse::STREAM)], body.clone());
        let site = HttpServer::new(Router::new().fallback(answer));
        let project = Project::with_team(&format!(
            "{TEAM}\n[models.default]\nprovider = 'bedrock'\nmodel = 'm'\nmax_retries = 0
             base_url = 'http://{}'\napi_key = '{KEY}'",
            site.address
        ));
        let captured = project.run();
        assert_eq!(captured.stop(), "error", "{captured:?}");
        assert_has(captured.detail(), reason);
    }
}

#[test]
fn autogens_client_runs_with_its_region() {
    let cloud = Cloud::new(Provider::Anthropic, [say("Hello.")]);
    let project = cloud.project();
    project.write(".env", keys());
    let info = json!({ "aws_region": "eu-west-3", "aws_access_key": "**********", "aws_secret_key": "**********", "aws_session_token": "**********" });
    let client = json!({ "provider": "autogen_ext.models.anthropic.AnthropicBedrockChatCompletionClient", "config": { "model": "anthropic.claude-x", "bedrock_info": info } });
    let agent = json!({ "provider": "autogen_agentchat.agents.AssistantAgent", "config": { "name": "ann", "model_client": client } });
    project.write("ann.json", agent.to_string());
    assert_eq!(project.events(&["run", "ann.json", "Begin."]).said(), ["Hello."]);
    assert_eq!(callers(&cloud), ["KEYS/eu-west-3/bedrock"]);
}
