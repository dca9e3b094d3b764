//! Separates the `<think>` block with which some local models open a reply, so that other members
//! and stop conditions never see it.

use serde::de::IgnoredAny;

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

/// Collects a reply's text as it arrives, and finds where the answer starts.
#[derive(Default)]
pub(crate) struct ThinkTagSplitter {
    text: String,
    /// `None` until enough text has arrived to know.
    answer_start: Option<usize>,
    /// How many bytes of the answer `take_new_text` has returned.
    streamed: usize,
}

pub(crate) struct SplitText<'a> {
    /// The reasoning, with its tags.
    pub(crate) thought: &'a str,
    pub(crate) answer: &'a str,
}

impl ThinkTagSplitter {
    pub(crate) fn push(&mut self, fragment: &str) {
        // The closing tag may have begun in the previous fragment.
        let search_from =
            self.text.floor_char_boundary(self.text.len().saturating_sub(CLOSE.len()));
        self.text += fragment;
        if self.answer_start.is_some() {
            return;
        }
        let opening = self.text.trim_start();
        if opening.starts_with(OPEN) {
            let offset = self.text[search_from..].find(CLOSE);
            self.answer_start = offset.map(|offset| search_from + offset + CLOSE.len());
        } else if !OPEN.starts_with(opening) {
            self.answer_start = Some(0);
        }
    }

    /// Returns the part of the answer that has arrived since the last call.
    pub(crate) fn take_new_text(&mut self) -> &str {
        let length = if self.answer_start.is_some() { self.split().answer.len() } else { 0 };
        let streamed = std::mem::replace(&mut self.streamed, length);
        &self.split().answer[streamed..length]
    }

    /// Splits the whole text. If the server sent its reasoning in a separate field, a lone closing
    /// tag belongs to the answer.
    pub(crate) fn finish(&self, has_reasoning_field: bool) -> SplitText<'_> {
        if !has_reasoning_field
            && self.answer_start == Some(0)
            && let Some(end) = lone_closing_tag_end(&self.text)
        {
            return self.split_at(end);
        }
        self.split()
    }

    /// Splits the text that has arrived so far.
    fn split(&self) -> SplitText<'_> {
        match self.answer_start {
            Some(start @ 1..) => self.split_at(start),
            None if self.text.trim_start().starts_with(OPEN) => self.split_at(self.text.len()),
            _ => SplitText { thought: "", answer: &self.text },
        }
    }

    fn split_at(&self, start: usize) -> SplitText<'_> {
        SplitText { thought: &self.text[..start], answer: self.text[start..].trim_start() }
    }
}

/// Some chat templates open the thought themselves, so that the reply has only the closing tag.
/// Returns where that tag ends, unless the answer only mentions it: in a sentence, in quotes, in
/// code or in JSON.
fn lone_closing_tag_end(text: &str) -> Option<usize> {
    let (before, _) = text.split_once(CLOSE)?;
    let is_in_code = before.matches('`').count() % 2 == 1;
    let is_mentioned = before.contains(OPEN)
        || before.ends_with([' ', '"', '\'', '('])
        || is_in_code
        || serde_json::from_str::<IgnoredAny>(text).is_ok();
    if is_mentioned { None } else { Some(before.len() + CLOSE.len()) }
}
