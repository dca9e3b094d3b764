//! Messages that the user sends while a run is going. They join the chat between two turns.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use super::Chat;
use crate::{
    journal::{Entry, Record, StoreError},
    types::Content,
};

pub(crate) type Inbox = Mutex<mpsc::Receiver<SentMessage>>;

#[derive(Debug)]
pub(crate) struct SentMessage {
    pub(crate) content: Content,
    /// This is dropped unused if the run ends first.
    pub(crate) joined: oneshot::Sender<()>,
}

impl Chat {
    /// Stores the messages that are waiting, and adds them to the chat.
    pub(super) async fn join_sent_messages(&mut self) -> Result<(), StoreError> {
        let recorder = Arc::clone(&self.scope.recorder);
        let Some(inbox) = &recorder.callbacks.inbox else { return Ok(()) };
        if self.scope.is_inner() || inbox.lock().is_empty() {
            return Ok(());
        }
        // An interrupted turn must go on with the chat that it began with.
        let key = self.state.turn_key();
        if !recorder.history.under(&key).all(is_user_message) {
            return Ok(());
        }
        loop {
            let Ok(SentMessage { content, joined }) = inbox.lock().try_recv() else {
                return Ok(());
            };
            self.join_message(content).await?;
            _ = joined.send(());
        }
    }

    /// Stores a message and adds it to the chat. Call this only between two turns.
    pub(crate) async fn join_message(&mut self, content: Content) -> Result<(), StoreError> {
        let recorder = &self.scope.recorder;
        let content = recorder.secrets.redact_content(content);
        let record = Record::UserMessage { turn: self.state.turns, content: content.clone() };
        recorder.append(&self.state.turn_key(), record).await?;
        self.state.add_user_message(content);
        Ok(())
    }

    /// In a replay, adds the messages that the recorded run got before its next turn.
    pub(super) async fn join_recorded_messages(&mut self) -> Result<(), StoreError> {
        let recorder = &self.scope.recorder;
        if !recorder.is_replay() {
            return Ok(());
        }
        self.state.apply_user_messages(recorder.history.records());
        let recorded = recorder.history.at(&self.state.turn_key());
        recorder.emit_if_replaying(recorded.filter(|entry| is_user_message(entry))).await
    }
}

fn is_user_message(entry: &Entry) -> bool {
    matches!(entry.record, Record::UserMessage { .. })
}
