//! The calls that are under way in a session, and which of them a server's question belongs to.
//!
//! Before 2026-07-28, a server asks with a request of its own. On streamable HTTP that comes in the
//! response to a call. On stdio and HTTP+SSE nothing links the two, so the question is put to a
//! person only if every call that may have caused it is of one run.

use std::time::Duration;

use parking_lot::Mutex;
use rmcp::model::{ElicitResult, RequestId};
use serde_json::Value;
use tokio::{
    sync::{mpsc, oneshot},
    time::Instant,
};
use tokio_util::sync::CancellationToken;

/// How many questions may wait for one call.
const MAX_QUEUED: usize = 16;

pub(super) struct Calls {
    state: Mutex<State>,
    /// How long the server may go on working on a call that was given up.
    timeout: Duration,
}

#[derive(Default)]
struct State {
    /// Oldest first.
    calls: Vec<Call>,
    /// The run of each call that was given up, and when that was.
    abandoned: Vec<(Option<String>, Instant)>,
    next_number: u64,
}

struct Call {
    number: u64,
    run: Option<String>,
    /// This is `None` until the request has been sent.
    request: Option<RequestId>,
    interruptions: mpsc::Sender<Interruption>,
}

/// What a server's question means for one call.
pub(super) enum Interruption {
    /// The call is to put the question to its run's person.
    Ask {
        params: Value,
        reply: oneshot::Sender<ElicitResult>,
        /// Whether the question is known to be this call's, and not another's of the same run.
        is_own: bool,
        over: CancellationToken,
    },
    /// The question may be this call's, so its time does not run until the question is over.
    Pause { over: CancellationToken },
    /// The question was declined, since it may be another run's.
    Ambiguous,
}

/// A call's place among the [`Calls`], which it leaves when this is dropped.
pub(super) struct Registration<'a> {
    calls: &'a Calls,
    number: u64,
    pub(super) interruptions: mpsc::Receiver<Interruption>,
    pub(super) is_answered: bool,
}

impl Calls {
    pub(super) fn new(timeout: Duration) -> Self {
        Self { state: Mutex::default(), timeout }
    }

    pub(super) fn register(&self, run: Option<&str>) -> Registration<'_> {
        let (sender, interruptions) = mpsc::channel(MAX_QUEUED);
        let mut state = self.state.lock();
        let number = state.next_number;
        state.next_number += 1;
        let run = run.map(Into::into);
        state.calls.push(Call { number, run, request: None, interruptions: sender });
        Registration { calls: self, number, interruptions, is_answered: false }
    }

    /// Returns the person's answer, or `None` if nobody can be asked. `origin` is the request in
    /// whose response the question came.
    pub(super) async fn ask(
        &self,
        params: Value,
        origin: Option<RequestId>,
        withdrawn: &CancellationToken,
    ) -> Option<ElicitResult> {
        let over = withdrawn.child_token();
        let _ends_pauses = over.clone().drop_guard();
        self.interrupt(params, origin.as_ref(), &over)?.await.ok()
    }

    fn interrupt(
        &self,
        params: Value,
        origin: Option<&RequestId>,
        over: &CancellationToken,
    ) -> Option<oneshot::Receiver<ElicitResult>> {
        let state = self.state.lock();
        let known =
            state.calls.iter().find(|call| origin.is_some() && call.request.as_ref() == origin);
        let candidates: Vec<_> = match known {
            Some(call) => vec![call],
            None if origin.is_none() => state.calls.iter().collect(),
            // The call is over, unless it is so new that its id is not recorded yet.
            None => state.calls.iter().filter(|call| call.request.is_none()).collect(),
        };
        let (asker, others) = candidates.split_first()?;

        let mut abandoned = state.abandoned.iter().filter(|(_, at)| at.elapsed() < self.timeout);
        let may_be_another_runs = others.iter().any(|call| call.run != asker.run)
            || (known.is_none() && abandoned.any(|(run, _)| *run != asker.run));
        if may_be_another_runs {
            for call in &candidates {
                _ = call.interruptions.try_send(Interruption::Ambiguous);
            }
            return None;
        }

        for call in others {
            _ = call.interruptions.try_send(Interruption::Pause { over: over.clone() });
        }
        let (reply, answer) = oneshot::channel();
        let ask =
            Interruption::Ask { params, reply, is_own: others.is_empty(), over: over.clone() };
        asker.interruptions.try_send(ask).ok()?;
        Some(answer)
    }
}

impl Registration<'_> {
    pub(super) fn set_request(&self, id: RequestId) {
        let mut state = self.calls.state.lock();
        if let Some(call) = state.calls.iter_mut().find(|call| call.number == self.number) {
            call.request = Some(id);
        }
    }
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        let mut state = self.calls.state.lock();
        let Some(index) = state.calls.iter().position(|call| call.number == self.number) else {
            return;
        };
        let call = state.calls.remove(index);
        state.abandoned.retain(|(_, at)| at.elapsed() < self.calls.timeout);
        if !self.is_answered {
            state.abandoned.push((call.run, Instant::now()));
        }
    }
}
