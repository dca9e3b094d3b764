//! Bearer tokens from an OpenID Connect provider, and in `sign_in` the page's sign-in.
//!
//! The provider here is a mock, since a real one cannot be made to sign a faulty token.

mod sign_in;

use std::{
    sync::{Arc, Mutex},
    time::Instant,
};

use axum::{Json, Router, http::HeaderMap, routing::get};
use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp, jwk::Jwk};
use rcgen::KeyPair;

use super::{mcp::Session, *};

struct Issuer {
    url: String,
    published: Arc<Mutex<Published>>,
    _site: HttpServer,
}

#[derive(Default)]
struct Published {
    keys: Vec<Value>,
    times_fetched: u64,
    /// What the token endpoint gives for any code.
    id_token: String,
}

impl Issuer {
    fn new() -> Self {
        let published = Arc::new(Mutex::new(Published::default()));
        let configuration = async |headers: HeaderMap| {
            let url = format!("http://{}", headers["host"].to_str().unwrap());
            Json(json!({
                "issuer": url,
                "authorization_endpoint": format!("{url}/authorize"),
                "token_endpoint": format!("{url}/token"),
                "jwks_uri": format!("{url}/keys"),
            }))
        };
        let shared = Arc::clone(&published);
        let keys = async move || {
            let mut published = shared.lock().unwrap();
            published.times_fetched += 1;
            Json(json!({ "keys": published.keys }))
        };
        let shared = Arc::clone(&published);
        let token = async move || {
            Json(json!({ "id_token": shared.lock().unwrap().id_token, "access_token": "" }))
        };
        let routes = Router::new()
            .route("/.well-known/openid-configuration", get(configuration))
            .route("/keys", get(keys))
            .route("/token", axum::routing::post(token));
        let site = HttpServer::new(routes);
        Self { url: format!("http://{}", site.address), published, _site: site }
    }

    /// Replaces its keys with a new one.
    fn rotate(&self, id: &str) -> Signer {
        let signer = Signer::new(id);
        let mut key = json!(Jwk::from_encoding_key(&signer.key, Algorithm::ES384).unwrap());
        key["kid"] = id.into();
        self.published.lock().unwrap().keys = vec![json!({ "kty": "of the future" }), key];
        signer
    }

    /// Returns the claims of a valid token for Ada, with these changes. A null removes a claim.
    fn claims(&self, changes: Value) -> Value {
        let mut claims = json!({
            "iss": self.url,
            "aud": "folkmoot",
            "sub": "1",
            "exp": get_current_timestamp() + 3600,
            "email": "Ada@Example.com",
            "email_verified": true,
        });
        let object = claims.as_object_mut().unwrap();
        object.extend(changes.as_object().unwrap().clone());
        object.retain(|_, value| !value.is_null());
        claims
    }
}

struct Signer {
    header: Header,
    key: EncodingKey,
}

impl Signer {
    fn new(id: &str) -> Self {
        let key = EncodingKey::from_ec_der(&KeyPair::generate().unwrap().serialize_der());
        Self { header: Header { kid: Some(id.into()), ..Header::new(Algorithm::ES384) }, key }
    }

    fn sign(&self, claims: &Value) -> String {
        jsonwebtoken::encode(&self.header, claims, &self.key).unwrap()
    }
}

/// Serves the project with this provider, and with no key or token.
fn serve_with(project: &Project, issuer: &str, flags: &str) -> ServeProcess {
    let mut command = project.command(&["serve", ".", "--oidc-client-id", "folkmoot"]);
    if !flags.contains("--listen") {
        command.args(["--listen", "127.0.0.1:0"]);
    }
    if !flags.contains("--oidc-domain ") && !flags.contains("--oidc-group ") {
        command.arg("--oidc-anyone");
    }
    ServeProcess::spawn(command.args(["--oidc-issuer", issuer]).args(flags.split_whitespace()))
}

