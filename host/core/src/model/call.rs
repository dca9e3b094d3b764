//! Makes one model call as a step of a turn: from the record, or through the hooks and into it.

use std::{borrow::Cow, iter, time::Duration};

use tokio::time::Instant;
use tracing::Instrument as _;

use super::{HOOK, Item, Reader, chain};
use crate::{
    Context, Level, Model, ModelError, ModelErrorKind, ModelReply, ModelRequest, Point, Progress,
    TurnError, Usage, View,
    hook::{Ruling, Site},
    journal::{Key, Record, Replied, storable},
    run::{Recorder, millis},
    trace,
    view::{Frame, tokens},
};

const EMPTY_REPLY: &str = "Your reply was empty. Write it now.";
const ONLY_THOUGHT: &str =
    "You reached the output limit before you had said anything. Think less, and answer now.";

/// A model's reply, and its place in the run.
pub(crate) struct Step {
    pub(crate) key: Key,
    pub(crate) reply: ModelReply,
    /// Whether it comes from the record.
    pub(crate) is_recalled: bool,
}

impl Context {
    /// Asks about what `view` leaves of the request. With `shown`, the reply's text is passed on as
    /// it arrives.
    pub(crate) async fn complete(
        &mut self,
        model: &dyn Model,
        request: &ModelRequest,
        view: &View,
        shown: bool,
    ) -> Result<Step, TurnError> {
        let frame = self.frame(model, request, view);
        let frame = self.summarise(model, frame).await?;
        self.call(model, frame, shown).await
    }

