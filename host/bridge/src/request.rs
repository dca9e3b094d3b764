//! A request that the app has open, and how a run's callbacks find theirs.

use std::{collections::HashMap, ptr, sync::Arc};

use folkmoot_host::{Content, Message, Run, run::RunHandle};
use parking_lot::Mutex;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use crate::{
    app::{App, Callback},
    failure::Failure,
};

pub(crate) struct Request {
    id: u64,
    app: App,
    /// The app no longer wants the result.
    pub(crate) cancel: CancellationToken,
    /// The app wants the run to end after its current turn.
    pub(crate) stop: CancellationToken,
    /// The chat as the app has it, so that each message is sent only once.
    sent: Mutex<Vec<Message>>,
}

/// A callback's parameters, with the change that brings the app's copy of the chat up to date.
#[derive(Serialize)]
struct WithChat<'a, T> {
    #[serde(flatten)]
    params: T,
    /// How many of the messages that the app has are still right.
    kept_messages: usize,
    new_messages: Vec<SentMessage<'a>>,
}

#[derive(Serialize)]
pub(crate) struct SentMessage<'a> {
    source: &'a str,
    content: &'a Content,
    turn: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    handoff: Option<&'a str>,
}

impl<'a> From<&'a Message> for SentMessage<'a> {
    fn from(message: &'a Message) -> Self {
        Self {
            source: message.source(),
            content: message.content(),
            turn: message.turn(),
            handoff: message.handoff(),
        }
    }
}

impl Request {
    pub(crate) fn new(id: u64, app: App) -> Self {
        Self {
            id,
            app,
            cancel: CancellationToken::new(),
            stop: CancellationToken::new(),
            sent: Mutex::default(),
        }
    }

    pub(crate) fn call(&self, method: &str, params: impl Serialize) -> Callback {
        self.app.call(self.id, method, params)
    }

    /// Starts a callback whose function can read this chat.
    pub(crate) fn call_with_chat(
        &self,
        method: &str,
        params: impl Serialize,
        chat: &[Message],
    ) -> Callback {
        // The lock is held until the line is queued, since the app applies the changes in order.
        let mut sent = self.sent.lock();
        let kept_messages =
            sent.iter().zip(chat).take_while(|(old, new)| is_same(old, new)).count();
        let new = &chat[kept_messages..];
        sent.truncate(kept_messages);
        sent.extend_from_slice(new);
        let new_messages = new.iter().map(SentMessage::from).collect();
        self.call(method, WithChat { params, kept_messages, new_messages })
    }

    /// Does some work, unless the app cancels the request first.
    pub(crate) async fn unless_cancelled<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        self.cancel.run_until_cancelled(work).await.unwrap_or_else(|| Err(Failure::cancelled()))
    }
}

/// Clones of a message share its text, so no text needs to be read.
fn is_same(one: &Message, other: &Message) -> bool {
    ptr::eq(one.content().text(), other.content().text())
        && one.turn() == other.turn()
        && one.source() == other.source()
}

/// The runs that are going, by their ids. It is cheap to clone.
#[derive(Clone, Default)]
pub(crate) struct ActiveRuns(Arc<Mutex<HashMap<String, ActiveRun>>>);

struct ActiveRun {
    request: Arc<Request>,
    handle: RunHandle,
}

/// Keeps a run among the [`ActiveRuns`] until it is dropped.
pub(crate) struct Registration {
    runs: ActiveRuns,
    id: String,
}

impl ActiveRuns {
    pub(crate) fn request_of(&self, run: &str) -> Option<Arc<Request>> {
        self.0.lock().get(run).map(|run| Arc::clone(&run.request))
    }

    pub(crate) fn handle_of(&self, run: &str) -> Option<RunHandle> {
        self.0.lock().get(run).map(|run| run.handle.clone())
    }

    /// Starts a run for a request. `resumed` is the id of the run if it has one already.
    pub(crate) fn start(
        &self,
        request: &Arc<Request>,
        resumed: Option<&str>,
        start: impl FnOnce() -> Result<Run, Failure>,
    ) -> Result<(Run, Registration), Failure> {
        // The lock is held from before the start, so that even the run's first callback finds it.
        let mut runs = self.0.lock();
        if let Some(id) = resumed
            && runs.contains_key(id)
        {
            return Err(Failure::usage(format!("the run {id} is still going; wait for it to end")));
        }
        let run = start()?;
        let id = run.id().to_owned();
        runs.insert(id.clone(), ActiveRun { request: Arc::clone(request), handle: run.handle() });
        Ok((run, Registration { runs: self.clone(), id }))
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.runs.0.lock().remove(&self.id);
    }
}
