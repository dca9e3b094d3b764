//! Makes one model call as a step of a turn: through the hooks, and into the journal.

use std::iter;

use tokio::time::Instant;

use crate::{
    Context, Model, ModelMessage, ModelReply, ModelRequest, Point, Progress, ToolCall, TurnError,
    Usage,
    hook::{Ruling, Site},
    journal::{Key, Record, storable},
    run::millis,
    secrets::Secrets,
};

impl Context {
    /// With `shown`, the reply's text is passed on as it arrives.
    pub(crate) async fn complete(
        &mut self,
        model: &dyn Model,
        request: &mut ModelRequest,
        shown: bool,
    ) -> Result<(Key, ModelReply), TurnError> {
        let key = self.next_step();
        request.caller.clone_from(&self.caller);
        request.ordinal = self.recorder.replies_to(&self.caller);
        let (recorder, site, started) = (&*self.recorder, self.site(&key), Instant::now());

        let mut reply = match site.ask(Point::BeforeModel, || request.texts()).await? {
            Ruling::Unchanged => self.send(model, request, &key, shown).await?,
            Ruling::Rewritten(texts) => {
                self.send(model, &request.with_texts(texts), &key, shown).await?
            }
            Ruling::Answered(content) => {
                ModelReply { usage: Some(Usage::default()), ..ModelReply::new(content) }
            }
            Ruling::Blocked(reason) => {
                recorder.end_if_asked().await;
                return Err(TurnError::Failed(reason));
            }
        };
        let blocked = review(&site, &mut reply).await?;

        let record = Record::Replied {
            source: site.member.map(Into::into),
            model: model.name().into(),
            request: request.fingerprint(),
            reply: reply.clone(),
            duration_ms: millis(started.elapsed()),
        };
        recorder.record(&key, record).await?;
        recorder.end_if_asked().await;
        blocked.map_or(Ok((key.clone(), reply)), |reason| Err(TurnError::Failed(reason)))
    }

    async fn send(
        &self,
        model: &dyn Model,
        request: &ModelRequest,
        key: &Key,
        shown: bool,
    ) -> Result<ModelReply, TurnError> {
        let team = self.recorder.team();
        // A hook could not take back what has been shown.
        let shown = shown && !team.watches(Point::AfterModel) && !team.watches(Point::AfterTurn);
        let mut progress = Progress::new(&self.recorder, key, self.caller.as_deref(), shown);
        let result = model.complete(request, &mut progress).await;
        let mut reply =
            result.map_err(|error| TurnError::Model { model: model.name().into(), error })?;

        admit(&mut reply, key, self.recorder.secrets());
        let usage = reply.usage.unwrap_or_else(|| estimate(request, &reply));
        reply.usage = Some(usage);
        self.recorder.count_reply(&self.caller, usage);
        progress.finish().await;
        Ok(reply)
    }
}

/// Makes a reply fit to store, and gives its calls their ids.
fn admit(reply: &mut ModelReply, key: &Key, secrets: &Secrets) {
    let clean = |value| secrets.scrub_json(storable(value));
    reply.content = secrets.scrub_content(reply.content.clone());
    reply.opaque = reply.opaque.take().map(clean);
    for (index, call) in reply.calls.iter_mut().enumerate() {
        call.id = key.child(index).call_id();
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

/// Four bytes to a token: near enough for a budget to hold when a provider reports nothing.
fn estimate(request: &ModelRequest, reply: &ModelReply) -> Usage {
    let arguments = |calls: &[ToolCall]| {
        calls.iter().map(|call| call.arguments.to_string().len()).sum::<usize>()
    };
    let messages = request.messages().map(|message| match message {
        ModelMessage::Assistant { text, calls } => text.len() + arguments(calls),
        other => other.text().len(),
    });
    let tools = request
        .tools()
        .iter()
        .map(|tool| tool.description().len() + tool.parameters().to_string().len());
    let sent = messages.chain(tools).sum::<usize>() + request.instructions().map_or(0, str::len);
    let tokens = |bytes: usize| bytes.div_ceil(4) as u64;
    Usage {
        estimated: true,
        ..Usage::new(tokens(sent), tokens(reply.content.text().len() + arguments(&reply.calls)))
    }
}
