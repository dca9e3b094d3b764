//! Asks a team's hooks in order, and records what they do.

use super::{HookAction, Moment, Point, Verdict};
use crate::{
    Content, Transcript,
    context::contain,
    journal::{Entry, Key, Record, StoreError},
    run::Room,
    text::shorten,
};

/// A place in a run at which hooks may be asked.
pub(crate) struct Site<'a> {
    pub(crate) room: &'a Room,
    pub(crate) key: &'a Key,
    pub(crate) member: Option<&'a str>,
    pub(crate) tool: Option<&'a str>,
    pub(crate) transcript: &'a Transcript,
}

/// What the hooks decided together.
pub(crate) enum Ruling {
    Unchanged,
    /// As many texts as were given.
    Rewritten(Vec<String>),
    Answered(Content),
    /// With a sentence that names the hook and its reason.
    Blocked(String),
}

impl Site<'_> {
    /// `texts` is called only if a hook watches this point.
    pub(crate) async fn ask(
        &self,
        point: Point,
        texts: impl FnOnce() -> Vec<String>,
    ) -> Result<Ruling, StoreError> {
        let (recorder, secrets) = (&self.room.recorder, self.room.recorder.secrets());
        if recorder.is_replay() {
            return self.recall(point).await;
        }
        if !self.room.watches(point) {
            return Ok(Ruling::Unchanged);
        }
        let (mut texts, mut is_rewritten) = (texts(), false);
        for hook in self.room.hooks.iter().filter(|hook| hook.watches(point)) {
            let moment = Moment {
                point,
                member: self.member,
                tool: self.tool,
                transcript: self.transcript,
                texts: &texts,
                site: self,
            };
            let record = |action, reason, content: Option<&str>| {
                let is_message = matches!(point, Point::BeforeTurn | Point::AfterTurn);
                let content = content.filter(|_| is_message).map(Into::into);
                let (source, hook) = (self.member.map(Into::into), hook.name().into());
                recorder.record_once(
                    self.key,
                    Record::Hooked { source, hook, point, action, reason, content },
                )
            };
            let (action, reason) = match contain(hook.intercept(&moment)).await.flatten() {
                Ok(Verdict::Proceed) => continue,
                Ok(Verdict::Rewrite(new)) if new == texts => continue,
                Ok(Verdict::Rewrite(new)) if new.len() == texts.len() => {
                    (texts, is_rewritten) =
                        (new.into_iter().map(|text| secrets.scrub(text)).collect(), true);
                    record(HookAction::Rewrite, None, Some(&texts[0])).await?;
                    continue;
                }
                Ok(Verdict::Answer(content)) => {
                    let content = secrets.scrub_content(content);
                    record(HookAction::Answer, None, Some(content.text())).await?;
                    return Ok(Ruling::Answered(content));
                }
                Ok(Verdict::Rewrite(new)) => (
                    HookAction::Block,
                    format!("it rewrote {} texts as {}", texts.len(), new.len()),
                ),
                Ok(Verdict::Block(reason)) => (HookAction::Block, reason),
                Ok(Verdict::End(reason)) => (HookAction::End, reason),
                Err(failure) => (HookAction::Block, format!("it failed: {failure}")),
            };
            let reason = shorten(&secrets.scrub(reason), 1000).into_owned();
            record(action, Some(reason.clone()), None).await?;
            return Ok(blocked(hook.name(), &reason));
        }
        Ok(if is_rewritten { Ruling::Rewritten(texts) } else { Ruling::Unchanged })
    }

    /// What the hooks did here before. A replay asks none, since a hook may have side effects.
    async fn recall(&self, wanted: Point) -> Result<Ruling, StoreError> {
        let recorder = &self.room.recorder;
        let is_wanted = |entry: &&Entry| matches!(entry.record, Record::Hooked { point, .. } if point == wanted);
        let entries: Vec<_> = recorder.past.at(self.key).filter(is_wanted).collect();
        let ruling = match entries.last().map(|entry| &entry.record) {
            Some(Record::Hooked { hook, reason: Some(reason), .. }) => blocked(hook, reason),
            Some(Record::Hooked { content: Some(content), .. }) => {
                Ruling::Answered(content.clone())
            }
            _ => Ruling::Unchanged,
        };
        recorder.retell(entries).await.map(|()| ruling)
    }
}

fn blocked(hook: &str, reason: &str) -> Ruling {
    Ruling::Blocked(format!("blocked by the hook `{hook}`: {reason}"))
}
