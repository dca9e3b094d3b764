//! A provider on loopback, with scripted answers. It streams them a byte at a time.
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
use folkmoot_host::{Member, Provider, Remote, RemoteBuilder};
use futures_util::{StreamExt as _, stream};
use serde_json::{Value, json};

use super::{anthropic, chat, converse, gemini, ollama, responses};
use crate::support::{KEY, Site};

/// The reasoning behind every answer.
pub(super) const THOUGHT: &str = "THOUGHT";

const AZURE_RESPONSES: &str = "/openai/v1/responses";

pub(super) type Calls = [(&'static str, Value)];

/// The frames of an answer, and the same in one piece.
pub(super) type Wire = (Vec<Value>, Value);

pub(crate) enum Answer {
    Say(&'static str, Vec<(&'static str, Value)>),
    Error(u16, Value),
    /// A stream of just these.
    Frames(Vec<Value>),
    /// The first two frames of an answer, and then the end of the body.
    Cut,
    Garbled,
    Endless,
}

pub(crate) fn say(text: &'static str) -> Answer {
    Answer::Say(text, Vec::new())
}

pub(super) fn refuse(status: u16, message: &str) -> Answer {
    Answer::Error(status, json!({ "error": { "message": message } }))
}

/// Whether the provider gives reasoning that must come back.
pub(super) fn reasons(provider: Provider) -> bool {
    !matches!(
        provider,
        Provider::OpenAi | Provider::Azure | Provider::Mistral | Provider::GeminiOpenAi
    )
}

/// One API's side of a call.
pub(crate) struct Api {
    pub(super) path: &'static str,
    pub(super) check: fn(Provider, &Value) -> Result<(), String>,
    pub(crate) answer: fn(Provider, &Value, &str, &Calls) -> Wire,
}

pub(crate) struct Mock {
    provider: Provider,
    pub(crate) url: String,
    received: mpsc::Receiver<Value>,
    _site: Site,
}

impl Mock {
    pub(crate) fn new(provider: Provider, answers: impl IntoIterator<Item = Answer>) -> Self {
        let (answers, (record, received)) =
            (Arc::new(Mutex::new(VecDeque::from_iter(answers))), mpsc::channel());
        let serve = async move |uri: Uri, headers: HeaderMap, Json(request): Json<Value>| {
            _ = record.send(request.clone());
            // A refusal uses up none of the script.
            let response = check(provider, &uri, &headers, &request).and_then(|api| {
                let answer = answers.lock().unwrap().pop_front().ok_or("the script has run out")?;
                Ok(respond(provider, &api, &uri, &request, answer))
            });
            response.unwrap_or_else(|fault| {
                json_response(400, &json!({ "error": { "message": fault } }))
            })
        };
        let site = Site::new(Router::new().fallback(serve));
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

    /// The mocks know some real models' refusals by their names.
    pub(crate) fn model(&self, name: &str) -> RemoteBuilder {
        Remote::builder(self.provider, name).base_url(&self.url).api_key(KEY)
    }

    pub(crate) fn requests(&self) -> Vec<Value> {
        self.received.try_iter().collect()
    }
}

/// With the header of its key.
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

/// Gives the API that the request is in, unless the real server would refuse it.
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
    need(uri.path().starts_with(api.path), "no such route")?;
    need(
        headers.get(header).is_some_and(|key| key.as_bytes().ends_with(KEY.as_bytes())),
        "no key",
    )?;
    need(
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
        Answer::Frames(given) => frames(&given),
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

pub(super) fn need(holds: bool, refusal: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(refusal.into()) }
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn is_model(request: &Value, family: &str) -> bool {
    request["model"].as_str().is_some_and(|name| name.starts_with(family))
}

pub(super) fn has_words(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.trim().is_empty())
}

/// Whether an object has no fields but these, which are parted by spaces.
pub(super) fn has_only(object: &Value, fields: &str) -> bool {
    object
        .as_object()
        .is_some_and(|object| object.keys().all(|key| fields.split(' ').any(|field| field == key)))
}

/// A text in two fragments.
pub(super) fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}
