//! A mock of all three clouds on loopback. It has the services that issue credentials, and a
//! gateway that checks them and forwards each request to a provider's mock.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use axum::{
    Json, Router,
    body::{Bytes, to_bytes},
    extract::Request,
    http::{Method, StatusCode, request::Parts},
    response::{IntoResponse as _, Response},
};
use base64::{
    Engine as _,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use folkmoot_host::Provider;
use serde_json::{Value, json};

use super::signature;
use crate::{
    providers::{
        converse,
        mock::{Answer, Mock},
    },
    support::*,
};

pub(super) const AWS_SECRET: &str = "aws/Secret+0123456789";
pub(super) const CLIENT_SECRET: &str = "client-secret-0123456789";
/// The prefix of every token. The token's number follows it.
pub(super) const TOKEN: &str = "issued-token-0123456789-";

pub(super) struct Cloud {
    pub(super) model: Mock,
    pub(super) site: HttpServer,
    pub(super) state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(super) struct State {
    /// How long a token lasts. With `None`, none is issued.
    pub(super) lifetime: Option<Duration>,
    /// Whether the gateway rejects every request, and echoes its headers in the error.
    pub(super) is_refusing: bool,
    /// The path and the body of each request for credentials.
    pub(super) fetches: Vec<String>,
    /// The caller and the path of each request that reached a model.
    pub(super) calls: Vec<String>,
    /// The hosts that a client tried to reach through this mock as a proxy. The mock connects to
    /// none of them.
    proxied_hosts: Vec<String>,
}

impl Cloud {
    /// `provider` chooses the API that the mock model implements.
    pub(super) fn new(provider: Provider, answers: impl IntoIterator<Item = Answer>) -> Self {
        let model = Mock::new(provider, answers);
        let lifetime = Some(Duration::from_secs(3600));
        let state = Arc::new(Mutex::new(State { lifetime, ..State::default() }));
        let shared = Arc::clone(&state);
        let upstream = model.url.clone();
        let site = HttpServer::new(Router::new().fallback(async move |request: Request| {
            let (request, body) = request.into_parts();
            let body = to_bytes(body, usize::MAX).await.unwrap();
            let answer = shared.lock().unwrap().answer(&request, &body);
            match answer {
                Some(answer) => answer,
                None => forward(&upstream, &request, body).await,
            }
        }));
        Self { model, site, state }
    }

    pub(super) fn url(&self) -> String {
        format!("http://{}", self.site.address)
    }

    /// Returns a project whose team has a tool to call. Its variables turn off every metadata
    /// service or point it at this mock. The mock is also the proxy for every other host.
    pub(super) fn project(&self) -> Project {
        let mut project = Project::with_team(super::TEAM);
        let path = |name| project.path(name).display().to_string();
        project.variables = vec![
            ("HOME", path("home")),
            ("PATH", path("bin")),
            ("ALL_PROXY", self.url()),
            ("NO_PROXY", "127.0.0.1".into()),
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
            ("AWS_EC2_METADATA_SERVICE_ENDPOINT", self.url()),
            ("AWS_ENDPOINT_URL", self.url()),
            ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", self.url()),
            ("GCE_METADATA_HOST", self.site.address.clone()),
            ("VERTEX_BASE_URL", self.url()),
            ("IDENTITY_ENDPOINT", format!("{}/identity", self.url())),
            ("IDENTITY_HEADER", "header".into()),
            ("AZURE_AUTHORITY_HOST", format!("https://{}", self.site.address)),
            ("AZURE_OPENAI_ENDPOINT", self.url()),
            // Other tests disable the chains with these two variables.
            ("GOOGLE_APPLICATION_CREDENTIALS", String::new()),
            ("AZURE_TOKEN_CREDENTIALS", String::new()),
        ];
        project
    }

    pub(super) fn calls(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().calls)
    }

    pub(super) fn fetches(&self) -> Vec<String> {
        self.state.lock().unwrap().fetches.clone()
    }
}

impl Drop for Cloud {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.state.lock().unwrap().proxied_hosts, [""; 0]);
        }
    }
}

impl State {
    /// Returns the mock's own response, or `None` if the request may go on to the model.
    fn answer(&mut self, request: &Parts, body: &[u8]) -> Option<Response> {
        if request.method == Method::CONNECT || request.uri.host().is_some() {
            self.proxied_hosts.push(request.uri.to_string());
            return Some(StatusCode::BAD_GATEWAY.into_response());
        }
        let path = request.uri.path();
        if !["/model/", "/v1", "/openai/"].iter().any(|start| path.starts_with(start)) {
            return Some(self.issue(request, body));
        }
        match caller(request, body) {
            Some(caller) if !self.is_refusing => {
                self.calls.push(format!("{caller} {path}"));
                None
            }
            _ => {
                let echo = request.headers.values().map(|value| value.to_str().unwrap());
                let message = format!("Refused: {}", echo.collect::<Vec<_>>().join(" "));
                Some((StatusCode::FORBIDDEN, Json(json!({ "message": message }))).into_response())
            }
        }
    }

