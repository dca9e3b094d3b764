//! Serves the web page, whose files are compiled into the binary.

use std::sync::Arc;

use axum::{
    Router,
    http::header,
    routing::{MethodRouter, get},
};

use crate::app::App;

/// Pairs each path in the folder `page` with its file's text.
macro_rules! embed {
    ($($path:literal,)*) => {
        &[$(($path, include_str!(concat!("../page/", $path)))),*]
    };
}

const FILES: &[(&str, &str)] = embed![
    "icon.svg",
    "lib/api.js",
    "lib/dom.js",
    "lib/files.js",
    "lib/format.js",
    "lib/links.js",
    "lib/redraw.js",
    "lib/resource.js",
    "lib/stream.js",
    "main.js",
    "parts/budget.js",
    "parts/call.js",
    "parts/composer.js",
    "parts/content.js",
    "parts/controls.js",
    "parts/conversation_menu.js",
    "parts/diagram.js",
    "parts/dialog.js",
    "parts/faults.js",
    "parts/frame.js",
    "parts/questions.js",
    "parts/reply_box.js",
    "parts/run.js",
    "parts/scroller.js",
    "parts/sidebar.js",
    "parts/theme.js",
    "parts/tool_questions.js",
    "parts/turn.js",
    "parts/turn_actions.js",
    "screens/chat.js",
    "screens/compare.js",
    "screens/connect.js",
    "screens/editor.js",
    "screens/home.js",
    "screens/sign_in.js",
    "screens/team.js",
    "screens/usage.js",
    "state/account.js",
    "state/actions.js",
    "state/commands.js",
    "state/conversation.js",
    "state/drafts.js",
    "state/editor.js",
    "state/mcp_sign_in.js",
    "state/run.js",
    "state/run_list.js",
    "state/transcript.js",
    "state/turn_content.js",
    "styles/base.css",
    "styles/chat.css",
    "styles/controls.css",
    "styles/layout.css",
    "styles/screens.css",
];

pub(crate) fn routes() -> Router<Arc<App>> {
    let mut routes =
        Router::new().route("/", file("index.html", include_str!("../page/index.html")));
    for (path, text) in FILES {
        routes = routes.route(&format!("/page/{path}"), file(path, text));
    }
    routes
}

fn file(path: &str, text: &'static str) -> MethodRouter<Arc<App>> {
    let content_type = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    get(async move || ([(header::CONTENT_TYPE, content_type)], text))
}
