//! A mock provider on loopback that returns scripted answers. It streams them a byte at a time.
#![expect(clippy::unwrap_used, reason = "a failure here is a failed test")]

use std::{
    collections::VecDeque,
    convert::Infallible,
    sync::{Arc, Mutex, mpsc},
    time::Duration,
};

use axum::{
    Json, Router,
    body::Body,
    http::{HeaderMap, Response, Uri},
};
use folkmoot_host::{Member, Provider, Remote, model::RemoteBuilder};
use futures_util::{StreamExt as _, stream};
use serde_json::{Value, json};

use super::{anthropic, chat, converse, gemini, ollama, responses};
use crate::support::{HttpServer, KEY};

/// The reasoning that comes with every answer.
pub(super) const THOUGHT: &str = "THOUGHT";

const AZURE_RESPONSES: &str = "/openai/v1/responses";

pub(super) type Calls = [(&'static str, Value)];

/// An answer in both of its forms: the frames of a stream, and an unstreamed body.
pub(super) type Encoded = (Vec<Value>, Value);

pub(crate) enum Answer {
    Say(&'static str, Vec<(&'static str, Value)>),
    Error(u16, Value),
    /// A stream of exactly these frames.
    Frames(Vec<Value>),
    /// The first two frames of an answer, and then the end of the body.
    Cut,
    /// A frame that is not valid JSON.
    Garbled,
    /// A stream that never ends.
    Endless,
}

pub(crate) fn say(text: &'static str) -> Answer {
    Answer::Say(text, Vec::new())
}

pub(super) fn reject(status: u16, message: &str) -> Answer {
    Answer::Error(status, json!({ "error": { "message": message } }))
}

/// Returns whether the provider sends reasoning that must be sent back to it.
pub(super) fn has_reasoning(provider: Provider) -> bool {
    !matches!(
        provider,
        Provider::OpenAi | Provider::Azure | Provider::Mistral | Provider::GeminiOpenAi
    )
}

/// The server's side of one API.
pub(crate) struct Api {
    pub(super) path: &'static str,
    pub(super) check: fn(Provider, &Value) -> Result<(), String>,
    pub(crate) answer: fn(Provider, &Value, &str, &Calls) -> Encoded,
}

pub(crate) struct Mock {
    provider: Provider,
    pub(crate) url: String,
    received: mpsc::Receiver<Value>,
    _site: HttpServer,
}

impl Mock {
    pub(crate) fn new(provider: Provider, answers: impl IntoIterator<Item = Answer>) -> Self {
        let answers = Arc::new(Mutex::new(VecDeque::from_iter(answers)));
        let (sender, received) = mpsc::channel();
        let serve = async move |uri: Uri, headers: HeaderMap, Json(request): Json<Value>| {
            _ = sender.send(request.clone());
            // A rejected request uses up none of the scripted answers.
            let response = check(provider, &uri, &headers, &request).and_then(|api| {
                let answer = answers.lock().unwrap().pop_front().ok_or("the script has run out")?;
                Ok(respond(provider, &api, &uri, &request, answer))
            });
            response.unwrap_or_else(|reason| {
                json_response(400, &json!({ "error": { "message": reason } }))
            })
        };
        let site = HttpServer::new(Router::new().fallback(serve));
        Self { provider, url: format!("http://{}", site.address), received, _site: site }
    }

    pub(crate) fn member(
        &self,
        name: &str,
        configure: impl FnOnce(RemoteBuilder) -> RemoteBuilder,
    ) -> Member {
        let model = self.model("m").max_output_tokens(99);
        Member::new(name).with_model(configure(model).build().unwrap())
    }

    /// Returns a model on this mock. For some real models' names, the mocks also apply those
    /// models' restrictions.
    pub(crate) fn model(&self, name: &str) -> RemoteBuilder {
        Remote::builder(self.provider, name).base_url(&self.url).api_key(KEY)
    }

    pub(crate) fn requests(&self) -> Vec<Value> {
        self.received.try_iter().collect()
    }
}

/// Returns a provider's API, and the header that must carry the key.
pub(crate) fn api(provider: Provider) -> (Api, &'static str) {
    match provider {
        Provider::OpenAiResponses => (responses::API, "authorization"),
        Provider::Anthropic => (anthropic::API, "x-api-key"),
        Provider::Gemini => (gemini::API, "x-goog-api-key"),
        Provider::Vertex => (Api { path: "/v1beta1/", ..gemini::API }, "x-goog-api-key"),
        Provider::Bedrock => (converse::API, "authorization"),
        Provider::Ollama => (ollama::API, "authorization"),
        Provider::Azure => (Api { path: "/openai/v1/chat/completions", ..chat::API }, "api-key"),
        _ => (chat::API, "authorization"),
    }
}

/// Returns the API that a request is in, or the reason why the real server would reject it.
fn check(
    provider: Provider,
    uri: &Uri,
    headers: &HeaderMap,
    request: &Value,
) -> Result<Api, String> {
    let (usual, header) = api(provider);
    let api = match provider {
        Provider::OpenAi if uri.path() == responses::API.path => responses::API,
        Provider::Azure if uri.path() == AZURE_RESPONSES && uri.query().is_none() => {
            Api { path: AZURE_RESPONSES, ..responses::API }
        }
        Provider::Azure if uri.query().is_some() => Api { path: "/openai/deployments/", ..usual },
        _ => usual,
    };
    require(uri.path().starts_with(api.path), "no such route")?;
    require(
        headers.get(header).is_some_and(|key| key.as_bytes().ends_with(KEY.as_bytes())),
        "no key",
    )?;
    require(
        provider != Provider::Anthropic || headers.contains_key("anthropic-version"),
        "no version",
    )?;
    (api.check)(provider, request)?;
    crate::schemas::refusals::check(provider, request)?;
    Ok(api)
}

fn respond(
    provider: Provider,
    api: &Api,
    uri: &Uri,
    request: &Value,
    answer: Answer,
) -> Response<Body> {
    let kind = match provider {
        Provider::Ollama => "application/x-ndjson",
        Provider::Bedrock => converse::STREAM,
        _ => "text/event-stream",
    };
    let frame = move |data: &str| match provider {
        Provider::Ollama => format!("{data}\n").into_bytes(),
        Provider::Bedrock => converse::frame(data),
        _ => format!("data: {data}\n\n").into_bytes(),
    };
    let frames = |frames: &[Value]| -> Vec<u8> {
        frames.iter().flat_map(|data| frame(&data.to_string())).collect()
    };
    let is_streamed = request["stream"] == true
        || uri.query() == Some("alt=sse")
        || uri.path().ends_with("/converse-stream");
    let bytes = match answer {
        Answer::Error(status, body) => return json_response(status, &body),
        Answer::Frames(values) => frames(&values),
        Answer::Say(text, calls) if is_streamed => {
            frames(&(api.answer)(provider, request, text, &calls).0)
        }
        Answer::Say(text, calls) => {
            return json_response(200, &(api.answer)(provider, request, text, &calls).1);
        }
        Answer::Cut => frames(&(api.answer)(provider, request, "so far", &[]).0[..2]),
        Answer::Garbled => frame("{\"cut"),
        Answer::Endless => {
            let ticks = stream::repeat(frame("{}")).then(async |frame| {
                tokio::time::sleep(Duration::from_millis(2)).await;
                Ok::<_, Infallible>(frame)
            });
            return streamed(kind, Body::from_stream(ticks));
        }
    };
    streamed(
        kind,
        Body::from_stream(stream::iter(bytes).map(|byte| Ok::<_, Infallible>(vec![byte]))),
    )
}

fn streamed(kind: &str, body: Body) -> Response<Body> {
    Response::builder().header("content-type", kind).body(body).unwrap()
}

fn json_response(status: u16, body: &Value) -> Response<Body> {
    Response::builder()
        .status(status)
        .header("retry-after-ms", "1")
        .body(body.to_string().into())
        .unwrap()
}

pub(super) fn require(condition: bool, rejection: &str) -> Result<(), String> {
    if condition { Ok(()) } else { Err(rejection.into()) }
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn is_model(request: &Value, family: &str) -> bool {
    request["model"].as_str().is_some_and(|name| name.starts_with(family))
}

pub(super) fn has_text(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.trim().is_empty())
}

/// Returns whether an object has only these fields, which are separated by spaces.
pub(super) fn has_only(object: &Value, fields: &str) -> bool {
    object
        .as_object()
        .is_some_and(|object| object.keys().all(|key| fields.split(' ').any(|field| field == key)))
}

/// Splits a text into two fragments.
pub(super) fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}