    pub(crate) fn frame<'a>(
        &self,
        model: &dyn Model,
        request: &ModelRequest,
        view: &'a View,
    ) -> Frame<'a> {
        let mut request = request.clone();
        request.reader = Reader { member: self.caller.clone(), within: self.room.within.clone() };
        let proven = self.state.get(&ceiling_key(model)).and_then(|tokens| tokens.as_u64());
        let frame = Frame { request, view, summary: None, ceiling: proven };
        let room = model.profile().room(|| tokens(frame.narrowed().size()));
        Frame { ceiling: proven.into_iter().chain(room).min(), ..frame }
    }

    pub(crate) async fn call(
        &mut self,
        model: &dyn Model,
        mut frame: Frame<'_>,
        shown: bool,
    ) -> Result<Step, TurnError> {
        let key = self.next_step();
        frame.request.ordinal = self.recorder().replies_to(self.caller.as_deref());
        let recalled = self.recall(model, &frame, &key).await?;
        let is_recalled = recalled.is_some();
        let Replied { reply, fitted, blocked, .. } = match recalled {
            Some(replied) => replied,
            None => self.obtain(model, frame, &key, shown).await?,
        };
        self.room.spend(reply.usage.unwrap_or_default());
        self.state.apply(fitted.map(|tokens| (ceiling_key(model), tokens.into())));
        self.recorder().end_if_asked().await;
        blocked
            .map_or(Ok(Step { key, reply, is_recalled }), |reason| Err(TurnError::Failed(reason)))
    }

    async fn recall(
        &self,
        model: &dyn Model,
        frame: &Frame<'_>,
        key: &Key,
    ) -> Result<Option<Replied>, TurnError> {
        let (recorder, caller) = (self.recorder(), self.caller.as_deref());
        self.show_if_inspected(model, frame, key);
        let Some(replied) = recorder.past.reply(key) else { return Ok(None) };
        let who = caller.unwrap_or("the selector");
        let is_same_model =
            replied.model == HOOK || chain(model).any(|model| model.name() == replied.model);
        let fingerprint = frame.narrowed().fingerprint();
        let difference = ModelRequest::differences(&replied.request, &fingerprint)
            .find(|part| recorder.compares(*part));
        let how = match difference {
            Some(part) => Some(format!("{who} sends its model other {}", part.name())),
            // A resumed run keeps what it has paid for, whichever model it goes on with.
            None if is_same_model || !recorder.is_replay() => None,
            None => Some(format!("{who} asks {}, and asked {}", model.name(), replied.model)),
        };
        if let Some(how) = how {
            return recorder.may_differ(key, how).map(|()| None);
        }
        recorder.retell(recorder.past.at(key).collect()).await?;
        Ok(Some(replied.clone()))
    }

    /// Gives a replay's inspector the request that it wants, if this is exactly that request.
    fn show_if_inspected(&self, model: &dyn Model, frame: &Frame<'_>, key: &Key) {
        let recorder = self.recorder();
        if recorder.audience.inspected.as_ref() != Some(key) {
            return;
        }
        let Some((sent, fitted)) = recorder.past.request(key) else { return };
        if ModelRequest::differences(sent, &frame.narrowed().fingerprint()).next().is_some() {
            return;
        }
        let answerer = recorder.past.reply(key).map(|replied| replied.model.as_str());
        let model = chain(model).find(|model| Some(model.name()) == answerer).unwrap_or(model);
        let frame = Frame { ceiling: fitted.or(frame.ceiling), ..frame.clone() };
        let adjusted = recorder.past.latest(key, |record| match record {
            Record::Replied(Replied { adjusted, .. }) | Record::Rejected { adjusted, .. } => {
                Some(adjusted.as_deref())
            }
            _ => None,
        });
        let mut request = frame.narrowed();
        request.adjustments = adjusted.flatten().map(|adjusted| adjusted.adjustments.clone());
        if let Some(body) = model.body(&request) {
            recorder.inspect(self.caller.as_deref(), &body);
        }
    }

    async fn obtain(
        &self,
        model: &dyn Model,
        mut frame: Frame<'_>,
        key: &Key,
        shown: bool,
    ) -> Result<Replied, TurnError> {
        let (recorder, site, started) = (self.recorder(), self.site(key), Instant::now());
        let mut request = frame.narrowed();
        let (fingerprint, mut fitted) = (request.fingerprint(), None);
        // A hook could not take back what has been shown.
        let shown =
            shown && !self.room.watches(Point::AfterModel) && !self.room.watches(Point::AfterTurn);
        let mut progress = Progress::new(recorder, key, self.caller.as_deref(), shown);
        let (name, mut reply) = loop {
            let sent = match site.ask(Point::BeforeModel, || request.texts()).await? {
                Ruling::Unchanged => self.send(model, &request, key, &mut progress).await,
                Ruling::Rewritten(texts) => {
                    self.send(model, &request.with_texts(texts), key, &mut progress).await
                }
                Ruling::Answered(content) => {
                    break (
                        HOOK,
                        ModelReply { usage: Some(Usage::default()), ..ModelReply::new(content) },
                    );
                }
                Ruling::Blocked(reason) => {
                    recorder.end_if_asked().await;
                    return Err(TurnError::Failed(reason));
                }
            };
            let is_overflow = matches!(&sent, Err(TurnError::Model { error, .. }) if error.kind() == ModelErrorKind::ContextOverflow);
            let Some(smaller) = is_overflow.then(|| frame.shrink(&request)).flatten() else {
                break match sent {
                    Err(TurnError::Model { model, error }) if error.kind().is_rejection() => {
                        let adjusted = progress.adjusted();
                        let rejected = Record::Rejected { request: fingerprint, fitted, adjusted };
                        recorder.note(key, rejected).await;
                        let detail = format!("{} (step {})", error.detail(), key.as_str());
                        let error = ModelError::new(error.kind(), detail);
                        return Err(TurnError::Model { model, error });
                    }
                    other => other?,
                };
            };
            (request, fitted) = (smaller, frame.ceiling);
            let note = format!(
                "the chat is too long for {}; trying about {} tokens of it",
                model.name(),
                tokens(request.size())
            );
            recorder.log(key, site.member, Level::Warn, &note).await;
        };
        let blocked = review(&site, &mut reply).await?;
        let replied = Replied {
            source: site.member.map(Into::into),
            model: name.into(),
            request: fingerprint,
            reply,
            duration_ms: millis(started.elapsed()),
            fitted,
            adjusted: progress.adjusted(),
            blocked,
        };
        recorder.record(key, Record::Replied(replied.clone())).await?;
        Ok(replied)
    }

    /// Gives the name of the model that answered too, which may be a fallback.
    async fn send<'a>(
        &self,
        mut model: &'a dyn Model,
        request: &ModelRequest,
        key: &Key,
        progress: &mut Progress<'_>,
    ) -> Result<(&'a str, ModelReply), TurnError> {
        let (recorder, caller) = (self.recorder(), self.caller.as_deref());
        recorder
            .may_take(key, || format!("{} asks its model", caller.unwrap_or("the selector")))?;
        let mut fallbacks = chain(model).skip(1);
        loop {
            let error = match self.ask_for_words(model, request, key, progress).await {
                Ok(mut reply) => {
                    progress.finish();
                    *reply.usage.get_or_insert_default() += progress.spent();
                    return Ok((model.name(), reply));
                }
                Err(error) => error,
            };
            let Some(next) = fallbacks.next().filter(|_| error.kind().is_outage()) else {
                return Err(TurnError::Model { model: model.name().into(), error });
            };
            let detail =
                format!("{}; {} takes the place of {}", error.detail(), next.name(), model.name());
            progress.retrying(&ModelError::new(error.kind(), detail), Duration::ZERO).await;
            model = next;
        }
    }

    /// Asks an agent's model once more if its reply is empty or all thinking, unless the agent may
    /// just have nothing to add.
    async fn ask_for_words(
        &self,
        model: &dyn Model,
        request: &ModelRequest,
        key: &Key,
        progress: &mut Progress<'_>,
    ) -> Result<ModelReply, ModelError> {
        let first = self.attempt(model, request, key, progress).await?;
        // A selector asks again by itself.
        if !first.is_empty() || self.caller.is_none() {
            return Ok(first);
        }
        let follows_results = matches!(request.items.last(), Some(Item::Round(_)));
        if self.room.team.is_open_discussion() && !follows_results && !first.cut_off {
            let warning = format!("{} gave an empty reply", model.name());
            self.recorder().log(key, self.caller.as_deref(), Level::Warn, &warning).await;
            return Ok(first);
        }
        progress.spend(first.usage.unwrap_or_default());
        let (fault, reminder) = if first.cut_off {
            ("it reached the output limit before its answer began", ONLY_THOUGHT)
        } else {
            ("it is empty", EMPTY_REPLY)
        };
        progress.retrying(&ModelError::new(ModelErrorKind::Broken, fault), Duration::ZERO).await;
        let request = request.clone().with_user(reminder);
        let mut second = self.attempt(model, &request, key, progress).await?;
        if second.is_empty() {
            let hint =
                if second.cut_off { "; raise `max_output_tokens` to leave it room" } else { "" };
            let warning = format!("{} gave an empty reply twice{hint}", model.name());
            self.recorder().log(key, self.caller.as_deref(), Level::Warn, &warning).await;
            // Or else the note that it was cut off would pass for the answer.
            second.cut_off = false;
        }
        Ok(second)
    }

    async fn attempt(
        &self,
        model: &dyn Model,
        request: &ModelRequest,
        key: &Key,
        progress: &mut Progress<'_>,
    ) -> Result<ModelReply, ModelError> {
        let mut request = Cow::Borrowed(request);
        if let Some(adjustments) = progress.begin(model) {
            request.to_mut().adjustments = Some(adjustments);
        }
        let span = trace::model(model.name(), &request, self.recorder().secrets());
        let result =
            model.complete(&request, progress).instrument(span.clone()).await.map(|mut reply| {
                admit(&mut reply, key, self.recorder());
                reply.usage = Some(progress.priced(usage(&request, &reply)));
                reply
            });
        trace::replied(&span, &result);
        result
    }
}

