//! Renders a message's Markdown for the web page.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// Returns HTML that is safe to show. HTML in the text is escaped, only `http` and `https` links
/// are kept, and an image becomes a link so that the browser does not fetch it.
pub(crate) fn to_safe_html(text: &str) -> String {
    // For each link that is open, this says whether its start tag was kept.
    let mut open_links = Vec::new();
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let events = Parser::new_ext(text, options).filter_map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Some(Event::Text(text)),
        Event::Start(Tag::HtmlBlock) => Some(Event::Start(Tag::Paragraph)),
        Event::End(TagEnd::HtmlBlock) => Some(Event::End(TagEnd::Paragraph)),
        Event::SoftBreak => Some(Event::HardBreak),
        Event::Start(
            Tag::Link { link_type, dest_url, title, id }
            | Tag::Image { link_type, dest_url, title, id },
        ) => {
            let is_web = dest_url.starts_with("http://") || dest_url.starts_with("https://");
            open_links.push(is_web);
            let link = Tag::Link { link_type, dest_url, title, id };
            if is_web { Some(Event::Start(link)) } else { None }
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            let was_kept = open_links.pop()?;
            if was_kept { Some(Event::End(TagEnd::Link)) } else { None }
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
            assert_eq!(to_safe_html(text), format!("<p>{html}</p>\n"));
        }
    }
}
