//! Plugins in a real registry, and other tools' view of them.

use std::{
    io,
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use axum::{
    Json, Router,
    body::{Body, to_bytes},
    extract::Request,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse as _, Response},
    routing::get,
};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use futures_util::stream;
use serde_json::Value;

use super::*;

fn pinned_digest(team: &Project) -> String {
    let lock: Value = toml::from_str(&read(team, "plugins.lock")).unwrap();
    lock["plugins"]["counter"]["digest"].as_str().unwrap().into()
}

/// Gives the project the file that `docker login` would write.
fn log_in(project: &mut Project, registry: &str, login: &str) {
    let config = json!({ "auths": { registry: { "auth": BASE64_STANDARD.encode(login) } } });
    project.write("docker/config.json", config.to_string());
    project.variables.push(("DOCKER_CONFIG", project.path("docker").display().to_string()));
}

/// Runs cosign or oras in the project's folder, and returns what it printed.
#[track_caller]
fn run_tool(project: &Project, line: &str) -> String {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap());
    command.args(words).current_dir(project.path("."));
    let output = Project::output(command.env("HOME", project.path(".")).env("COSIGN_PASSWORD", ""));
    assert_eq!(output.code, Some(0), "{line}: {output:?}");
    output.stdout
}

#[test]
#[ignore = "needs docker-registry"]
fn a_plugin_goes_from_one_folder_to_another_and_is_updated() {
    let registry = Registry::start();
    let counter = format!("{}/acme/counter", registry.address);
    let author = Project::new();
    let first = publish(&author, 2, "", &counter);
    assert!(first.starts_with(&format!("{counter}:0.2.0@sha256:")), "{first}");
    assert_eq!(publish(&author, 2, "", &counter), first);
    assert_has(succeed(&author, &format!("inspect {counter}")).stdout, "tools:\n  number");

    let newest = new_team(TEAM);
    succeed(&newest, &format!("add {counter}"));
    let fixed = new_team(TEAM);
    succeed(&fixed, &format!("add oci://{counter}:0.2.0"));
    let exact = new_team(TEAM);
    succeed(&exact, &format!("add {first}"));
    assert_refused(&fixed, &format!("add {counter}:9.0.0"), 1, "has no `9.0.0`");

    publish(&author, 10, "", &counter);
    publish(&author, 11, "", &format!("{counter}:0.11.0-rc.1"));
    for (team, expected) in [(&newest, "10"), (&fixed, "2"), (&exact, "2")] {
        succeed(team, "update");
        assert_eq!(number(team), Ok(expected.into()));
    }

    let replace = format!("push built.wasm {counter}:0.2.0");
    plugin(&author, &replace).assert_fails(1, "holds a different plugin already");
    succeed(&author, &format!("{replace} --force"));
    assert_eq!(number(&clone(&fixed)), Ok("2".into()));
}

#[test]
#[ignore = "needs docker-registry"]
fn a_blob_with_the_wrong_digest_installs_nothing() {
    let registry = Registry::start();
    let team = new_team(TEAM);
    let counter = publish(&team, 1, "", &format!("{}/counter", registry.address));
    succeed(&team, &format!("add {counter}"));
    publish(&team, 2, "", "other.wasm");
    fs::copy(team.path("other.wasm"), registry.blob_file(&pinned_digest(&team))).unwrap();

    assert_refused(&new_team(TEAM), &format!("add {counter}"), 1, "digest");
    let clone = clone(&team);
    assert_has(number(&clone).unwrap_err(), "digest");
    assert!(!clone.path("plugins/counter.wasm").exists());
}

#[test]
#[ignore = "needs docker-registry"]
fn dockers_login_is_used() {
    let registry = Registry::with_login();
    let counter = format!("{}/counter", registry.address);
    let mut author = Project::new();
    log_in(&mut author, &registry.address, REGISTRY_LOGIN);
    publish(&author, 1, "", &counter);

    let mut team = new_team(TEAM);
    let add = format!("add {counter}");
    assert_refused(&team, &add, 1, &format!("hint: docker login {}", registry.address));
    log_in(&mut team, &registry.address, "ann:wrong");
    assert_refused(&team, &add, 1, "does not let Docker's login");
    log_in(&mut team, &registry.address, REGISTRY_LOGIN);
    succeed(&team, &add);
    assert_lacks(read(&team, "plugins.lock"), "sesame");
}

/// Stands before a registry, and gives out tokens as the hosted ones do. While `cuts_blobs` is set,
/// each download breaks off in the middle.
fn gateway(registry: &Registry, cuts_blobs: Arc<AtomicBool>) -> HttpServer {
    let token = async |headers: HeaderMap| {
        let login = format!("Basic {}", BASE64_STANDARD.encode(REGISTRY_LOGIN));
        if headers.get(header::AUTHORIZATION).is_none_or(|given| *given != login) {
            return StatusCode::UNAUTHORIZED.into_response();
        }
        Json(json!({ "token": "pass" })).into_response()
    };
    let address = registry.address.clone();
    let forward = async move |request: Request| {
        let (parts, body) = request.into_parts();
        if parts.headers.get(header::AUTHORIZATION).is_none_or(|given| given != "Bearer pass") {
            let host = parts.headers[header::HOST].to_str().unwrap();
            let challenge = format!(r#"Bearer realm="http://{host}/token",service="tests""#);
            return (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, challenge)])
                .into_response();
        }
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let request = client.request(parts.method, format!("http://{address}{}", parts.uri));
        let request = request.headers(parts.headers).body(to_bytes(body, 1 << 20).await.unwrap());
        let response = request.send().await.unwrap();
        let head = (response.status(), response.headers().clone());
        let bytes = response.bytes().await.unwrap();
        let mut body = Body::from(bytes.clone());
        if cuts_blobs.load(Ordering::SeqCst) && parts.uri.path().contains("/blobs/") {
            let half = bytes.slice(..bytes.len() / 2);
            body = Body::from_stream(stream::iter([Ok(half), Err(io::Error::other("cut"))]));
        }
        let response: Response = (head.0, head.1, body).into_response();
        response
    };
    HttpServer::new(Router::new().route("/token", get(token)).fallback(forward))
}

