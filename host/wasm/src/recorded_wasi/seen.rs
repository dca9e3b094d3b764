//! What an agent or a selector saw between two of its steps. Journals store this, so its
//! serialized form must not change.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::exchange::Exchange;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Seen {
    /// The readings of both clocks, in nanoseconds, in the order in which they were taken.
    pub(super) clock: VecDeque<u64>,
    pub(super) http: Vec<Exchange>,
    /// Each clock's readings after it has become coarse, each with the number of times it was read.
    #[serde(default, skip_serializing_if = "are_empty")]
    pub(super) coarse: [VecDeque<(u64, u64)>; 2],
    /// The key from which the random numbers derive. It is stored as numbers and not as text, so
    /// that the redaction of secrets cannot change it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) random: Option<[u8; 32]>,
    /// How many earlier records this one continues. A record with 0 replaces those before it.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub(super) continues: u32,
}

fn are_empty(coarse: &[VecDeque<(u64, u64)>; 2]) -> bool {
    coarse.iter().all(VecDeque::is_empty)
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

impl Seen {
    /// Merges these records. Also returns the `continues` that the next record must have.
    pub(super) fn join<'a>(records: impl Iterator<Item = &'a Value>) -> (Self, u32) {
        let mut whole = Self::default();
        let mut count = 0;
        for part in records.filter_map(|record| Self::deserialize(record).ok()) {
            if part.continues == 0 {
                whole = Self::default();
            }
            count = part.continues.saturating_add(1);
            whole.clock.extend(part.clock);
            for exchange in part.http {
                whole.add_exchange(exchange);
            }
            for (all, more) in whole.coarse.iter_mut().zip(part.coarse) {
                all.extend(more);
            }
            whole.random = whole.random.or(part.random);
        }
        (whole, count)
    }

    /// Adds an exchange. The result of a pending request replaces that request's marker.
    pub(super) fn add_exchange(&mut self, exchange: Exchange) {
        match self.http.iter().rposition(|earlier| exchange.completes(earlier)) {
            Some(index) => self.http[index] = exchange,
            None => self.http.push(exchange),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.clock.is_empty()
            && self.http.is_empty()
            && are_empty(&self.coarse)
            && self.random.is_none()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_stored_form_does_not_change() -> serde_json::Result<()> {
        let response = json!({ "status": 200, "headers": [["a", "b"]], "body": "aGk=" });
        let stored = json!({
            "clock": [1, 2],
            "http": [
                { "request": "01", "outcome": { "Ok": response } },
                { "request": "02", "outcome": { "Err": { "denied": "no" } } },
                { "request": "03", "outcome": { "Err": { "failed": "cut" } }, "is_pending": true },
            ],
            "coarse": [[[3, 4]], []],
            "random": vec![7; 32],
            "continues": 1,
        });
        let seen = Seen::deserialize(&stored)?;
        assert!(seen.http[0].result().is_ok_and(|response| response.body() == b"hi"));
        assert_eq!(serde_json::to_value(seen)?, stored);
        Ok(())
    }
}
