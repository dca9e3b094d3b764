//! Renders a message's Markdown for the web page.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// Returns HTML that is safe to show. HTML in the text is escaped, only `http` and `https` links
/// are kept, and an image becomes a link so that the browser does not fetch it.
pub(crate) fn to_safe_html(text: &str) -> String {
    // For each link that is open, this says whether its start tag was kept.
    let mut open_links = Vec::new();
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let parser = Parser::new_ext(text, options).into_offset_iter();
    let events = parser.filter_map(|(event, range)| match event {
        Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) if is_product(text, &range) => {
            Some(Event::Text(text[range][..1].into()))
        }
        Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if is_dunder(text, &range) => {
            Some(Event::Text("__".into()))
        }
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
    // The page allows no inline styles. These can only be our own tags, since `<` in text is escaped.
    html.replace("<th style=\"text-align: ", "<th data-align=\"")
        .replace("<td style=\"text-align: ", "<td data-align=\"")
}

/// Whether emphasis begins right after a letter, a digit or a bracket, as in `2*3*4`.
fn is_product(text: &str, emphasis: &Range<usize>) -> bool {
    text[..emphasis.start].ends_with(|last: char| last.is_ascii_alphanumeric() || last == ')')
}

/// Whether strong emphasis is a name such as `__init__`. Models write bold text with asterisks.
fn is_dunder(text: &str, strong: &Range<usize>) -> bool {
    let span = &text[strong.clone()];
    span.starts_with("__") && !span.contains(char::is_whitespace)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_and_python_names_are_not_emphasis() {
        let html = to_safe_html("*So* 2*3*4 is in __init__.py");
        assert_eq!(html, "<p><em>So</em> 2*3*4 is in __init__.py</p>\n");
    }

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
