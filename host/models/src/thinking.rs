//! Sets apart the `<think>` block with which some local models open a reply, so that peers and
//! stop words never see it.

use serde::de::IgnoredAny;

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

/// A reply's text as it arrives.
#[derive(Default)]
pub(crate) struct Thinking {
    text: String,
    /// Where the answer starts, once that is known.
    answer: Option<usize>,
    shown: usize,
}

impl Thinking {
    pub(crate) fn push(&mut self, fragment: &str) {
        let unsearched = self.text.floor_char_boundary(self.text.len().saturating_sub(CLOSE.len()));
        self.text += fragment;
        let opening = self.text.trim_start();
        self.answer = match self.answer {
            None if opening.starts_with(OPEN) => {
                self.text[unsearched..].find(CLOSE).map(|at| unsearched + at + CLOSE.len())
            }
            None if OPEN.starts_with(opening) => None,
            known => known.or(Some(0)),
        };
    }

    /// What has come of the answer since this was last called.
    pub(crate) fn fresh(&mut self) -> &str {
        let length = if self.answer.is_some() { self.split().1.len() } else { 0 };
        let shown = std::mem::replace(&mut self.shown, length);
        &self.split().1[shown..length]
    }

    /// The thought and the answer of the whole text. With `is_parsed`, the server has given its
    /// reasoning in a field of its own.
    pub(crate) fn finish(&self, is_parsed: bool) -> (&str, &str) {
        if !is_parsed
            && self.answer == Some(0)
            && let Some(end) = unopened_end(&self.text)
        {
            return (&self.text[..end], self.text[end..].trim_start());
        }
        self.split()
    }

    /// The thought and the answer so far.
    fn split(&self) -> (&str, &str) {
        match self.answer {
            Some(start @ 1..) => (&self.text[..start], self.text[start..].trim_start()),
            None if self.text.trim_start().starts_with(OPEN) => (&self.text, ""),
            _ => ("", &self.text),
        }
    }
}

/// Where a thought ends that the chat template has opened, so that the reply has only the closing
/// tag. An answer may also speak of that tag: in a sentence, in quotes, in code or in JSON.
fn unopened_end(text: &str) -> Option<usize> {
    let (before, _) = text.split_once(CLOSE)?;
    let is_in_code = before.matches('`').count() % 2 == 1;
    let is_mentioned = before.contains(OPEN)
        || before.ends_with([' ', '"', '\'', '('])
        || is_in_code
        || serde_json::from_str::<IgnoredAny>(text).is_ok();
    (!is_mentioned).then_some(before.len() + CLOSE.len())
}
