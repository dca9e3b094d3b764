//! The step that asks a model. Every request of a run goes through here.
//!
//! Its record holds the reply and a hash of the request. The request itself is not stored.

mod window;

use std::iter;

use futures_util::FutureExt as _;
use tokio::time::Instant;

use super::{
    Recorder,
    hooks::{self, HookOutcome},
    millis,
    model_sender::ModelSender,
    participant::Participant,
    step::{Recorded, Step},
};
use crate::{
    journal::{History, Key, Record, RejectedRequest, ReplyRecord},
    model::{
        ContextWindow, Model, ModelRequest, RequestPart, View, differing_parts, estimate_tokens,
        with_fallbacks,
    },
    role::TurnError,
    types::{Content, Level, ModelError, ModelErrorKind, ModelReply, Point, Usage},
};

/// A model's reply, and its place in the run.
pub(super) struct KeyedReply {
    pub(super) key: Key,
    pub(super) reply: ModelReply,
    /// Whether it comes from the journal rather than from the model.
    pub(super) is_recorded: bool,
}

/// Narrows a request to what `view` lets through, and asks the model.
///
/// With `streams`, the reply's text is emitted as it arrives.
pub(super) async fn complete(
    participant: &Participant,
    model: &dyn Model,
    request: &ModelRequest,
    view: &View,
    streams: bool,
) -> Result<KeyedReply, TurnError> {
    let mut window = window::open(participant, model, request, view);
    if view.summarizes() {
        window::add_summary(participant, model, &mut window).boxed().await?;
    }
    take_step(participant, model, window, streams).await
}

async fn take_step(
    participant: &Participant,
    model: &dyn Model,
    mut window: ContextWindow<'_>,
    streams: bool,
) -> Result<KeyedReply, TurnError> {
    let recorder = participant.recorder();
    let key = participant.next_step();
    window.request.ordinal = recorder.replies_to(&participant.requester);
    let call = ModelCall { participant, model, window, streams };
    call.show_if_inspected(&key);

    let result = match recorder.step(&key, call).await? {
        CallOutcome::NotSent(reason) => Err(TurnError::Failed(reason)),
        CallOutcome::Replied { record, is_recorded } => {
            participant.scope.count_usage(record.reply.usage.unwrap_or_default());
            if let Some(tokens) = record.shrunk_to {
                window::remember_limit(participant, model, tokens);
            }
            match record.blocked {
                Some(reason) => Err(TurnError::Failed(reason)),
                None => Ok(KeyedReply { key, reply: record.reply, is_recorded }),
            }
        }
    };
    recorder.fail_if_ended()?;
    result
}

struct ModelCall<'a> {
    participant: &'a Participant,
    model: &'a dyn Model,
    window: ContextWindow<'a>,
    streams: bool,
}

enum CallOutcome {
    Replied {
        record: Box<ReplyRecord>,
        is_recorded: bool,
    },
    /// A hook blocked the request, for this reason.
    NotSent(String),
}

impl Step for ModelCall<'_> {
    type Output = CallOutcome;

    fn describe(&self) -> String {
        format!("{} asks its model", self.participant.requester)
    }

    fn find(&self, history: &History, key: &Key) -> Recorded<CallOutcome> {
        if let Some(record) = history.reply(key) {
            if let Some(how) = self.difference_from(record) {
                return Recorded::Different(how);
            }
            let record = Box::new(record.clone());
            return Recorded::Done(CallOutcome::Replied { record, is_recorded: true });
        }
        // Only a replay takes a hook's block from the record. A resumed run asks the hooks again.
        if self.participant.recorder().is_replay()
            && let HookOutcome::Blocked(reason) =
                hooks::recorded_outcome(history, key, Point::BeforeModel)
        {
            return Recorded::Done(CallOutcome::NotSent(reason));
        }
        if history.at(key).next().is_some() { Recorded::Unfinished } else { Recorded::Missing }
    }

    async fn execute(
        mut self,
        recorder: &Recorder,
        key: &Key,
    ) -> Result<(CallOutcome, Vec<Record>), TurnError> {
        let participant = self.participant;
        let hooks = participant.hooks(key);
        let sender = ModelSender::new(participant, self.model, key, self.may_stream());
        let started = Instant::now();
        let mut request = self.window.narrowed();
        let hash = request.hash();
        let mut shrunk_to = None;

        // The loop repeats only if the provider finds the request too long.
        let (model, mut reply) = loop {
            let sent = match hooks.run(Point::BeforeModel, || request.texts()).await? {
                HookOutcome::Unchanged => sender.send(&request).await,
                HookOutcome::Rewritten(texts) => sender.send(&request.with_texts(texts)).await,
                HookOutcome::Answered(content) => break (ReplyRecord::HOOK, free_reply(content)),
                HookOutcome::Blocked(reason) => return Ok((CallOutcome::NotSent(reason), vec![])),
            };
            let (model, mut error) = match sent {
                (model, Ok(reply)) => break (model, reply),
                (model, Err(error)) => (model.into(), error),
            };
            if error.kind() == ModelErrorKind::ContextOverflow
                && let Some(smaller) = self.window.shrink(&request)
            {
                request = smaller;
                shrunk_to = self.window.token_limit;
                self.warn_of_shrinking(key, &request).await;
                continue;
            }
            if error.kind().is_rejection() {
                let adjusted = sender.adjustments();
                let rejected = RejectedRequest { request: hash, shrunk_to, adjusted };
                recorder.append_note(key, Record::Rejected(rejected)).await;
                let detail = format!("{} (step {})", error.detail(), key.as_str());
                error = ModelError::new(error.kind(), detail);
            }
            return Err(TurnError::Model { model, error });
        };

        let outcome = hooks.run(Point::AfterModel, || texts_of(&reply)).await?;
        let blocked = apply_hook_outcome(outcome, &mut reply);
        let record = ReplyRecord {
            source: participant.member().map(Into::into),
            selector: participant.requester.selector().map(Into::into),
            model: model.into(),
            request: hash,
            reply,
            duration_ms: millis(started.elapsed()),
            shrunk_to,
            adjusted: sender.adjustments(),
            blocked,
        };
        let records = vec![Record::Replied(record.clone())];
        Ok((CallOutcome::Replied { record: Box::new(record), is_recorded: false }, records))
    }
}

