//! Turns a model's reports on a call under way into events and records.

use std::{mem, sync::Arc, time::Duration};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;

use super::{Recorder, millis, participant::Participant};
use crate::{
    journal::{AdjustmentRecord, Key, Record},
    model::{Model, ProgressHost},
    types::{Event, ModelError, Price, Requester, Usage, storable},
};

/// The engine's side of a [`ModelProgress`](crate::model::ModelProgress) during one model call.
pub(super) struct CallProgress {
    recorder: Arc<Recorder>,
    key: Key,
    requester: Requester,
    /// Whether the reply's text is emitted as it arrives.
    streams: bool,
    attempts: Mutex<Attempts>,
}

#[derive(Default)]
struct Attempts {
    failed: u32,
    /// The identity of the model that is being asked.
    model: String,
    price: Option<Price>,
    adjustments: Option<Value>,
    /// Text that is held back because it may be the start of a secret.
    pending: String,
    stream: Stream,
    /// Tokens that were paid for besides the reply's own, such as those of discarded replies.
    spent: Usage,
}

/// What has been emitted of one attempt's reply.
#[derive(Default)]
struct Stream {
    bytes: usize,
    /// For a run's last reply, how many letters a line needs to say more than a stop word. A message
    /// of stop words alone is not the answer.
    letters_needed: Option<usize>,
    letters_in_line: usize,
    is_answer: bool,
}

impl Stream {
    fn restart(&mut self) {
        *self = Self { letters_needed: self.letters_needed, ..Self::default() };
    }

    fn add(&mut self, text: &str) {
        self.bytes += text.len();
        let Some(needed) = self.letters_needed else { return };
        for letter in text.chars() {
            if letter == '\n' {
                self.letters_in_line = 0;
            }
            self.letters_in_line += usize::from(letter.is_alphanumeric());
            self.is_answer |= self.letters_in_line >= needed;
        }
    }
}

impl CallProgress {
    pub(super) fn new(participant: &Participant, key: &Key, streams: bool) -> Self {
        Self {
            recorder: Arc::clone(&participant.scope.recorder),
            key: key.clone(),
            requester: participant.requester.clone(),
            streams,
            attempts: Mutex::default(),
        }
    }

    /// Returns the adjustments that this model is to start from.
    pub(super) fn begin_attempt(&self, model: &dyn Model, is_last: bool) -> Option<Value> {
        let mut attempts = self.attempts.lock();
        let letters_needed = is_last.then(|| self.most_letters_in_stop_word() + 1);
        attempts.stream = Stream { letters_needed, ..Stream::default() };
        attempts.pending.clear();
        if attempts.model != model.identity() {
            attempts.model = model.identity().into();
            attempts.adjustments = self.recorder.adjustments(model.identity());
        }
        attempts.price = model.profile().price;
        attempts.adjustments.clone()
    }

    /// Adds the cost, at the price of the model that is being asked.
    pub(super) fn with_cost(&self, usage: Usage) -> Usage {
        match self.attempts.lock().price {
            Some(price) => Usage { cost: Some(price.cost_of(usage)), ..usage },
            None => usage,
        }
    }

    pub(super) fn adjustments(&self) -> Option<Box<AdjustmentRecord>> {
        let attempts = self.attempts.lock();
        let adjustments = attempts.adjustments.clone()?;
        Some(Box::new(AdjustmentRecord { model: attempts.model.clone(), adjustments }))
    }

    /// Emits the text that was held back, and returns what was paid for besides the reply.
    pub(super) fn finish(&self) -> Usage {
        let mut attempts = self.attempts.lock();
        let text = mem::take(&mut attempts.pending);
        self.emit(&mut attempts.stream, text);
        attempts.spent
    }

    fn most_letters_in_stop_word(&self) -> usize {
        let letters =
            |word: &String| word.chars().filter(|letter| letter.is_alphanumeric()).count();
        self.recorder.team.0.fingerprint.stop_words.iter().map(letters).max().unwrap_or(0)
    }

    fn emit(&self, stream: &mut Stream, text: String) {
        if let Some(member) = self.requester.member()
            && !text.is_empty()
        {
            let offset = stream.bytes;
            stream.add(&text);
            let is_answer = stream.is_answer;
            let within = self.key.within();
            self.recorder.emit(Event::TextDelta {
                source: member.into(),
                text,
                offset,
                is_answer,
                within,
            });
        }
    }
}

#[async_trait]
impl ProgressHost for CallProgress {
    fn run_id(&self) -> &str {
        self.recorder.run_id()
    }

    fn is_inspected(&self) -> bool {
        self.recorder.callbacks.inspector.is_some()
    }

    fn sending(&self, body: &[u8]) {
        self.recorder.inspect(self.requester.member(), body);
    }

    fn text(&self, fragment: &str) {
        if self.streams {
            let mut attempts = self.attempts.lock();
            attempts.pending.push_str(fragment);
            let text = self.recorder.secrets.take_safe_prefix(&mut attempts.pending);
            self.emit(&mut attempts.stream, text);
        }
    }

    async fn retrying(&self, error: &ModelError, delay: Duration) {
        let attempt = {
            let mut attempts = self.attempts.lock();
            attempts.pending.clear();
            attempts.stream.restart();
            attempts.failed += 1;
            attempts.failed
        };
        let record = Record::Retried {
            source: self.requester.member().map(Into::into),
            attempt,
            delay_ms: millis(delay),
            reason: self.recorder.secrets.redact(error.to_string()),
        };
        self.recorder.append_note(&self.key, record).await;
    }

    fn spend(&self, usage: Usage) {
        let usage = self.with_cost(usage);
        self.attempts.lock().spent += usage;
    }

    fn adjust(&self, adjustments: Value) {
        self.attempts.lock().adjustments = Some(storable(adjustments));
    }
}
