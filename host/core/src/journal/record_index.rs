//! Finds records by their keys.

use std::collections::BTreeMap;

use super::{Completion, Entry, Key, Record, ReplyRecord, StoreError, TurnRecord};
use crate::types::{Content, ToolOutput};

/// Entries in the order written, indexed by key.
#[derive(Clone, Debug, Default)]
pub(crate) struct RecordIndex {
    entries: Vec<Entry>,
    positions: BTreeMap<Key, Vec<usize>>,
}

impl RecordIndex {
    pub(crate) fn push(&mut self, entry: Entry) {
        self.positions.entry(entry.key.clone()).or_default().push(self.entries.len());
        self.entries.push(entry);
    }

    pub(crate) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The entries at a key, in the order written.
    pub(crate) fn at(&self, key: &Key) -> impl DoubleEndedIterator<Item = &Entry> + use<'_> {
        self.positions.get(key).into_iter().flatten().map(|position| &self.entries[*position])
    }

    /// The entries at a key or below it, in the order written.
    pub(crate) fn under(&self, key: &Key) -> impl Iterator<Item = &Entry> + use<'_> {
        let mut positions: Vec<usize> = Vec::new();
        for (other, at_other) in self.positions.range(key..) {
            if !other.as_str().starts_with(key.as_str()) {
                break;
            }
            if other.is_under(key) {
                positions.extend(at_other);
            }
        }
        positions.sort_unstable();
        positions.into_iter().map(|position| &self.entries[position])
    }
}

/// Looks up the records that a committed turn refers to. Of two at one key, the later one counts.
#[derive(Clone, Copy)]
pub(crate) struct Records<'a> {
    pub(super) run: &'a str,
    /// What was read from the store.
    pub(super) stored: &'a RecordIndex,
    /// What a live run has appended since its last turn.
    pub(super) open_turn: Option<&'a RecordIndex>,
}

impl<'a> Records<'a> {
    pub(crate) fn with_open_turn(self, open_turn: &'a RecordIndex) -> Self {
        Self { open_turn: Some(open_turn), ..self }
    }

    pub(crate) fn turn(self, key: &Key) -> Option<&'a TurnRecord> {
        self.newest_first(key).find_map(|record| match record {
            Record::Committed(turn) => Some(turn),
            _ => None,
        })
    }

    pub(crate) fn completion(self, key: &Key) -> Option<&'a Completion> {
        self.newest_first(key).find_map(|record| match record {
            Record::Completed(completion) => Some(completion),
            _ => None,
        })
    }

    /// The messages that the user has sent before the turn at this key, in order.
    pub(crate) fn user_messages(self, key: &Key) -> impl Iterator<Item = &'a Content> + use<'a> {
        self.stored.at(key).filter_map(|entry| match &entry.record {
            Record::UserMessage { content, .. } => Some(content),
            _ => None,
        })
    }

    pub(crate) fn reply(self, key: &Key) -> Result<&'a ReplyRecord, StoreError> {
        let found = self.newest_first(key).find_map(|record| match record {
            Record::Replied(replied) => Some(replied),
            _ => None,
        });
        found.ok_or_else(|| self.missing(key))
    }

    pub(crate) fn tool_output(self, key: &Key) -> Result<&'a ToolOutput, StoreError> {
        let found = self.newest_first(key).find_map(|record| match record {
            Record::ToolFinished { output, .. } => Some(output),
            _ => None,
        });
        found.ok_or_else(|| self.missing(key))
    }

    /// The error for a record that another refers to, and that is not there.
    pub(crate) fn missing(self, key: &Key) -> StoreError {
        StoreError::damaged(self.run, format!("the record at {} is missing", key.as_str()))
    }

    fn newest_first(self, key: &Key) -> impl Iterator<Item = &'a Record> + use<'a> {
        let appended = self.open_turn.map(|open_turn| open_turn.at(key));
        let all = self.stored.at(key).chain(appended.into_iter().flatten());
        all.rev().map(|entry| &entry.record)
    }
}
