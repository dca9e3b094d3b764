//! A Chat Completions server on loopback, with scripted replies.

use std::{
    collections::VecDeque,
    io,
    sync::{Arc, Mutex, mpsc},
    time::Duration,
};

use axum::{
    Json, Router,
    body::Body,
    http::{HeaderMap, Response},
    routing::post,
};
use futures_util::{StreamExt as _, stream};
use serde_json::{Value, json};

use super::HttpServer;

pub(crate) enum Reply {
    /// A message, which is streamed if the request asks for that.
    Message(Value),
    /// A response with this status, these headers and this body.
    Status(u16, &'static [(&'static str, &'static str)], String),
    /// A fragment of text, and then the connection breaks.
    Cut(&'static str),
    /// A stream that repeats these bytes every few milliseconds, for ever.
    Endless(String),
    /// A stream that stays open and sends nothing.
    Silence,
}

impl Reply {
    pub(crate) fn text(text: &str) -> Self {
        Self::Message(json!({ "content": text }))
    }

    pub(crate) fn error(status: u16, message: &str) -> Self {
        Self::Status(
            status,
            &[("retry-after-ms", "1")],
            json!({ "error": { "message": message } }).to_string(),
        )
    }

    fn response(self, is_streamed: bool) -> Response<Body> {
        let frame = |choice: Value| format!("data: {}\n\n", json!({ "choices": [choice] }));
        let event_stream = |body| {
            Response::builder().header("content-type", "text/event-stream").body(body).unwrap()
        };
        let usage = json!({ "prompt_tokens": 10, "completion_tokens": 5 });
        let pause = || tokio::time::sleep(Duration::from_millis(5));
        match self {
            Self::Message(message) if is_streamed => {
                let letters = message["content"].as_str().unwrap_or("").chars();
                let mut body: String = letters
                    .map(|letter| frame(json!({ "delta": { "content": letter } })))
                    .collect();
                body += &frame(
                    json!({ "delta": { "tool_calls": message["tool_calls"] }, "finish_reason": "stop" }),
                );
                event_stream(
                    format!(
                        "{body}data: {}\n\ndata: [DONE]\n\n",
                        json!({ "choices": [], "usage": usage })
                    )
                    .into(),
                )
            }
            Self::Message(message) => {
                let choice = json!({ "message": message, "finish_reason": "stop" });
                Response::new(json!({ "choices": [choice], "usage": usage }).to_string().into())
            }
            Self::Status(status, headers, body) => {
                let response =
                    headers.iter().fold(Response::builder(), |response, (name, value)| {
                        response.header(*name, *value)
                    });
                response.status(status).body(body.into()).unwrap()
            }
            Self::Cut(text) => {
                let start = stream::iter([Ok(frame(json!({ "delta": { "content": text } })))]);
                event_stream(Body::from_stream(
                    start.chain(stream::once(pause()).map(|()| Err(io::Error::other("cut")))),
                ))
            }
            Self::Endless(bytes) => {
                let ticks = stream::repeat(()).then(move |()| pause());
                event_stream(Body::from_stream(ticks.map(move |()| io::Result::Ok(bytes.clone()))))
            }
            Self::Silence => {
                event_stream(Body::from_stream(stream::pending::<io::Result<String>>()))
            }
        }
    }
}

pub(crate) struct ModelServer {
    pub(crate) url: String,
    received: mpsc::Receiver<(HeaderMap, Value)>,
    _site: HttpServer,
}

impl ModelServer {
    pub(crate) fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        let replies = Arc::new(Mutex::new(VecDeque::from_iter(replies)));
        let (sender, received) = mpsc::channel();
        let answer = async move |headers: HeaderMap, Json(request): Json<Value>| {
            let is_streamed = request["stream"] == true;
            _ = sender.send((headers, request));
            let reply = replies.lock().unwrap().pop_front();
            reply
                .unwrap_or_else(|| Reply::error(400, "the script has run out"))
                .response(is_streamed)
        };
        let site = HttpServer::new(Router::new().route("/v1/chat/completions", post(answer)));
        Self { url: format!("http://{}/v1", site.address), received, _site: site }
    }

    /// Returns a team file whose one agent, ann, uses this server. `top` holds keys for the top
    /// level, and `model` holds keys for the model's table.
    pub(crate) fn team(&self, top: &str, model: &str) -> String {
        let url = &self.url;
        format!(
            "{top}\n[models.default]\nprovider = 'openai'\nmodel = 'm'\nbase_url = '{url}'\n{model}\n[[agents]]\nname = 'ann'\n"
        )
    }

    pub(crate) fn next_request(&self) -> (HeaderMap, Value) {
        self.received.recv_timeout(Duration::from_secs(60)).unwrap()
    }

    /// Takes the bodies of the requests that have arrived and have not been taken yet.
    pub(crate) fn requests(&self) -> Vec<Value> {
        self.received.try_iter().map(|(_, body)| body).collect()
    }
}
