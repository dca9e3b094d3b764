//! A server on loopback that takes the place of every model provider and trace collector.

use std::sync::atomic::{AtomicU32, Ordering};

use axum::{Json, Router, routing::post};
use serde_json::{Value, json};
use toml::Table;

use crate::support::HttpServer;

pub(super) fn start() -> HttpServer {
    let routes = Router::new()
        .route("/v1/chat/completions", post(complete))
        .route("/v1/traces", post(async || ()));
    HttpServer::new(routes)
}

/// Approves whatever it is asked. The replies are numbered, because a chat that repeats itself
/// ends as stalled.
async fn complete() -> Json<Value> {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let text = format!("Draft {}.\nAPPROVED", COUNT.fetch_add(1, Ordering::Relaxed));
    Json(json!({ "choices": [{ "message": { "content": text } }] }))
}

/// Returns a TOML file in which every model but the scripted ones is the mock. A file that has
/// agents and no models gets the mock as its default.
pub(super) fn replace_models(file: &str, mock: &HttpServer) -> String {
    let mut team: Table = file.parse().unwrap();
    if !team.contains_key("agents") {
        return file.into();
    }
    let replacement = toml::Value::try_from(json!({
        "provider": "openai",
        "model": "mock",
        "base_url": format!("http://{}/v1", mock.address),
        // A team with a limit on its cost is refused unless its models have prices.
        "price": { "input": 1.0, "output": 1.0 },
    }))
    .unwrap();
    let models = team.entry("models").or_insert(Table::new().into()).as_table_mut().unwrap();
    if models.is_empty() {
        models.insert("default".into(), replacement);
        return team.to_string();
    }
    let mut is_changed = false;
    for (_, model) in models.iter_mut() {
        if model["provider"].as_str() != Some("scripted") {
            *model = replacement.clone();
            is_changed = true;
        }
    }
    // Errors name lines of the file, so it keeps its layout where it can.
    if is_changed { team.to_string() } else { file.into() }
}