#[test]
#[ignore = "needs docker-registry"]
fn a_registry_that_fails_midway_leaves_the_old_plugin() {
    let registry = Registry::start();
    let cuts_blobs = Arc::new(AtomicBool::new(false));
    let gateway = gateway(&registry, Arc::clone(&cuts_blobs));
    let counter = format!("{}/counter", gateway.address);
    let mut team = new_team(TEAM);
    log_in(&mut team, &gateway.address, REGISTRY_LOGIN);
    publish(&team, 1, "", &counter);
    succeed(&team, &format!("add {counter}"));

    publish(&team, 2, "", &counter);
    cuts_blobs.store(true, Ordering::SeqCst);
    assert_refused(&team, "update", 1, "cannot update `counter`");
    assert_eq!(number(&team), Ok("1".into()));
    cuts_blobs.store(false, Ordering::SeqCst);
    succeed(&team, "update");
    assert_eq!(number(&team), Ok("2".into()));
}

#[test]
#[ignore = "needs docker-registry, cosign and oras"]
fn other_tools_read_what_is_pushed() {
    let registry = Registry::start();
    let counter = format!("{}/counter", registry.address);
    let author = Project::new();
    for key in ["acme", "second"] {
        succeed(&author, &format!("keygen {key}"));
        publish(&author, 1, "", &format!("{counter} --key {key}.key"));
    }
    for key in ["acme", "second"] {
        let flags = "--insecure-ignore-tlog --new-bundle-format=false";
        run_tool(&author, &format!("cosign verify {flags} --key {key}.pub {counter}:0.1.0"));
    }

    let fetch = |what: &str| -> Value {
        let line = format!("oras manifest {what} --plain-http {counter}:0.1.0");
        run_tool(&author, &line).parse().unwrap()
    };
    let manifest = fetch("fetch");
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(manifest["layers"][0]["mediaType"], "application/wasm");
    let config = fetch("fetch-config");
    assert_eq!((&config["architecture"], &config["os"]), (&json!("wasm"), &json!("wasip2")));
    assert_eq!(config["layerDigests"], json!([manifest["layers"][0]["digest"]]));
    assert_eq!(config["component"], json!({ "exports": ["number"], "imports": [] }));
}

#[test]
#[ignore = "needs docker-registry, cosign and oras"]
fn what_other_tools_push_and_sign_can_be_added() {
    let registry = Registry::start();
    let team = new_team(TEAM);
    run_tool(&team, "cosign generate-key-pair");
    succeed(&team, "keygen other");
    team.write("policy.yaml", "version: '1.0'");

    for (version, is_bundle) in [(1, true), (2, false)] {
        let counter = format!("{}/counter:{version}", registry.address);
        team.write("built.wasm", component(version));
        let layers = "built.wasm:application/wasm policy.yaml:application/yaml";
        run_tool(&team, &format!("oras push --plain-http {counter} {layers}"));
        assert_refused(&team, &format!("add {counter} --key cosign.pub"), 1, "it is not signed");

        let offline = "--tlog-upload=false --use-signing-config=false";
        let flags = format!("--yes --key cosign.key {offline} --new-bundle-format={is_bundle}");
        run_tool(&team, &format!("cosign sign {flags} {counter}"));
        assert_refused(&team, &format!("add {counter} --key other.pub"), 1, "does not match");
        succeed(&team, &format!("add {counter} --key cosign.pub"));
        assert_eq!(number(&clone(&team)), Ok(version.to_string()));
    }
    plugin(&team, "push built.wasm out.wasm --key cosign.key").assert_fails(1, "is encrypted");
}

#[test]
#[ignore = "needs docker-registry and oras"]
fn a_signature_cannot_be_moved_to_another_plugin() {
    let registry = Registry::start();
    let counter = format!("{}/counter", registry.address);
    let team = new_team(TEAM);
    succeed(&team, "keygen acme");
    let signature_tag = |pushed: &str| format!("sha256-{}.sig", pushed.rsplit(':').next().unwrap());
    let signed = signature_tag(&publish(&team, 1, "", &format!("{counter} --key acme.key")));
    succeed(&team, &format!("add {counter} --key acme.pub"));

    let unsigned = signature_tag(&publish(&team, 2, "", &counter));
    run_tool(&team, &format!("oras tag --plain-http {counter}:{signed} {unsigned}"));
    assert_refused(&team, "update", 1, "does not match any key");
}
