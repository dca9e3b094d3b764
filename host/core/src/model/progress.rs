//! How a model reports on a call that is under way.

use std::time::Duration;

use serde_json::Value;

use super::Adjusted;
use crate::{
    Event, Model, ModelError, Price, Usage,
    journal::{Key, Record, storable},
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
    /// The identity of the model that is being asked.
    model: String,
    price: Option<Price>,
    adjustments: Option<Value>,
    /// What has been paid for beside the reply itself.
    spent: Usage,
}

impl<'a> Progress<'a> {
    pub(crate) fn new(
        recorder: &'a Recorder,
        key: &'a Key,
        caller: Option<&'a str>,
        shown: bool,
    ) -> Self {
        Self {
            recorder,
            key,
            caller,
            shown,
            pending: String::new(),
            attempt: 1,
            model: String::new(),
            price: None,
            adjustments: None,
            spent: Usage::default(),
        }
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

    /// These tokens were paid for and are no part of the reply's usage, as with a reply that was
    /// thrown away. They are added to it.
    pub fn spend(&mut self, usage: Usage) {
        self.spent += self.priced(usage);
    }

    /// The request is changed in this way to suit the server. Once it is answered, the run's later
    /// requests to this model have it as their [`adjustments`](crate::ModelRequest::adjustments),
    /// after a resume too.
    pub fn adjust(&mut self, adjustments: Value) {
        self.adjustments = Some(storable(adjustments));
    }

    /// Starts an attempt of this model's, and gives the adjustments that it is to start from.
    pub(super) fn begin(&mut self, model: &dyn Model) -> Option<Value> {
        self.pending.clear();
        if self.model != model.identity() {
            self.model = model.identity().into();
            self.adjustments = self.recorder.adjustments(&self.model);
        }
        self.price = model.profile().price;
        self.adjustments.clone()
    }

    /// With its cost at the price of the model that is being asked.
    pub(super) fn priced(&self, usage: Usage) -> Usage {
        Usage { cost: self.price.map(|price| price.of(usage)).or(usage.cost), ..usage }
    }

    pub(super) fn spent(&self) -> Usage {
        self.spent
    }

    pub(super) fn adjusted(&self) -> Option<Box<Adjusted>> {
        let adjustments = self.adjustments.clone()?;
        Some(Box::new(Adjusted { model: self.model.clone(), adjustments }))
    }

    pub(super) fn finish(&mut self) {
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
