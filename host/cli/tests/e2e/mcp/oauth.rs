//! OAuth from the command line. The conformance suite covers discovery, scopes and the kinds of client.

use std::process::Stdio;

use axum::{Json, Router, http::HeaderMap, routing::get};
use folkmoot_host::{Host, mcp::TokenStore as _};
use serde_json::json;

use super::{
    mock::{Mock, page, text},
    project,
    sdk_server::{SdkServer, log_in},
};
use crate::support::{HttpServer, Postgres, assert_has, new_database};

const WHOAMI: &str = "name = 'whoami'";

#[tokio::test]
#[ignore = "needs python3 with the mcp package"]
async fn each_user_has_their_own_token_which_no_run_records() {
    let server = SdkServer::start("oauth");
    let project = server.project("oauth = {}", &[WHOAMI]);
    project.cli(&["run", ".", "Begin."]).assert_fails(2, "run `folkmoot mcp login inn`");
    log_in(&project, &[], "local").await;
    let local = project.run();
    assert_eq!(local.results(), ["local with [redacted]"]);

    let waiting = project.events(&["run", ".", "Begin.", "--user", "ada"]);
    assert_eq!((waiting.stop(), waiting.texts("question", "kind")), ("waiting", vec!["sign_in"]));
    // Saying so is not enough.
    assert_eq!(project.events(&["resume", waiting.run(), "--approve"]).stop(), "waiting");
    log_in(&project, &["--user", "ada"], "ada").await;
    let resumed = project.events(&["resume", waiting.run(), "--approve"]);
    assert_eq!(resumed.results(), ["ada with [redacted]"]);
    for run in [&local, &waiting] {
        let export = project.cli(&["runs", "export", run.run()]).stdout;
        assert!(export.contains("whoami") && !export.contains("-token-"), "{export}");
    }

    assert_has(project.cli(&["mcp", "logout", "inn", "--user", "ada"]).stderr, "Signed out.");
    let again = project.events(&["run", ".", "Begin.", "--user", "ada"]);
    assert_has(project.events(&["resume", again.run(), "--deny"]).results()[0], "needs a sign-in");
    assert_eq!(project.run().results(), local.results());
}

#[tokio::test]
#[ignore = "needs python3 with the mcp package"]
async fn processes_that_share_a_store_use_a_refresh_token_only_once() {
    let server = SdkServer::start("oauth");
    let project = server.project("oauth = {}", &[]);
    log_in(&project, &[], "local").await;
    project.call("expire", json!({})).unwrap();
    let call = || {
        project.command(&["tools", "call", "whoami", "--team", "."]).stdout(Stdio::piped()).spawn()
    };
    for process in [call(), call(), call()] {
        let output = process.unwrap().wait_with_output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), "local with [redacted]\n");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn both_stores_replace_a_token_only_if_it_is_the_expected_one() {
    let postgres = Postgres::start();
    let in_postgres = Host::builder().store_in_postgres(new_database(&postgres.url));
    for builder in [in_postgres, Host::builder().store_in_memory()] {
        let host = builder.build().unwrap();
        for (old, new, is_swapped, kept) in [
            (Some("a"), Some("b"), false, None),
            (None, Some("a"), true, Some("a")),
            (None, Some("b"), false, Some("a")),
            (None, None, false, Some("a")),
            (Some("a"), Some("b"), true, Some("b")),
            (Some("a"), None, false, Some("b")),
            (Some("b"), None, true, None),
        ] {
            assert_eq!(host.swap("token", old, new).await.unwrap(), is_swapped, "{old:?} {new:?}");
            assert_eq!(host.get("token").await.unwrap().as_deref(), kept);
        }
    }
}

#[test]
fn users_do_not_share_a_session() {
    let mock =
        Mock::new(page(&["a"]), |request, state| text(request, &state.handshakes.to_string()));
    let project = project(&format!("[mcp.a]\nurl = '{}'", mock.url()), &["a"], &["a", "a"]);
    assert_eq!(project.events(&["run", ".", "Begin.", "--user", "ada"]).results(), ["2", "2"]);
}

#[test]
fn a_browser_is_not_sent_to_an_endpoint_that_is_not_a_secure_web_page() {
    let metadata = get(async |headers: HeaderMap| {
        let base = format!("http://{}", headers["host"].to_str().unwrap());
        Json(json!({
            "issuer": base,
            "authorization_endpoint": "javascript:alert(1)",
            "token_endpoint": format!("{base}/token"),
        }))
    });
    let site =
        HttpServer::new(Router::new().route("/.well-known/oauth-authorization-server", metadata));
    let table = format!("[mcp.a]\nurl = 'http://{}'\noauth.client_id = 'me'", site.address);
    project(&table, &[], &[]).cli(&["mcp", "login", "a"]).assert_fails(1, "gave no token");
}

#[test]
fn settings_that_cannot_work_are_refused_before_any_request() {
    let https = "url = 'https://mcp.example/'";
    for (keys, message) in [
        ("url = 'http://mcp.example/'\noauth = {}".into(), "needs an https `url`"),
        ("command = 'x'\noauth = {}".into(), "goes only with `url`"),
        ("command = 'x'\ntransport = 'sse'".into(), "goes only with `url`"),
        (format!("{https}\noauth = true"), "oauth = {}"),
        (format!("{https}\noauth = {{}}\nheaders.Authorization = 'x'"), "does not go with"),
        (format!("{https}\noauth.client_secret = 'hunter2'"), "needs a `client_id`"),
        (format!("{https}\noauth.client_credentials = true"), "and a `client_secret`"),
    ] {
        project(&format!("[mcp.a]\n{keys}"), &["a"], &[])
            .cli(&["check", "."])
            .assert_fails(2, message);
    }
}
