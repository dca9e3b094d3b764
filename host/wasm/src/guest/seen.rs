//! What an agent or a selector saw between two of its steps. Journals hold this.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::exchange::Exchange;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Seen {
    /// In nanoseconds, from both clocks, in the order read.
    pub(super) clock: VecDeque<u64>,
    pub(super) http: Vec<Exchange>,
    /// Each clock's readings once it moves in steps, each with how often it was given.
    #[serde(default, skip_serializing_if = "has_none")]
    pub(super) coarse: [VecDeque<(u64, u64)>; 2],
    /// What the system gave as the key of its random numbers. As numbers, which no masking changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) random: Option<[u8; 32]>,
    /// How many records this one continues. One that continues none replaces those before it.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub(super) continues: u32,
}

fn has_none(coarse: &[VecDeque<(u64, u64)>; 2]) -> bool {
    coarse.iter().all(VecDeque::is_empty)
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

impl Seen {
    /// All that these records hold, and how many the next one will continue.
    pub(super) fn join<'a>(records: impl Iterator<Item = &'a Value>) -> (Self, u32) {
        let mut whole = Self::default();
        let mut count = 0;
        for part in records.filter_map(|record| Self::deserialize(record).ok()) {
            if part.continues == 0 {
                whole = Self::default();
            }
            count = part.continues.saturating_add(1);
            whole.clock.extend(part.clock);
            part.http.into_iter().for_each(|exchange| whole.add_exchange(exchange));
            whole.coarse.iter_mut().zip(part.coarse).for_each(|(all, more)| all.extend(more));
            whole.random = whole.random.or(part.random);
        }
        (whole, count)
    }

    /// An answer takes the place of the note that its request was being sent.
    pub(super) fn add_exchange(&mut self, exchange: Exchange) {
        match self.http.iter().rposition(|earlier| exchange.answers(earlier)) {
            Some(place) => self.http[place] = exchange,
            None => self.http.push(exchange),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.clock.is_empty()
            && self.http.is_empty()
            && has_none(&self.coarse)
            && self.random.is_none()
    }
}