async fn me(server: &ServeProcess, token: &str) -> JsonResponse {
    send(server.request(Method::GET, "/v1/me").bearer_auth(token)).await
}

async fn start(server: &ServeProcess, token: &str) -> JsonResponse {
    let body = json!({ "team": "team", "task": "Begin." });
    send(server.request(Method::POST, "/v1/runs").bearer_auth(token).json(&body)).await
}

#[tokio::test]
async fn a_faulty_token_gets_401_and_starts_nothing() {
    let issuer = Issuer::new();
    let signer = issuer.rotate("first");
    let shared = json!({ "kty": "oct", "kid": "shared", "k": BASE64_URL_SAFE_NO_PAD.encode(KEY) });
    issuer.published.lock().unwrap().keys.push(shared);
    let symmetric = Signer {
        header: Header { kid: Some("shared".into()), ..Header::new(Algorithm::HS256) },
        key: EncodingKey::from_secret(KEY.as_bytes()).unwrap(),
    };
    let project = approval_project();
    let server = serve_with(&project, &issuer.url, "");

    let now = get_current_timestamp();
    let with = |changes| signer.sign(&issuer.claims(changes));
    let valid = issuer.claims(json!({}));
    let parts = [json!({ "alg": "none" }), valid.clone()];
    let unsigned =
        parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".") + ".";
    for (token, reason) in [
        (with(json!({ "exp": now - 30 })), "has expired"),
        (with(json!({ "exp": null })), "has no `exp`"),
        (with(json!({ "nbf": now + 3000 })), "not valid yet"),
        (with(json!({ "iss": "https://other.example" })), "another issuer"),
        (with(json!({ "aud": ["other"] })), "another audience"),
        (with(json!({ "aud": null })), "has no `aud`"),
        (with(json!({ "email_verified": false })), "no verified `email`"),
        (with(json!({ "email_verified": null })), "no verified `email`"),
        (with(json!({ "email": "a\nb@example.com" })), "cannot be a user's name"),
        (Signer::new("first").sign(&valid), "not signed by a key of the provider"),
        (symmetric.sign(&valid), "not signed by a key of the provider"),
        (unsigned, "not a signed JWT"),
        ("..".into(), "not a signed JWT"),
        (String::new(), "missing or wrong"),
    ] {
        let JsonResponse { status, body } = start(&server, &token).await;
        assert_eq!(status, 401, "{reason}: {body}");
        assert_has(body.to_string(), reason);
    }
    assert_eq!(project.cli(&["runs", "list", "--json"]).stdout.trim(), "[]");
    assert_eq!(start(&server, &signer.sign(&valid)).await.body["user"], "oidc:ada@example.com");
}

#[tokio::test]
async fn a_new_key_works_at_once_and_unknown_keys_cause_few_fetches() {
    let issuer = Issuer::new();
    let claims = issuer.claims(json!({}));
    let old = issuer.rotate("old").sign(&claims);
    let project = approval_project();
    let server = serve_with(&project, &issuer.url, "");
    assert_eq!(me(&server, &old).await.status, 200);

    let began = Instant::now();
    assert_eq!(me(&server, &issuer.rotate("new").sign(&claims)).await.status, 200);
    for _ in 0..20 {
        assert_eq!(me(&server, &old).await.status, 401);
    }
    let allowed = 2 + began.elapsed().as_secs() / 10;
    assert!(issuer.published.lock().unwrap().times_fetched <= allowed);
}

