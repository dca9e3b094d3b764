//! The step that asks a team's hooks in order, and records what they do.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::FutureExt as _;

use super::{
    ChatScope, Recorder,
    step::{Recorded, Step},
};
use crate::{
    journal::{Entry, History, Key, Record},
    role::{Hook, Moment, MomentHost, TurnError, catch_panic},
    types::{Content, HookAction, Level, Point, Transcript, Verdict, text::shorten},
};

/// Runs the hooks for one turn, model call or tool call.
pub(super) struct HookRunner<'a> {
    pub(super) scope: &'a Arc<ChatScope>,
    pub(super) key: &'a Key,
    pub(super) member: Option<&'a str>,
    pub(super) tool: Option<&'a str>,
    pub(super) transcript: &'a Transcript,
}

/// What the hooks decided together.
pub(super) enum HookOutcome {
    Unchanged,
    /// The new texts, one for each that the hooks were shown.
    Rewritten(Vec<String>),
    Answered(Content),
    /// The text names the hook and its reason.
    Blocked(String),
}

impl HookRunner<'_> {
    /// `texts` is called only if a hook watches this point.
    pub(super) async fn run(
        &self,
        point: Point,
        texts: impl FnOnce() -> Vec<String>,
    ) -> Result<HookOutcome, TurnError> {
        self.run_on(point, texts, None).await
    }

    pub(super) async fn run_after_turn(&self, message: &Content) -> Result<HookOutcome, TurnError> {
        self.run_on(Point::AfterTurn, || vec![message.to_string()], Some(message)).await
    }

    async fn run_on(
        &self,
        point: Point,
        texts: impl FnOnce() -> Vec<String>,
        message: Option<&Content>,
    ) -> Result<HookOutcome, TurnError> {
        let recorder = &self.scope.recorder;
        // A replay's team may have been loaded without its hooks, so only the record can tell.
        if !recorder.is_replay() && !self.scope.has_hook_at(point) {
            return Ok(HookOutcome::Unchanged);
        }
        let step = AskHooks { runner: self, point, texts: texts(), message };
        recorder.step(self.key, step).boxed().await
    }
}

/// What the hooks did at a point, according to the `Hooked` records at this key.
pub(super) fn recorded_outcome(history: &History, key: &Key, point: Point) -> HookOutcome {
    match recorded_entries(history, key, point).last().map(|entry| &entry.record) {
        Some(Record::Hooked { hook, reason: Some(reason), .. }) => blocked(hook, reason),
        Some(Record::Hooked { content: Some(content), .. }) => {
            HookOutcome::Answered(content.clone())
        }
        _ => HookOutcome::Unchanged,
    }
}

fn recorded_entries<'a>(history: &'a History, key: &Key, wanted: Point) -> Vec<&'a Entry> {
    let is_wanted =
        |entry: &&Entry| matches!(entry.record, Record::Hooked { point, .. } if point == wanted);
    history.at(key).filter(is_wanted).collect()
}

fn blocked(hook: &str, reason: &str) -> HookOutcome {
    HookOutcome::Blocked(format!("blocked by the hook `{hook}`: {reason}"))
}

struct AskHooks<'a> {
    runner: &'a HookRunner<'a>,
    point: Point,
    texts: Vec<String>,
    /// A turn's message, whose images a rewrite keeps.
    message: Option<&'a Content>,
}

