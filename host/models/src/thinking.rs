//! Sets apart the `<think>` block with which some local models open a reply, so that peers and
//! stop words never see it.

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

    /// The thought and the answer.
    pub(crate) fn split(&self) -> (&str, &str) {
        match self.answer {
            Some(start @ 1..) => (&self.text[..start], self.text[start..].trim_start()),
            None if self.text.trim_start().starts_with(OPEN) => (&self.text, ""),
            _ => ("", &self.text),
        }
    }
}
