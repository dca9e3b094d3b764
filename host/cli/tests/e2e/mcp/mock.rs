//! A mock MCP server on loopback. It implements an older version of the protocol, which has
//! sessions.

use std::sync::{Arc, Mutex};

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse as _, Redirect, Response},
    routing::post,
};
use folkmoot_host::{McpServer, mcp::McpTools};
use serde_json::{Value, json};

use crate::support::HttpServer;

pub(super) struct Mock {
    site: HttpServer,
    pub(super) state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) handshakes: u32,
    pub(super) session: Option<String>,
    /// The names of the tools that ran.
    pub(super) calls: Vec<String>,
    pub(super) authorization: String,
    pub(super) instructions: Option<String>,
}

impl Mock {
    /// `pages` is the list of tools, and each page's cursor is its index. `answer` handles each
    /// tool call.
    pub(super) fn new(
        pages: Value,
        answer: impl Fn(&Value, &mut State) -> Response + Clone + Send + Sync + 'static,
    ) -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = Arc::clone(&state);
        let handler = move |headers: HeaderMap, Json(request): Json<Value>| async move {
            let state = &mut *shared.lock().unwrap();
            let header = |name| headers.get(name).map(|value| value.to_str().unwrap().to_owned());
            state.authorization = header("authorization").unwrap_or_default();
            match (request["method"].as_str().unwrap(), header("mcp-session-id")) {
                ("initialize", _) => {
                    state.handshakes += 1;
                    let session = state.session.insert(state.handshakes.to_string()).clone();
                    let hello = json!({
                        "protocolVersion": "2025-03-26", "capabilities": { "tools": {} },
                        "serverInfo": { "name": "mock", "version": "1" },
                        "instructions": state.instructions,
                    });
                    ([("mcp-session-id", session)], result(&request, hello)).into_response()
                }
                (_, None) => error_without_id(StatusCode::BAD_REQUEST, "Missing session ID"),
                (_, session) if session != state.session => StatusCode::NOT_FOUND.into_response(),
                ("tools/list", _) => {
                    let cursor = request["params"]["cursor"].as_str().unwrap_or("0");
                    result(&request, pages[cursor.parse::<usize>().unwrap()].clone())
                }
                ("tools/call", _) => {
                    state.calls.push(request["params"]["name"].as_str().unwrap().into());
                    answer(&request, state)
                }
                _ => StatusCode::ACCEPTED.into_response(),
            }
        };
        let moved = post(async || Redirect::temporary("/mcp"));
        let routes = Router::new().route("/mcp", post(handler)).route("/moved", moved);
        Self { site: HttpServer::new(routes), state }
    }

    /// Returns a server with one tool, which returns this text.
    pub(super) fn with_tool(name: &str, output: &'static str) -> Self {
        Self::new(page(&[name]), move |request, _| text(request, output))
    }

    pub(super) fn url(&self) -> String {
        format!("http://{}/mcp", self.site.address)
    }

    pub(super) async fn connect(&self) -> McpTools {
        McpServer::url(self.url()).connect("mock").await.unwrap()
    }
}

pub(super) fn tool(name: &str) -> Value {
    json!({ "name": name, "inputSchema": { "type": "object", "properties": { "n": {} } } })
}

pub(super) fn page(names: &[&str]) -> Value {
    json!([{ "tools": names.iter().copied().map(tool).collect::<Value>() }])
}

pub(super) fn result(request: &Value, result: Value) -> Response {
    Json(json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })).into_response()
}

pub(super) fn text(request: &Value, text: &str) -> Response {
    result(request, json!({ "content": [{ "type": "text", "text": text }] }))
}

/// Returns an error that has no request id.
pub(super) fn error_without_id(status: StatusCode, message: &str) -> Response {
    let error = json!({ "code": -32000, "message": message });
    (status, Json(json!({ "jsonrpc": "2.0", "id": null, "error": error }))).into_response()
}
