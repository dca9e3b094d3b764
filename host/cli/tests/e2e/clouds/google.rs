//! Vertex AI's two APIs, and Google's files of credentials.

use rcgen::{KeyPair, PKCS_RSA_SHA256};

use super::*;

const GCLOUD_FILE: &str = "home/.config/gcloud/application_default_credentials.json";

fn login(cloud: &Cloud) -> String {
    let user = json!({
        "type": "authorized_user",
        "client_id": "id",
        "client_secret": CLIENT_SECRET,
        "refresh_token": "refresh",
        "quota_project_id": "mine",
        "token_uri": format!("{}/token", cloud.url()),
    });
    user.to_string()
}

#[test]
fn a_login_with_gcloud_works_for_gemini_and_claude() {
    let gemini = "v1beta1/projects/mine/locations/global/publishers/google/models/gemini-x";
    let claude = "v1/projects/p/locations/us-east5/publishers/anthropic/models/claude-x@1";
    let with_region = "model = 'claude-x@1'\nproject = 'p'\nregion = 'us-east5'";
    for (provider, settings, stream, path, method) in [
        (Provider::Gemini, "model = 'gemini-x'", true, gemini, "streamGenerateContent"),
        (Provider::Gemini, "model = 'gemini-x'", false, gemini, "generateContent"),
        (Provider::Anthropic, with_region, true, claude, "streamRawPredict"),
        (Provider::Anthropic, with_region, false, claude, "rawPredict"),
    ] {
        let cloud = Cloud::new(provider, round_trip());
        let project = cloud.project();
        project.write(GCLOUD_FILE, login(&cloud));
        let table = format!("provider = 'vertex'\nstream = {stream}\n{settings}");
        project.write("team.toml", format!("{TEAM}\n[models.default]\n{table}"));
        assert_answered(&project.run());
        assert_eq!(cloud.calls(), vec![format!("token 1 for mine /{path}:{method}"); 2]);
    }
}

#[test]
fn a_service_accounts_file_may_be_named_in_the_dotenv() {
    let cloud = Cloud::new(Provider::Gemini, round_trip());
    let project = cloud.project();
    let account = json!({
        "type": "service_account",
        "project_id": "its-own",
        "client_email": "robot@example.com",
        "private_key_id": "1",
        "private_key": KeyPair::generate_for(&PKCS_RSA_SHA256).unwrap().serialize_pem(),
    });
    project.write("robot.json", account.to_string());
    project.write(GCLOUD_FILE, login(&cloud));
    project.write(".env", "GOOGLE_APPLICATION_CREDENTIALS=robot.json");
    let mut command = project.command(&["run", ".", "Begin.", "--model", "vertex/m", "--json"]);
    let output = Project::output(command.env_remove("GOOGLE_APPLICATION_CREDENTIALS"));
    assert_answered(&output.captured_run());
    assert_has(&cloud.calls()[0], "robot@example.com /v1beta1/projects/its-own/");
}

#[test]
fn an_unusable_file_is_named_and_the_metadata_server_is_not_asked_instead() {
    let cloud = Cloud::new(Provider::Gemini, []);
    cloud.state.lock().unwrap().lifetime = None;
    let project = cloud.project();
    project.write(".env", "GOOGLE_CLOUD_PROJECT=p");
    for (text, reason) in
        [("{", "cannot be read"), ("[]", "`type` is missing"), (&login(&cloud), "invalid_grant")]
    {
        project.write(GCLOUD_FILE, text);
        let captured = run(&project, "vertex/m");
        assert_has(captured.detail(), "application_default_credentials.json");
        assert_has(captured.detail(), reason);
    }
    assert!(cloud.fetches().iter().all(|fetch| fetch.starts_with("/token ")));
}
