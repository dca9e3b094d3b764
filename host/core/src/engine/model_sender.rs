//! Sends one request to a model: to its fallbacks if it is down, and again if its reply is empty.

use std::{borrow::Cow, sync::Arc, time::Duration};

use tracing::Instrument as _;

use super::{participant::Participant, progress::CallProgress, trace};
use crate::{
    journal::{AdjustmentRecord, Key},
    model::{
        Item, Model, ModelMessage, ModelProgress, ModelRequest, ProgressHost, estimate_tokens,
        with_fallbacks,
    },
    types::{Level, ModelError, ModelErrorKind, ModelReply, Usage, storable},
};

const EMPTY_REPLY: &str = "Your reply was empty. Write it now.";
const ONLY_THOUGHT: &str =
    "You reached the output limit before you had said anything. Think less, and answer now.";

pub(super) struct ModelSender<'a> {
    participant: &'a Participant,
    model: &'a dyn Model,
    key: &'a Key,
    progress: Arc<CallProgress>,
}

impl<'a> ModelSender<'a> {
    pub(super) fn new(
        participant: &'a Participant,
        model: &'a dyn Model,
        key: &'a Key,
        streams: bool,
    ) -> Self {
        let progress = Arc::new(CallProgress::new(participant, key, streams));
        Self { participant, model, key, progress }
    }

    /// Returns the name of the model that was asked last, which may be a fallback, and its result.
    pub(super) async fn send(
        &self,
        request: &ModelRequest,
    ) -> (&'a str, Result<ModelReply, ModelError>) {
        let mut model = self.model;
        let mut fallbacks = with_fallbacks(model).skip(1);
        loop {
            let error = match self.ask_twice_if_empty(model, request).await {
                Ok(mut reply) => {
                    *reply.usage.get_or_insert_default() += self.progress.finish();
                    return (model.name(), Ok(reply));
                }
                Err(error) => error,
            };
            let next = match fallbacks.next() {
                Some(next) if error.kind().is_outage() => next,
                _ => return (model.name(), Err(error)),
            };
            let detail =
                format!("{}; {} takes the place of {}", error.detail(), next.name(), model.name());
            self.progress.retrying(&ModelError::new(error.kind(), detail), Duration::ZERO).await;
            model = next;
        }
    }

    /// How the model that was asked last has changed the request to suit its server.
    pub(super) fn adjustments(&self) -> Option<Box<AdjustmentRecord>> {
        self.progress.adjustments()
    }

    async fn ask_twice_if_empty(
        &self,
        model: &dyn Model,
        request: &ModelRequest,
    ) -> Result<ModelReply, ModelError> {
        if model.profile().pdf == Some(false) && request.ordinal() == 0 && request.has_pdfs() {
            self.warn(&format!("{} reads no PDFs, and is only told of them", model.name())).await;
        }
        let first = self.attempt(model, request).await?;
        // A selector decides for itself whether to ask again.
        if !first.is_empty() || self.participant.member().is_none() {
            return Ok(first);
        }
        let follows_results = matches!(request.items.last(), Some(Item::Round(_)));
        // In an open discussion, an agent may just have nothing to add.
        if self.participant.scope.team.is_open_discussion() && !follows_results && !first.cut_off {
            self.warn(&format!("{} gave an empty reply", model.name())).await;
            return Ok(first);
        }
        self.progress.spend(first.usage.unwrap_or_default());
        let problem = if first.cut_off {
            "it reached the output limit before its answer began"
        } else {
            "it is empty"
        };
        self.progress
            .retrying(&ModelError::new(ModelErrorKind::Broken, problem), Duration::ZERO)
            .await;

        let reminder = if first.cut_off { ONLY_THOUGHT } else { EMPTY_REPLY };
        let mut second = self.attempt(model, &request.clone().with_user(reminder)).await?;
        if second.is_empty() {
            let hint =
                if second.cut_off { "; raise `max_output_tokens` to leave it room" } else { "" };
            self.warn(&format!("{} gave an empty reply twice{hint}", model.name())).await;
            // Without this, the note that the reply was cut off would be taken for the answer.
            second.cut_off = false;
        }
        Ok(second)
    }

    async fn attempt(
        &self,
        model: &dyn Model,
        request: &ModelRequest,
    ) -> Result<ModelReply, ModelError> {
        let mut request = Cow::Borrowed(request);
        if let Some(adjustments) = self.progress.begin_attempt(model, request.is_last) {
            request.to_mut().adjustments = Some(adjustments);
        }
        let span = trace::model(model.name(), &request, &self.participant.recorder().secrets);
        let mut progress = ModelProgress::new(Arc::<CallProgress>::downgrade(&self.progress));
        let mut result = model.complete(&request, &mut progress).instrument(span.clone()).await;
        if let Ok(reply) = &mut result {
            self.make_storable(reply);
            reply.usage = Some(self.progress.with_cost(usage_or_estimate(&request, reply)));
        }
        trace::replied(&span, &result);
        result
    }

    /// Redacts a reply's secrets, bounds its depth, and gives its calls their ids.
    fn make_storable(&self, reply: &mut ModelReply) {
        let recorder = self.participant.recorder();
        let secrets = &recorder.secrets;
        let clean = |value| secrets.redact_json(storable(value));
        reply.content = secrets.redact_content(reply.content.clone());
        reply.opaque = reply.opaque.take().map(clean);
        for (index, call) in reply.calls.iter_mut().enumerate() {
            call.id = self.key.child(index).id(recorder.run_id());
            call.name = secrets.redact(&call.name);
            call.arguments = clean(call.arguments.take());
            call.opaque = call.opaque.take().map(clean);
        }
    }

    async fn warn(&self, text: &str) {
        let participant = self.participant;
        participant.recorder().log(self.key, participant.member(), Level::Warn, text).await;
    }
}

/// Estimates the tokens if the provider reports none, so that budgets still hold.
fn usage_or_estimate(request: &ModelRequest, reply: &ModelReply) -> Usage {
    let mut usage = reply.usage.unwrap_or_default();
    if usage.input_tokens == 0 {
        usage.input_tokens = estimate_tokens(request.size());
        usage.estimated = true;
    }
    if usage.output_tokens == 0 {
        let reasoning = reply.opaque.as_ref().map_or(0, |opaque| opaque.to_string().len());
        usage.output_tokens = estimate_tokens(ModelMessage::from(reply).size() + reasoning).max(1);
        usage.estimated = true;
    }
    usage
}
