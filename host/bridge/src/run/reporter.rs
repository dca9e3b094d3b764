//! Passes a run's events to the app.

use std::mem;

use crate::{message::Json, request::Request};

pub(super) struct Reporter<'a> {
    request: &'a Request,
    streams: bool,
    unsent: Vec<Json>,
    /// The first event is always sent at once, so that the app knows the run's id if this process dies.
    has_sent: bool,
}

impl<'a> Reporter<'a> {
    pub(super) fn new(request: &'a Request, streams: bool) -> Self {
        Self { request, streams, unsent: Vec::new(), has_sent: false }
    }

    /// Makes one that only collects the events.
    pub(super) fn silent(request: &'a Request) -> Self {
        Self { has_sent: true, ..Self::new(request, false) }
    }

    /// Whether the app wants fragments of text, which are in no result.
    pub(super) fn wants_fragments(&self) -> bool {
        self.streams
    }

    pub(super) fn push(&mut self, event: Json) {
        self.unsent.push(event);
    }

    /// Sends what the app wants now, and waits until it has taken that. So a slow reader pauses its run.
    pub(super) async fn flush(&mut self) {
        if self.unsent.is_empty() || (self.has_sent && !self.streams) {
            return;
        }
        self.has_sent = true;
        let callback = self.request.call("events", mem::take(&mut self.unsent));
        self.request.cancel.run_until_cancelled(callback.result::<()>()).await;
    }

    /// Returns the events that are left for the response.
    pub(super) fn finish(self) -> Vec<Json> {
        self.unsent
    }
}