    fn issue(&mut self, request: &Parts, body: &[u8]) -> Response {
        self.fetches.push(format!("{} {}", request.uri, String::from_utf8_lossy(body)));
        let Some(lifetime) = self.lifetime else {
            let refusal = json!({ "error": "invalid_grant", "error_description": "not today" });
            return (StatusCode::BAD_REQUEST, Json(refusal)).into_response();
        };
        let token = format!("{TOKEN}{}", self.fetches.len());
        let expiry = SystemTime::now() + lifetime;
        let date = humantime::format_rfc3339_seconds(expiry).to_string();
        match request.uri.path() {
            "/" => format!(
                "<AssumeRoleResponse><AssumeRoleResult><Credentials>\
                 <AccessKeyId>ROLE</AccessKeyId><SecretAccessKey>{AWS_SECRET}</SecretAccessKey>\
                 <SessionToken>{token}</SessionToken><Expiration>{date}</Expiration>\
                 </Credentials></AssumeRoleResult></AssumeRoleResponse>"
            )
            .into_response(),
            "/federation/credentials" => {
                let expiration = expiry.duration_since(SystemTime::UNIX_EPOCH).unwrap().as_millis();
                let keys = json!({
                    "accessKeyId": "SSO",
                    "secretAccessKey": AWS_SECRET,
                    "sessionToken": token,
                    "expiration": expiration,
                });
                Json(json!({ "roleCredentials": keys })).into_response()
            }
            "/container" => Json(json!({
                "AccessKeyId": format!("CONTAINER{}", self.fetches.len()),
                "SecretAccessKey": AWS_SECRET,
                "Token": token,
                "Expiration": date,
            }))
            .into_response(),
            _ => {
                let seconds = expiry.duration_since(SystemTime::UNIX_EPOCH).unwrap().as_secs();
                let answer = json!({
                    "access_token": token,
                    "token_type": "Bearer",
                    "expires_in": lifetime.as_secs(),
                    "expires_on": seconds.to_string(),
                    "resource": "models",
                });
                ([("metadata-flavor", "Google")], Json(answer)).into_response()
            }
        }
    }
}

/// Returns who sent a request: a key, a token's number, a service account, or the credential of a
/// signature.
fn caller(request: &Parts, body: &[u8]) -> Option<String> {
    let header = |name: &str| request.headers.get(name)?.to_str().ok();
    if let Some(key) = header("api-key").or(header("x-goog-api-key")) {
        let is_valid = key == KEY && header("authorization").is_none();
        return if is_valid { Some("key".into()) } else { None };
    }
    let Some(bearer) = header("authorization")?.strip_prefix("Bearer ") else {
        return signature::verify(request, body, AWS_SECRET);
    };
    if bearer == KEY {
        return Some("key".into());
    }
    if let Some(number) = bearer.strip_prefix(TOKEN) {
        let quota = header("x-goog-user-project").map(|project| format!(" for {project}"));
        return Some(format!("token {number}{}", quota.unwrap_or_default()));
    }
    let claims = URL_SAFE_NO_PAD.decode(bearer.split('.').nth(1)?).ok()?;
    serde_json::from_slice::<Value>(&claims).ok()?["iss"].as_str().map(Into::into)
}

/// Forwards a request to the model's mock, in the form that the mock's provider accepts.
async fn forward(upstream: &str, request: &Parts, body: Bytes) -> Response {
    let mut body: Value = serde_json::from_slice(&body).unwrap();
    let path = request.uri.path_and_query().unwrap().as_str();
    let is_bedrock = path.starts_with("/model/");
    let is_claude = path.contains("claude");
    let mut route = path.to_owned();
    if is_claude {
        let version = body.as_object_mut().unwrap().shift_remove("anthropic_version");
        let expected = if is_bedrock { "bedrock-2023-05-31" } else { "vertex-2023-10-16" };
        let is_streamed = path.ends_with("-stream") || path.ends_with(":streamRawPredict");
        let stream = (is_streamed && !is_bedrock).then_some(true);
        if version != Some(expected.into())
            || body.get("model").is_some()
            || body["stream"] != json!(stream)
        {
            return (StatusCode::BAD_REQUEST, "Extra inputs are not permitted").into_response();
        }
        body["model"] = "m".into();
        body["stream"] = is_streamed.into();
        route = "/v1/messages".into();
    } else if let Some((_, method)) = path.rsplit_once(':') {
        route = format!("/v1beta/models/m:{method}");
    }

    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let mut outgoing = client.post(format!("{upstream}{route}")).bearer_auth(KEY).json(&body);
    for name in ["api-key", "x-api-key", "x-goog-api-key"] {
        outgoing = outgoing.header(name, KEY);
    }
    let answer = outgoing.header("anthropic-version", "2023-06-01").send().await.unwrap();
    let status = answer.status();
    let kind = answer.headers().get("content-type").map(|kind| kind.to_str().unwrap().to_owned());
    let bytes = answer.bytes().await.unwrap();
    if is_bedrock && kind.as_deref() == Some("text/event-stream") {
        let lines = str::from_utf8(&bytes).unwrap().lines();
        let events = lines.filter_map(|line| line.strip_prefix("data: ")).flat_map(|data| {
            converse::frame(&json!({ "chunk": { "bytes": STANDARD.encode(data) } }).to_string())
        });
        return ([("content-type", converse::STREAM)], events.collect::<Vec<_>>()).into_response();
    }
    (status, [("content-type", kind.unwrap_or_default())], bytes).into_response()
}
