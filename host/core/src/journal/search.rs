//! The words by which a run is found.

use std::collections::BTreeSet;

use super::{MessageBody, Record};
use crate::types::words;

/// The different words of a text, in lower case. A store uses these for
/// [`RunQuery::text`](super::RunQuery::text), so that every store finds the same runs.
///
/// ```
/// # use folkmoot_core::journal::Words;
/// let said = Words::of("Book the CAFÉ in Oslo.");
/// assert!(said.matches(&Words::of("oslo, café")));
/// assert!(!said.matches(&Words::of("Os")));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Words(BTreeSet<String>);

impl Words {
    /// Only so many letters of a word count, so that encoded data does not fill an index.
    const LONGEST: usize = 40;

    /// Splits a text into words.
    pub fn of(text: &str) -> Self {
        let mut words = Self::default();
        words.add_text(text);
        words
    }

    /// Adds the words of a task, a model's reply or a message. Other records have none.
    pub fn add(&mut self, record: &Record) {
        match record {
            Record::Task { content } | Record::UserMessage { content, .. } => {
                self.add_text(content.text());
            }
            Record::Replied(replied) => self.add_text(replied.reply.content.text()),
            Record::Committed(turn) => {
                for message in &turn.messages {
                    if let MessageBody::Content(content) = &message.body {
                        self.add_text(content.text());
                    }
                }
            }
            _ => {}
        }
    }

    /// Whether every word of the query is among these. A query with no words matches nothing.
    pub fn matches(&self, query: &Self) -> bool {
        !query.is_empty() && self.0.is_superset(&query.0)
    }

    /// Whether there are no words.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The words, which have only letters and digits.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    fn add_text(&mut self, text: &str) {
        let text = text.to_lowercase();
        for token in text.split(|letter: char| !letter.is_alphanumeric()) {
            // Only scripts outside ASCII have several words in a row with nothing between them.
            if token.is_ascii() {
                self.add_word(token);
            } else {
                words::split(token).iter().for_each(|word| self.add_word(word));
            }
        }
    }

    fn add_word(&mut self, word: &str) {
        let end = word.char_indices().nth(Self::LONGEST).map_or(word.len(), |(end, _)| end);
        let word = &word[..end];
        if !word.is_empty() && !self.0.contains(word) {
            self.0.insert(word.into());
        }
    }
}
