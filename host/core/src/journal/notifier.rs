//! How the processes that share a store learn of each other's work without polling.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::stream::BoxStream;
use serde::{Deserialize, Serialize};

use super::{Entry, Record, ReplyRecord, SessionHistory, StoreError};
use crate::types::Event;

/// Passes messages between the processes that share a store. A message is not stored, and may be lost.
#[async_trait]
pub trait Notifier: Send + Sync {
    /// Receives what any process publishes under a topic from now on. The stream never ends.
    fn subscribe(&self, topic: &str) -> BoxStream<'static, Notice>;

    /// Sends a message of any length to a topic's subscribers. Neither may hold a NUL, and a topic
    /// is one short line.
    async fn publish(&self, topic: &str, message: &str) -> Result<(), StoreError>;

    /// Subscribes to the run with this whole id. Each later write to it gives [`Notice::Changed`].
    async fn follow(&self, run: &str) -> Result<BoxStream<'static, Notice>, StoreError>;

    /// Sends a message to a run's followers soon, if it has any. This never waits.
    fn offer(&self, run: &str, message: String);
}

/// What a subscriber of a [`Notifier`] receives.
#[derive(Clone, Debug)]
pub enum Notice {
    /// The run has changed in the store, or some notices may have been lost.
    Changed,
    /// A message that was published. For a run, it holds a fragment of streamed text.
    Message(Arc<str>),
}

/// A `text_delta` event on its way to another process.
#[derive(Serialize, Deserialize)]
pub(crate) struct Fragment {
    /// How many entries the journal had when the text arrived.
    pub(crate) after: usize,
    pub(crate) event: Event,
}

impl SessionHistory {
    /// Returns the `text_delta` in a message to the run's followers, unless this history already has
    /// the end of that reply. Fragments travel apart from records, so they can come late.
    pub fn text_delta(&self, message: &str) -> Option<Event> {
        let Fragment { after, event } = serde_json::from_str(message).ok()?;
        let Event::TextDelta { source: speaker, within, .. } = &event else { return None };
        let ends_the_reply = |entry: &Entry| match &entry.record {
            Record::Replied(ReplyRecord { source, .. }) | Record::Retried { source, .. } => {
                source.as_ref() == Some(speaker) && entry.key.within() == *within
            }
            Record::Finished { .. } | Record::Resumed { .. } => true,
            _ => false,
        };
        let is_late = self.run.entries().iter().skip(after).any(ends_the_reply);
        (!is_late).then_some(event)
    }
}