/// Where an agent or a selector keeps the size that a model has proved to take.
fn ceiling_key(model: &dyn Model) -> String {
    format!("folkmoot:ceiling:{}", model.name())
}

/// Makes a reply fit to store, and gives its calls their ids.
fn admit(reply: &mut ModelReply, key: &Key, recorder: &Recorder) {
    let secrets = recorder.secrets();
    let clean = |value| secrets.scrub_json(storable(value));
    reply.content = secrets.scrub_content(reply.content.clone());
    reply.opaque = reply.opaque.take().map(clean);
    for (index, call) in reply.calls.iter_mut().enumerate() {
        call.id = key.child(index).id(recorder.run());
        call.name = secrets.scrub(&call.name);
        call.arguments = clean(call.arguments.take());
        call.opaque = call.opaque.take().map(clean);
    }
}

/// Lets the hooks change a reply. One that they block is emptied, and its reason given.
async fn review(site: &Site<'_>, reply: &mut ModelReply) -> Result<Option<String>, TurnError> {
    let arguments = reply.calls.iter().map(|call| call.arguments.to_string());
    let (content, blocked) = match site
        .ask(Point::AfterModel, || iter::once(reply.content.to_string()).chain(arguments).collect())
        .await?
    {
        Ruling::Unchanged => return Ok(None),
        Ruling::Rewritten(mut texts) => {
            iter::zip(&mut reply.calls, texts.drain(1..))
                .for_each(|(call, text)| call.set_arguments(text));
            // Reasoning may repeat what the hook has just taken out.
            (reply.content, reply.opaque) = (texts.remove(0).into(), None);
            return Ok(None);
        }
        Ruling::Answered(content) => (content, None),
        Ruling::Blocked(reason) => (Default::default(), Some(reason)),
    };
    *reply = ModelReply { usage: reply.usage, ..ModelReply::new(content) };
    Ok(blocked)
}

/// What the provider does not report is estimated, near enough for a budget to hold.
fn usage(request: &ModelRequest, reply: &ModelReply) -> Usage {
    let mut usage = reply.usage.unwrap_or_default();
    if usage.input_tokens == 0 {
        (usage.input_tokens, usage.estimated) = (tokens(request.size()), true);
    }
    if usage.output_tokens == 0 {
        let thought = reply.opaque.as_ref().map_or(0, |thought| thought.to_string().len());
        (usage.output_tokens, usage.estimated) =
            (tokens(reply.as_message().size() + thought).max(1), true);
    }
    usage
}
