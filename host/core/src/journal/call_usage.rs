//! What each of a run's own model calls used.

use std::time::SystemTime;

use super::{Header, SessionHistory};
use crate::types::Usage;

/// One model call of a stored run, as [`Store::usage`](super::Store::usage) returns it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CallUsage {
    /// The run's id.
    pub run: String,
    /// When the reply was stored.
    pub at: SystemTime,
    /// The model that replied.
    pub model: String,
    /// The call's tokens and cost.
    pub usage: Usage,
}

impl CallUsage {
    /// A call with these fields, for a [`Store`](super::Store) to return.
    pub fn new(run: String, at: SystemTime, model: String, usage: Usage) -> Self {
        Self { run, at, model, usage }
    }
}

impl Header {
    /// How many of the run's first entries are copies from another run. This is 0 unless it is a fork.
    pub fn kept_entries(&self) -> usize {
        self.forked.as_ref().map_or(0, |origin| origin.kept_entries)
    }
}

impl SessionHistory {
    /// What the run's own model calls used. A fork's kept turns are not counted.
    pub fn own_usage(&self) -> Usage {
        let own_entries = self.run.entries().iter().skip(self.header().kept_entries());
        let mut usage = Usage::default();
        for paid in own_entries.filter_map(|entry| entry.record.paid_reply()) {
            usage += paid.reply.usage.unwrap_or_default();
        }
        usage
    }
}
