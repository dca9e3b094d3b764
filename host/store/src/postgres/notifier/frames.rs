//! Splits messages into payloads that `NOTIFY` accepts, and joins them again.
//!
//! A frame has three parts, each starting a line: its topic, its number, and a piece of the message.
//! The number ends in `+` if more pieces follow. A payload with only a topic is from the trigger.

use std::mem;

use folkmoot_core::journal::Notice;

use super::Message;

/// A payload must have fewer than 8,000 bytes. This leaves room for the topic and the number.
const PIECE_LIMIT: usize = 7500;

/// Frames are numbered because PostgreSQL drops a payload that repeats another in its transaction.
pub(super) fn encode(messages: &[Message]) -> Vec<String> {
    let mut frames = Vec::new();
    for Message { topic, text } in messages {
        let mut rest = text.as_str();
        while rest.len() > PIECE_LIMIT {
            let (piece, later) = rest.split_at(rest.floor_char_boundary(PIECE_LIMIT));
            frames.push(format!("{topic}\n{}+\n{piece}", frames.len()));
            rest = later;
        }
        frames.push(format!("{topic}\n{}\n{rest}", frames.len()));
    }
    frames
}

#[derive(Default)]
pub(super) struct Decoder {
    unfinished: String,
}

impl Decoder {
    /// Returns the topic and the notice that this payload completes.
    pub(super) fn decode<'a>(&mut self, payload: &'a str) -> Option<(&'a str, Notice)> {
        let Some((topic, rest)) = payload.split_once('\n') else {
            return Some((payload, Notice::Changed));
        };
        let (number, piece) = rest.split_once('\n')?;
        self.unfinished += piece;
        if number.ends_with('+') {
            return None;
        }
        Some((topic, Notice::Message(mem::take(&mut self.unfinished).into())))
    }
}
