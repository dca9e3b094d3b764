//! Takes the user's messages from a run's submitter to whichever worker has its turn.
//!
//! The submitter publishes one message again and again, until the journal has it. A worker stores it
//! after its turn. Each message is numbered, so that no second worker stores it again.

use std::{future::pending, sync::Arc};

use futures_util::{FutureExt as _, StreamExt as _, stream::BoxStream};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::mpsc;

use crate::{
    engine::SentMessage,
    journal::{History, Notice, Notifier, Record},
    types::{Content, secrets::Secrets},
};

#[derive(Serialize, Deserialize)]
struct RelayedMessage {
    /// How many of the user's messages the journal has before this one.
    number: usize,
    content: Content,
}

/// The submitter's end.
pub(super) struct RelaySender {
    notifier: Option<Arc<dyn Notifier>>,
    inbox: Option<mpsc::Receiver<SentMessage>>,
    /// The message that is on its way, with its number.
    current: Option<(usize, SentMessage)>,
}

impl RelaySender {
    /// With no notifier the inbox is dropped, which refuses every message at once.
    pub(super) fn new(
        notifier: Option<Arc<dyn Notifier>>,
        inbox: Option<mpsc::Receiver<SentMessage>>,
    ) -> Self {
        Self { inbox: inbox.filter(|_| notifier.is_some()), notifier, current: None }
    }

    /// Completes when it has taken another message from the inbox.
    pub(super) async fn take_next(&mut self, run: &History) {
        if self.current.is_none()
            && let Some(inbox) = &mut self.inbox
            && let Some(message) = inbox.recv().await
        {
            self.current = Some((message_count(run), message));
        } else {
            pending().await
        }
    }

    /// Confirms the current message if the journal has it, and otherwise publishes it again.
    pub(super) async fn update(&mut self, run: &History, secrets: &Secrets) {
        if let Some((_, message)) = self.current.take_if(|(number, _)| message_count(run) > *number)
        {
            _ = message.joined.send(());
        }
        if let (Some(notifier), Some((number, message))) = (&self.notifier, &self.current) {
            let content = secrets.redact_content(message.content.clone());
            let relayed = json!(RelayedMessage { number: *number, content }).to_string();
            // The next update tries again.
            _ = notifier.publish(&topic(run), &relayed).await;
        }
    }
}

/// A worker's end, for one lease.
pub(super) struct RelayReceiver {
    notices: BoxStream<'static, Notice>,
    next_number: usize,
}

impl RelayReceiver {
    pub(super) fn new(notifier: &dyn Notifier, run: &History) -> Self {
        Self { notices: notifier.subscribe(&topic(run)), next_number: message_count(run) }
    }

    /// Returns the message that has come since the last call, if one has.
    pub(super) fn received(&mut self) -> Option<Content> {
        while let Some(Some(notice)) = self.notices.next().now_or_never() {
            if let Notice::Message(text) = notice
                && let Ok(RelayedMessage { number, content }) = serde_json::from_str(&text)
                && number == self.next_number
            {
                return Some(content);
            }
        }
        None
    }
}

fn topic(run: &History) -> String {
    format!("messages-{}", run.header.run)
}

fn message_count(run: &History) -> usize {
    run.entries().iter().filter(|entry| matches!(entry.record, Record::UserMessage { .. })).count()
}