impl ModelCall<'_> {
    /// Text is not streamed while a hook may still change it. Nor is it in a fan-out, whose chats
    /// have the same name in events, so that a reader could not tell their pieces apart.
    fn may_stream(&self) -> bool {
        let scope = &self.participant.scope;
        self.streams
            && !self.participant.key.is_fanned_out()
            && !scope.has_hook_at(Point::AfterModel)
            && !scope.has_hook_at(Point::AfterTurn)
    }

    fn difference_from(&self, record: &ReplyRecord) -> Option<String> {
        let recorder = self.participant.recorder();
        let who = &self.participant.requester;
        let hash = self.window.narrowed().hash();
        let mut parts = differing_parts(&record.request, &hash);
        if let Some(part) = parts.find(|part| must_match(recorder, *part)) {
            return Some(format!("{who} sends its model other {}", part.name()));
        }
        let is_same_model = record.is_from_hook()
            || with_fallbacks(self.model).any(|model| model.name() == record.model);
        // A resumed run keeps a reply that it has paid for, even if it now uses another model.
        if is_same_model || !recorder.is_replay() {
            return None;
        }
        Some(format!("{who} asks {}, and asked {}", self.model.name(), record.model))
    }

    async fn warn_of_shrinking(&self, key: &Key, smaller: &ModelRequest) {
        let model = self.model.name();
        let tokens = estimate_tokens(smaller.size());
        let text = format!("the chat is too long for {model}; trying about {tokens} tokens of it");
        self.participant.recorder().log(key, self.participant.member(), Level::Warn, &text).await;
    }

    /// Shows the request to a replay's inspector, if it is the one that the inspector asked for.
    fn show_if_inspected(&self, key: &Key) {
        let recorder = self.participant.recorder();
        if recorder.callbacks.inspected.as_ref() != Some(key) {
            return;
        }
        let Some(sent) = recorder.history.request(key) else { return };
        if differing_parts(sent.hash, &self.window.narrowed().hash()).next().is_some() {
            return;
        }
        let answerer = recorder.history.reply(key).map(|record| record.model.as_str());
        let model = with_fallbacks(self.model).find(|model| Some(model.name()) == answerer);
        let token_limit = sent.shrunk_to.or(self.window.token_limit);
        let mut request = ContextWindow { token_limit, ..self.window.clone() }.narrowed();
        request.adjustments = sent.adjusted.map(|adjusted| adjusted.adjustments.clone());
        if let Some(body) = model.unwrap_or(self.model).body(&request) {
            recorder.inspect(self.participant.member(), &body);
        }
    }
}

/// Whether a difference in this part of a request means that the run has diverged.
fn must_match(recorder: &Recorder, part: RequestPart) -> bool {
    if !recorder.history.is_of_other_revision() {
        return true;
    }
    // Another release describes tools in other words, and may have other prompts too.
    part != RequestPart::Tools && !recorder.is_only_upgraded()
}

fn free_reply(content: Content) -> ModelReply {
    ModelReply { usage: Some(Usage::default()), ..ModelReply::new(content) }
}

/// The reply's text, and then the arguments of each of its calls.
fn texts_of(reply: &ModelReply) -> Vec<String> {
    let arguments = reply.calls.iter().map(|call| call.arguments.to_string());
    iter::once(reply.content.to_string()).chain(arguments).collect()
}

/// Changes a reply as the hooks have decided. A blocked reply is emptied, and the reason is
/// returned.
fn apply_hook_outcome(outcome: HookOutcome, reply: &mut ModelReply) -> Option<String> {
    match outcome {
        HookOutcome::Unchanged => {}
        HookOutcome::Rewritten(mut texts) => {
            reply.content = reply.content.with_text(&texts.remove(0));
            for (call, text) in iter::zip(&mut reply.calls, texts) {
                call.set_arguments(text);
            }
            // The reasoning may repeat what the hook has just taken out.
            reply.opaque = None;
        }
        HookOutcome::Answered(content) => {
            *reply = ModelReply { usage: reply.usage, ..ModelReply::new(content) };
        }
        HookOutcome::Blocked(reason) => {
            *reply = ModelReply { usage: reply.usage, ..ModelReply::default() };
            return Some(reason);
        }
    }
    None
}
