//! Asks a team's hooks in order, and records what they do.

use super::{HookAction, Moment, Point, Verdict};
use crate::{
    Content, Transcript,
    context::contain,
    journal::{Key, Record, StoreError},
    run::Recorder,
    text::shorten,
};

/// A place in a run at which hooks may be asked.
pub(crate) struct Site<'a> {
    pub(crate) recorder: &'a Recorder,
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
        let (team, secrets) = (self.recorder.team(), self.recorder.secrets());
        if !team.watches(point) {
            return Ok(Ruling::Unchanged);
        }
        let (mut texts, mut is_rewritten) = (texts(), false);
        for hook in team.hooks().iter().filter(|hook| hook.watches(point)) {
            let moment = Moment {
                point,
                member: self.member,
                tool: self.tool,
                transcript: self.transcript,
                texts: &texts,
                site: self,
            };
            let (action, reason) = match contain(hook.intercept(&moment)).await.flatten() {
                Ok(Verdict::Proceed) => continue,
                Ok(Verdict::Rewrite(new)) if new == texts => continue,
                Ok(Verdict::Rewrite(new)) if new.len() == texts.len() => {
                    (texts, is_rewritten) =
                        (new.into_iter().map(|text| secrets.scrub(text)).collect(), true);
                    self.record(hook.name(), point, HookAction::Rewrite, None).await?;
                    continue;
                }
                Ok(Verdict::Answer(content)) => {
                    self.record(hook.name(), point, HookAction::Answer, None).await?;
                    return Ok(Ruling::Answered(secrets.scrub_content(content)));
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
            self.record(hook.name(), point, action, Some(reason.clone())).await?;
            if action == HookAction::End {
                self.recorder
                    .ask_to_end(format!("the hook `{}` ended the run: {reason}", hook.name()));
            }
            return Ok(Ruling::Blocked(format!("blocked by the hook `{}`: {reason}", hook.name())));
        }
        Ok(if is_rewritten { Ruling::Rewritten(texts) } else { Ruling::Unchanged })
    }

    async fn record(
        &self,
        hook: &str,
        point: Point,
        action: HookAction,
        reason: Option<String>,
    ) -> Result<(), StoreError> {
        let record = Record::Hooked {
            source: self.member.map(Into::into),
            hook: hook.into(),
            point,
            action,
            reason,
        };
        self.recorder.record(self.key, record).await
    }
}
