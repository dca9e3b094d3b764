//! Serves the web page, whose files are compiled into the binary.

use std::sync::Arc;

use axum::{
    Router,
    http::header,
    routing::{MethodRouter, get},
};

use crate::app::App;

const HTML: &str = "text/html; charset=utf-8";
const CSS: &str = "text/css; charset=utf-8";
const SVG: &str = "image/svg+xml";
const JAVASCRIPT: &str = "text/javascript; charset=utf-8";

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/", file(HTML, include_str!("../page/index.html")))
        .route("/page/style.css", file(CSS, include_str!("../page/style.css")))
        .route("/page/icon.svg", file(SVG, include_str!("../page/icon.svg")))
        .route("/page/api.js", file(JAVASCRIPT, include_str!("../page/api.js")))
        .route("/page/app.js", file(JAVASCRIPT, include_str!("../page/app.js")))
        .route("/page/chat.js", file(JAVASCRIPT, include_str!("../page/chat.js")))
        .route("/page/diagram.js", file(JAVASCRIPT, include_str!("../page/diagram.js")))
        .route("/page/dom.js", file(JAVASCRIPT, include_str!("../page/dom.js")))
        .route("/page/run.js", file(JAVASCRIPT, include_str!("../page/run.js")))
        .route("/page/team.js", file(JAVASCRIPT, include_str!("../page/team.js")))
}

fn file(content_type: &'static str, text: &'static str) -> MethodRouter<Arc<App>> {
    get(async move || ([(header::CONTENT_TYPE, content_type)], text))
}