#[tokio::test]
async fn the_claims_decide_who_is_let_in_and_who_is_an_admin() {
    let issuer = Issuer::new();
    let signer = issuer.rotate("first");
    let project = approval_project();
    let flags = "--oidc-audience api --oidc-group staff --oidc-domain Example.com \
                 --oidc-admin Bo@other.example --oidc-admin-group admins --oidc-tokens-per-day 0";
    let server = serve_with(&project, &issuer.url, flags);
    for (changes, is_admin) in [
        (json!({ "groups": ["sales", "staff"] }), Some(false)),
        (json!({ "groups": "staff", "aud": "api" }), Some(false)),
        (json!({ "groups": ["admins"] }), Some(true)),
        (json!({ "email": "bo@other.example" }), Some(true)),
        (json!({ "groups": ["staffers"] }), None),
        (json!({ "groups": ["staff"], "email": "ada@example.com@other.example" }), None),
    ] {
        let token = signer.sign(&issuer.claims(changes.clone()));
        assert_eq!(me(&server, &token).await.body["admin"].as_bool(), is_admin, "{changes}");
        let status = match is_admin {
            Some(true) => 201,
            Some(false) => 429,
            None => 403,
        };
        assert_eq!(start(&server, &token).await.status, status, "{changes}");
    }
}

#[tokio::test]
async fn a_name_from_the_provider_is_never_that_of_a_keys_user() {
    let issuer = Issuer::new();
    let signer = issuer.rotate("first");
    let project = approval_project();
    let key = project.cli(&["keys", "add", "ada"]).stdout;
    let server = serve_with(&project, &issuer.url, "--oidc-name-claim nickname");
    let run = run_path(&start(&server, key.trim()).await.body);

    let token = signer.sign(&issuer.claims(json!({ "nickname": "ada" })));
    assert_eq!(me(&server, &token).await.body["user"], "oidc:ada");
    assert_eq!(send(server.request(Method::GET, &run).bearer_auth(&token)).await.status, 404);
}

#[tokio::test]
async fn keys_work_while_the_provider_cannot_be_used() {
    let issuer = Issuer::new();
    let token = issuer.rotate("first").sign(&issuer.claims(json!({})));
    let project = approval_project();
    let key = project.cli(&["keys", "add", "ada"]).stdout;
    // The provider calls itself by the URL without this slash.
    let server = serve_with(&project, &format!("{}/", issuer.url), "");
    assert_eq!(me(&server, &token).await.status, 503);
    assert_eq!(me(&server, key.trim()).await.status, 200);
}

#[test]
fn unsafe_or_incomplete_settings_stop_the_server_from_starting() {
    let mut project = approval_project();
    let issuer = ["serve", ".", "--oidc-issuer", "http://127.0.0.1:1", "--oidc-client-id", "a"];
    project.cli(&issuer).assert_fails(2, "say who is let in");
    project.variables.push(("FOLKMOOT_COOKIE_SECRET", "short".into()));
    for (flags, reason) in [
        ("--oidc-issuer http://127.0.0.1:1", "--oidc-client-id"),
        ("--oidc-group staff", "--oidc-issuer"),
        ("--oidc-issuer http://id.example --oidc-client-id a", "must start with https://"),
        ("--oidc-issuer http://127.0.0.1:1 --oidc-client-id a", "at least 32 characters"),
    ] {
        let arguments = Vec::from_iter(["serve", "."].into_iter().chain(flags.split(' ')));
        project.cli(&arguments).assert_fails(2, reason);
    }
}

#[tokio::test]
async fn an_mcp_client_with_no_token_is_led_to_the_provider() {
    let issuer = Issuer::new();
    let signer = issuer.rotate("first");
    let project = approval_project();
    let server = serve_with(&project, &issuer.url, "");

    let refusal = server.request(Method::POST, "/mcp").send().await.unwrap();
    assert_eq!(refusal.status(), 401);
    let challenge = refusal.headers()["www-authenticate"].to_str().unwrap();
    let path = challenge.split('"').nth(1).unwrap().strip_prefix(&server.url).unwrap();
    let metadata = send(server.request(Method::GET, path)).await.body;
    assert_eq!(metadata["resource"], format!("{}/mcp", server.url));
    assert_eq!(metadata["authorization_servers"], json!([issuer.url]));

    let ada = User { server: &server, key: signer.sign(&issuer.claims(json!({}))) };
    Session::open(&ada).await.call("team", json!({ "task": "Book." })).await;
    assert_eq!(ada.tasks("").await, ["Book."]);
}
