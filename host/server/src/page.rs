//! The web page, whose files are in the binary, and the Markdown that it shows.

use std::sync::Arc;

use axum::{Router, http::header, routing::get};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::App;

const SCRIPT: &str = "text/javascript; charset=utf-8";

const FILES: [(&str, &str, &str); 10] = [
    ("/", "text/html; charset=utf-8", include_str!("../page/index.html")),
    ("/page/style.css", "text/css; charset=utf-8", include_str!("../page/style.css")),
    ("/page/icon.svg", "image/svg+xml", include_str!("../page/icon.svg")),
    ("/page/api.js", SCRIPT, include_str!("../page/api.js")),
    ("/page/app.js", SCRIPT, include_str!("../page/app.js")),
    ("/page/chat.js", SCRIPT, include_str!("../page/chat.js")),
    ("/page/diagram.js", SCRIPT, include_str!("../page/diagram.js")),
    ("/page/dom.js", SCRIPT, include_str!("../page/dom.js")),
    ("/page/run.js", SCRIPT, include_str!("../page/run.js")),
    ("/page/team.js", SCRIPT, include_str!("../page/team.js")),
];

pub(crate) fn routes() -> Router<Arc<App>> {
    FILES.into_iter().fold(Router::new(), |routes, (path, kind, text)| {
        routes.route(path, get(async move || ([(header::CONTENT_TYPE, kind)], text)))
    })
}

/// HTML that is safe to show: the text's own HTML stays text, only links to the web are links, and
/// no image is fetched.
pub(crate) fn markdown(text: &str) -> String {
    let mut links = Vec::new();
    let events = Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
        .filter_map(|event| match event {
            Event::Html(text) | Event::InlineHtml(text) => Some(Event::Text(text)),
            Event::Start(Tag::HtmlBlock) => Some(Event::Start(Tag::Paragraph)),
            Event::End(TagEnd::HtmlBlock) => Some(Event::End(TagEnd::Paragraph)),
            Event::SoftBreak => Some(Event::HardBreak),
            Event::Start(
                Tag::Link { link_type, dest_url, title, id }
                | Tag::Image { link_type, dest_url, title, id },
            ) => {
                let is_web =
                    ["http://", "https://"].iter().any(|scheme| dest_url.starts_with(scheme));
                links.push(is_web);
                is_web.then_some(Event::Start(Tag::Link { link_type, dest_url, title, id }))
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                links.pop()?.then_some(Event::End(TagEnd::Link))
            }
            other => Some(other),
        });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_in_a_message_becomes_a_script_or_a_fetch() {
        for (text, html) in [
            ("<script>go()</script>", "&lt;script&gt;go()&lt;/script&gt;"),
            (
                "a <img src=x onerror=go()> **b**",
                "a &lt;img src=x onerror=go()&gt; <strong>b</strong>",
            ),
            ("[a](javascript:go()) [b](/v1/runs)", "a b"),
            ("![a](https://example.com/?\"x)", "<a href=\"https://example.com/?%22x\">a</a>"),
        ] {
            assert_eq!(markdown(text), format!("<p>{html}</p>\n"));
        }
    }
}
