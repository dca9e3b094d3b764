//! How a model reports on a call that is under way.

use std::time::Duration;

use crate::{
    Event, ModelError,
    journal::{Key, Record},
    run::{Recorder, millis},
};

/// Takes a [`Model`](crate::Model)'s news of one call, and passes it to whoever is watching.
pub struct Progress<'a> {
    recorder: &'a Recorder,
    key: &'a Key,
    caller: Option<&'a str>,
    /// Whether the reply is to be the caller's message, and so worth showing as it arrives.
    shown: bool,
    /// Text held back because it may be the start of a key.
    pending: String,
    attempt: u32,
}

impl<'a> Progress<'a> {
    pub(crate) fn new(
        recorder: &'a Recorder,
        key: &'a Key,
        caller: Option<&'a str>,
        shown: bool,
    ) -> Self {
        Self { recorder, key, caller, shown, pending: String::new(), attempt: 1 }
    }

    /// Whether anybody looks at what [`sending`](Self::sending) is given.
    pub fn is_inspected(&self) -> bool {
        self.recorder.audience.inspector.is_some()
    }

    /// The request is going out as exactly these bytes.
    pub fn sending(&self, body: &[u8]) {
        self.recorder.inspect(self.caller, body);
    }

    /// A fragment of the reply's text has arrived. This never waits for the run's reader.
    pub async fn text(&mut self, fragment: &str) {
        if self.shown {
            self.pending.push_str(fragment);
            let text = self.recorder.secrets().release(&mut self.pending);
            self.show(text);
        }
    }

    /// The attempt failed, and another follows after `delay`.
    pub async fn retrying(&mut self, error: &ModelError, delay: Duration) {
        self.pending.clear();
        let record = Record::Retried {
            source: self.caller.map(Into::into),
            attempt: self.attempt,
            delay_ms: millis(delay),
            reason: self.recorder.secrets().scrub(error.to_string()),
        };
        self.attempt += 1;
        self.recorder.note(self.key, record).await;
    }

    pub(crate) fn finish(mut self) {
        let rest = std::mem::take(&mut self.pending);
        self.show(rest);
    }

    fn show(&self, text: String) {
        if let Some(source) = self.caller
            && !text.is_empty()
        {
            let within = self.key.within();
            self.recorder.emit(Event::TextDelta { source: source.into(), text, within });
        }
    }
}
