//! Divides a document into passages, each of which lies on one page and under one heading.

use std::mem;

use serde::Deserialize;

/// The most bytes in a passage. That is some 350 tokens of English or 500 of Chinese, which even a
/// small embedding model can take.
const PASSAGE_LIMIT: usize = 1500;
/// The most bytes that are kept of a heading, since every passage under it repeats it.
const TITLE_LIMIT: usize = 200;
/// The most pages that a warning lists.
const SCANS_SHOWN: usize = 10;
/// The places at which a long text may be divided, best first.
const BOUNDARIES: [&str; 6] = ["\n\n", ".\n", ". ", "。", "\n", " "];

/// A piece of a document, as its parser gives it.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Block {
    /// The start of a page, with its label, such as `page 7` or `slide 2`.
    Page(String),
    /// A heading, which lasts until the next one whose level is not deeper.
    Heading {
        level: u8,
        title: String,
    },
    Text(String),
    /// The page that has this number holds pictures and no text.
    Scan(u32),
}

#[derive(Debug)]
pub(crate) struct Passage {
    /// This is empty in a format that has no pages.
    pub(crate) page: String,
    /// The headings above it, as in `Travel > Hotels`. This is empty if there are none.
    pub(crate) heading: String,
    pub(crate) text: String,
}

pub(crate) fn split(blocks: Vec<Block>) -> Vec<Passage> {
    let mut splitter = Splitter::default();
    for block in blocks {
        match block {
            Block::Page(label) => {
                splitter.end_section(0);
                splitter.page = label;
            }
            Block::Heading { level, title } => splitter.begin_section(level, &title),
            Block::Text(text) => {
                splitter.text.push_str(text.trim());
                splitter.text.push_str("\n\n");
            }
            Block::Scan(_) => {}
        }
    }
    splitter.end_section(0);
    splitter.passages
}

/// Names the pages that are only pictures, as in `pages 2, 5`, if there are any.
pub(crate) fn scans(blocks: &[Block]) -> Option<String> {
    let mut numbers = Vec::new();
    for block in blocks {
        if let Block::Scan(number) = block {
            numbers.push(number.to_string());
        }
    }
    match numbers.len() {
        0 => None,
        1 => Some(format!("page {}", numbers[0])),
        2..=SCANS_SHOWN => Some(format!("pages {}", numbers.join(", "))),
        count => {
            let shown = numbers[..SCANS_SHOWN].join(", ");
            Some(format!("pages {shown} and {} more", count - SCANS_SHOWN))
        }
    }
}

#[derive(Default)]
struct Splitter {
    passages: Vec<Passage>,
    page: String,
    /// The headings that are in force, outermost first.
    headings: Vec<Heading>,
    /// The text since the last heading or page.
    text: String,
}

struct Heading {
    level: u8,
    title: String,
}

impl Splitter {
    fn begin_section(&mut self, level: u8, title: &str) {
        let mut title = Vec::from_iter(title.split_whitespace()).join(" ");
        if title.is_empty() {
            return;
        }
        self.end_section(level);
        // Some authors give a whole paragraph the style of a heading.
        if title.len() > TITLE_LIMIT {
            self.text = format!("{title}\n\n");
            title.truncate(title.floor_char_boundary(TITLE_LIMIT));
        }
        self.headings.push(Heading { level, title });
    }

    /// Makes passages of the text so far, and drops the headings that one at `next_level` ends.
    fn end_section(&mut self, next_level: u8) {
        let mut text = mem::take(&mut self.text);
        // A heading with nothing under it, as on a title slide, could otherwise never be found.
        if let Some(last) = self.headings.last()
            && last.level >= next_level
            && text.trim().is_empty()
        {
            text.clone_from(&last.title);
        }
        let mut titles = Vec::from_iter(self.headings.iter().map(|heading| &*heading.title));
        titles.dedup();
        let heading = titles.join(" > ");

        let mut rest = text.trim();
        while !rest.is_empty() {
            let (first, others) = rest.split_at(first_passage_length(rest));
            self.passages.push(Passage {
                page: self.page.clone(),
                heading: heading.clone(),
                text: first.trim_end().into(),
            });
            rest = others.trim_start();
        }
        self.headings.retain(|heading| heading.level < next_level);
    }
}

fn first_passage_length(text: &str) -> usize {
    if text.len() <= PASSAGE_LIMIT {
        return text.len();
    }
    let longest = &text[..text.floor_char_boundary(PASSAGE_LIMIT)];
    let mut ends = BOUNDARIES.iter().filter_map(|mark| Some(longest.rfind(mark)? + mark.len()));
    ends.find(|end| *end > PASSAGE_LIMIT / 2).unwrap_or(longest.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heading(level: u8, title: &str) -> Block {
        Block::Heading { level, title: title.into() }
    }

    #[test]
    fn a_heading_lasts_until_its_sibling_and_is_kept_even_with_no_text() {
        let text = Block::Text("By train.".into());
        let blocks = vec![heading(1, "Travel"), heading(2, "Hotels"), heading(2, "Fares"), text];
        let shown =
            split(blocks).into_iter().map(|each| format!("{}: {}", each.heading, each.text));
        assert_eq!(Vec::from_iter(shown), ["Travel > Hotels: Hotels", "Travel > Fares: By train."]);
    }

    #[test]
    fn a_long_text_is_divided_between_sentences_and_loses_nothing() {
        for (sentence, ending) in [("It rains in Oslo. ", "."), ("今天下雨。", "。"), ("雨", "雨")]
        {
            let text = sentence.repeat(1000);
            let passages = split(vec![Block::Text(text.clone())]);
            let texts = Vec::from_iter(passages.iter().map(|passage| &*passage.text));
            assert!(texts.iter().all(|text| text.len() <= PASSAGE_LIMIT && text.ends_with(ending)));
            assert_eq!(texts.concat().replace(' ', ""), text.replace(' ', ""));
        }
    }
}