impl Step for AskHooks<'_> {
    type Output = HookOutcome;

    fn describe(&self) -> String {
        "the hooks are asked".into()
    }

    /// `Proceed` leaves no record, so a resumed run cannot know which hooks were asked, and asks all
    /// of them again. A replay asks none, since a hook may have side effects.
    fn find(&self, history: &History, key: &Key) -> Recorded<HookOutcome> {
        if self.runner.scope.recorder.is_replay() {
            Recorded::Done(recorded_outcome(history, key, self.point))
        } else {
            Recorded::Missing
        }
    }

    async fn restore(&self, recorder: &Recorder, key: &Key) -> Result<(), TurnError> {
        Ok(recorder.emit_if_replaying(recorded_entries(&recorder.history, key, self.point)).await?)
    }

    /// Each hook's record is stored before the next hook is asked, so this returns no records.
    async fn execute(
        mut self,
        recorder: &Recorder,
        _: &Key,
    ) -> Result<(HookOutcome, Vec<Record>), TurnError> {
        let secrets = &recorder.secrets;
        let scope = self.runner.scope;
        let mut is_rewritten = false;
        for hook in &scope.hooks {
            if !hook.watches(self.point) {
                continue;
            }
            let (action, reason) = match self.ask(&**hook).await {
                Ok(Verdict::Proceed) => continue,
                Ok(Verdict::Rewrite(texts)) if texts == self.texts => continue,
                Ok(Verdict::Rewrite(texts)) if texts.len() == self.texts.len() => {
                    self.texts = texts.into_iter().map(|text| secrets.redact(text)).collect();
                    is_rewritten = true;
                    let message = self.message.map(|message| message.with_text(&self.texts[0]));
                    self.record(&**hook, HookAction::Rewrite, &message.unwrap_or_default()).await?;
                    continue;
                }
                Ok(Verdict::Answer(content)) => {
                    let content = secrets.redact_content(content);
                    self.record(&**hook, HookAction::Answer, &content).await?;
                    return Ok((HookOutcome::Answered(content), Vec::new()));
                }
                Ok(Verdict::Rewrite(texts)) => {
                    let problem =
                        format!("it rewrote {} texts as {}", self.texts.len(), texts.len());
                    (HookAction::Block, problem)
                }
                Ok(Verdict::Block(reason)) => (HookAction::Block, reason),
                Ok(Verdict::End(reason)) => (HookAction::End, reason),
                Err(failure) => (HookAction::Block, format!("it failed: {failure}")),
            };
            let reason = shorten(&secrets.redact(reason), 1000).into_owned();
            self.record(&**hook, action, &reason.as_str().into()).await?;
            return Ok((blocked(hook.name(), &reason), Vec::new()));
        }
        let outcome =
            if is_rewritten { HookOutcome::Rewritten(self.texts) } else { HookOutcome::Unchanged };
        Ok((outcome, Vec::new()))
    }
}

impl AskHooks<'_> {
    async fn ask(&self, hook: &dyn Hook) -> Result<Verdict, String> {
        let runner = self.runner;
        let member = runner.member.map(Arc::from);
        let host: Arc<dyn MomentHost> = Arc::new(HookCall {
            recorder: Arc::clone(&runner.scope.recorder),
            key: runner.key.clone(),
            member: member.clone(),
            transcript: runner.transcript.clone(),
        });
        let header = &runner.scope.recorder.history.header;
        let moment = Moment {
            run: header.run.as_str().into(),
            user: header.user.clone(),
            session: header.session.clone(),
            point: self.point,
            member,
            tool: runner.tool.map(Arc::from),
            texts: self.texts.as_slice().into(),
            members: Arc::clone(&runner.scope.team.0.member_info),
            host: Arc::downgrade(&host),
        };
        catch_panic(hook.intercept(&moment)).await?.map_err(|error| error.to_string())
    }

    /// `content` is the reason for a block or an end, and otherwise the message that the hook left.
    async fn record(
        &self,
        hook: &dyn Hook,
        action: HookAction,
        content: &Content,
    ) -> Result<(), TurnError> {
        let has_reason = matches!(action, HookAction::Block | HookAction::End);
        // What a hook did to a call is in that call's own record.
        let is_message = !has_reason && matches!(self.point, Point::BeforeTurn | Point::AfterTurn);
        let record = Record::Hooked {
            source: self.runner.member.map(Into::into),
            hook: hook.name().into(),
            point: self.point,
            action,
            reason: has_reason.then(|| content.to_string()),
            content: is_message.then(|| content.clone()),
        };
        Ok(self.runner.scope.recorder.append_once(self.runner.key, record).await?)
    }
}

/// The engine's side of a [`Moment`] while its hook runs.
struct HookCall {
    recorder: Arc<Recorder>,
    key: Key,
    member: Option<Arc<str>>,
    transcript: Transcript,
}

#[async_trait]
impl MomentHost for HookCall {
    fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    async fn log(&self, level: Level, text: &str) {
        self.recorder.log(&self.key, self.member.as_deref(), level, text).await;
    }
}
