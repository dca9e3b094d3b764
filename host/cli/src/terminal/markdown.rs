//! Styles Markdown as it streams in.
//!
//! Text is passed on a word at a time. Only a span that has begun and not ended, such as `**two
//! words`, is held back, and never past the end of its line. Tables and numbered lists read well as they are.

use std::mem;

use anstyle::{AnsiColor, Style};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::DIM;

const CODE: Style = AnsiColor::Cyan.on_default();
/// A span that is still open after this many bytes is taken for plain text.
const SPAN_LIMIT: usize = 400;

type Span = (Style, String);

#[derive(Default)]
pub(super) struct Markdown {
    /// The part of the current line that has not been passed on.
    pending: String,
    /// This is `None` until the line's first word shows what kind of line it is.
    line: Option<Line>,
    /// The marker that has opened a block of code.
    fence: Option<String>,
}

#[derive(Clone, Copy)]
enum Line {
    Prose(Style),
    Verbatim(Style),
}

impl Markdown {
    /// Takes more text, and returns what can be shown now.
    pub(super) fn push(&mut self, text: &str) -> Vec<Span> {
        let mut spans = Vec::new();
        for word in text.split_inclusive([' ', '\n']) {
            self.pending += word;
            if word.ends_with('\n') {
                self.pass_on(&mut spans, true);
                self.line = None;
            } else if word.ends_with(' ') || self.pending.len() > SPAN_LIMIT || !word.is_ascii() {
                // Chinese and Japanese have no spaces to wait for.
                self.pass_on(&mut spans, self.pending.len() > SPAN_LIMIT);
            }
        }
        spans
    }

    /// Ends a message, and returns the rest of it.
    pub(super) fn finish(&mut self) -> Vec<Span> {
        let mut spans = Vec::new();
        self.pass_on(&mut spans, true);
        *self = Self::default();
        spans
    }

    fn pass_on(&mut self, spans: &mut Vec<Span>, is_forced: bool) {
        if self.pending.trim().is_empty() && !is_forced {
            return;
        }
        let line = self.line.unwrap_or_else(|| self.begin_line(spans));
        self.line = Some(line);
        match line {
            Line::Verbatim(style) => spans.push((style, mem::take(&mut self.pending))),
            Line::Prose(style) => {
                let (styled, is_open) = inline(&self.pending, style);
                if is_forced || !is_open {
                    spans.extend(styled);
                    self.pending.clear();
                }
            }
        }
    }

    /// Reads the line's first word, and replaces it if it is a marker.
    fn begin_line(&mut self, spans: &mut Vec<Span>) -> Line {
        let word = self.pending.trim();
        if let Some(fence) = &self.fence {
            if !word.starts_with(fence) {
                return Line::Verbatim(CODE);
            }
            self.fence = None;
            return Line::Verbatim(DIM);
        }
        if word.starts_with("```") || word.starts_with("~~~") {
            self.fence =
                Some(word.chars().take_while(|letter| matches!(letter, '`' | '~')).collect());
            return Line::Verbatim(DIM);
        }
        if !self.pending.ends_with(' ') {
            return Line::Prose(Style::new());
        }
        if matches!(word, "-" | "*" | "+") {
            spans.push((Style::new(), mem::take(&mut self.pending).replace(['-', '*', '+'], "•")));
        } else if !word.is_empty() && word.bytes().all(|byte| byte == b'#') {
            self.pending.clear();
            return Line::Prose(Style::new().bold().underline());
        }
        Line::Prose(Style::new())
    }
}

/// Styles a part of a line. Also says whether it has a marker that more text could still close.
fn inline(text: &str, base: Style) -> (Vec<Span>, bool) {
    let words = text.trim();
    let before = &text[..text.len() - text.trim_start().len()];
    let after = &text[before.len() + words.len()..];
    let mut spans = vec![(base, before.to_owned())];
    let mut styles = vec![base];
    let mut links = Vec::new();
    let mut is_open = false;
    // The leading word keeps the parser from reading this as the start of a block.
    let padded = format!("x {words}");
    for (event, range) in Parser::new(&padded).into_offset_iter() {
        let style = styles.last().copied().unwrap_or(base);
        match event {
            Event::Start(Tag::Strong) => styles.push(style.bold()),
            Event::Start(Tag::Emphasis) => styles.push(style.italic()),
            Event::End(TagEnd::Strong | TagEnd::Emphasis) => drop(styles.pop()),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                links.push(dest_url)
            }
            // The address is always shown, so that a link's text cannot hide where it leads.
            Event::End(TagEnd::Link | TagEnd::Image) => {
                spans.extend(links.pop().map(|address| (DIM, format!(" ({address})"))));
            }
            Event::Code(code) => spans.push((CODE, code.into_string())),
            Event::Text(text) | Event::InlineHtml(text) => {
                let text = if range.start == 0 { text.get(2..).unwrap_or_default() } else { &text };
                is_open |= text.contains(['*', '`', '[']) || text.starts_with('_');
                spans.push((style, text.into()));
            }
            Event::SoftBreak | Event::HardBreak => spans.push((style, " ".into())),
            _ => {}
        }
    }
    spans.push((base, after.to_owned()));
    (spans, is_open)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Renders a text that arrives `size` characters at a time, with styled letters in upper case.
    fn render(text: &str, size: usize) -> String {
        let mut markdown = Markdown::default();
        let letters: Vec<_> = text.chars().collect();
        let mut spans: Vec<_> = letters
            .chunks(size)
            .flat_map(|chunk| markdown.push(&String::from_iter(chunk)))
            .collect();
        spans.extend(markdown.finish());
        let show =
            |(style, text): Span| if style == Style::new() { text } else { text.to_uppercase() };
        spans.into_iter().map(show).collect()
    }

    #[test]
    fn the_result_does_not_depend_on_how_the_text_is_cut() {
        for (text, shown) in [
            ("a **b c** and `d  e`.\n", "a B C and D  E.\n"),
            ("## a title\n\n- one\n  * *two*\n1. three", "A TITLE\n\n• one\n  • TWO\n1. three"),
            ("```py\n# a **b**\n\n  c\n```\nd", "```PY\n# A **B**\n\n  C\n```\nd"),
            ("2 * 3 = snake_case_name, a[0] <b>", "2 * 3 = snake_case_name, a[0] <b>"),
            ("see [the docs](http://a.example)", "see the docs (HTTP://A.EXAMPLE)"),
            ("你好 **世界** - x", "你好 世界 - x"),
        ] {
            for size in [1, 2, 5, 100] {
                assert_eq!(render(text, size), shown, "in pieces of {size}");
            }
        }
    }

    #[test]
    fn words_are_shown_before_their_line_ends() {
        let spans = Markdown::default().push("Hello there, **my dear");
        assert_eq!(String::from_iter(spans.into_iter().map(|(_, text)| text)), "Hello there, ");
    }
}
