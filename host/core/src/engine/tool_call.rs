//! The step that calls a tool.
//!
//! Its start is recorded before the tool runs, and its result afterwards. So a resumed run can tell
//! a call that never ran from one that may have.

use std::sync::Arc;

use futures_util::FutureExt as _;
use serde_json::Value;
use tokio::time::Instant;
use tracing::Instrument as _;

use super::{
    Recorder,
    hooks::HookOutcome,
    millis, question,
    step::{Recorded, Step},
    tool_host,
    tool_runner::{PendingCall, ToolRunner},
    trace,
};
use crate::{
    builtin::ReadLongResult,
    journal::{History, Key, Record, ToolStart},
    role::TurnError,
    team::{Subagent, ToolAction},
    types::{Answer, Point, QuestionKind, ToolCall, ToolOutput},
};

pub(crate) const OUTCOME_UNKNOWN: &str = "The run was interrupted during this call, so its outcome \
                                          is unknown: it may or may not have taken effect. Find \
                                          out before you make it again.";

pub(super) struct ToolCallStep<'a> {
    pub(super) runner: &'a Arc<ToolRunner>,
    pub(super) pending: PendingCall<'a>,
    /// The tool's name in events.
    pub(super) name: &'a str,
}

/// What the checks before a call have decided.
enum Admission<'a> {
    /// The call is made, with these arguments.
    Run(&'a ToolAction, Value),
    /// The call is not made, and has this result.
    Skip(ToolOutput),
}

/// A call's result, and the records that are still to be stored for it.
type Finished = (ToolOutput, Vec<Record>);

impl Step for ToolCallStep<'_> {
    type Output = ToolOutput;

    fn describe(&self) -> String {
        format!("{} calls {}", self.caller(), self.pending.call.name)
    }

    fn find(&self, history: &History, key: &Key) -> Recorded<ToolOutput> {
        match history.tool_call(key) {
            Some((start, output)) if start.request == self.pending.hash() => {
                output.cloned().map_or(Recorded::Unfinished, Recorded::Done)
            }
            // A script may make other calls when it runs again, so a difference is no divergence.
            Some(_) if self.pending.parent.is_some() => Recorded::Missing,
            Some((start, _)) => Recorded::Different(format!(
                "{} calls {}({}), and called {}({})",
                self.caller(),
                self.name,
                self.pending.call.arguments,
                start.name,
                start.arguments,
            )),
            // It was waiting for a hook or for approval.
            None if history.at(key).next().is_some() => Recorded::Unfinished,
            None => Recorded::Missing,
        }
    }

    async fn restore(&self, recorder: &Recorder, key: &Key) -> Result<(), TurnError> {
        let history = &recorder.history;
        let Some((start, output)) = history.tool_call(key) else {
            return Ok(recorder.emit_if_replaying(history.at(key)).await?);
        };
        if let Some(ToolAction::Subagent(subagent)) = self.started_action(start) {
            self.restore_subagent(subagent, start, output.is_some()).await?;
        } else {
            for entry in history.under(key).filter(|entry| entry.key != *key) {
                if let Record::ToolFinished { name, output, .. } = &entry.record {
                    self.runner.scope.count_tool_call(name, output.is_error);
                }
            }
            recorder.emit_if_replaying(history.under(key)).await?;
        }
        if let Some(output) = output
            && self.pending.parent.is_none()
        {
            self.runner.merge_recorded_state(output);
        }
        Ok(())
    }

    async fn execute(self, recorder: &Recorder, key: &Key) -> Result<Finished, TurnError> {
        let earlier = recorder.history.tool_call(key).map(|(start, _)| start);
        if let Some(start) = earlier
            && start.request == self.pending.hash()
        {
            return self.resume(start).await;
        }
        let attempt = earlier.map_or(1, |start| start.attempt + 1);
        match self.admit().await? {
            Admission::Run(action, arguments) => self.run(action, arguments, attempt).await,
            Admission::Skip(output) => {
                // Its start is stored with its result, so it never looks like a call that may have run.
                let start = self.start_record(self.pending.call.arguments.clone(), attempt, true);
                let (output, finish) = self.finish(output, Instant::now()).await?;
                Ok((output, [vec![start], finish].concat()))
            }
        }
    }
}

impl<'a> ToolCallStep<'a> {
    /// Checks the arguments, then asks the hooks, and then a person. In this order, the person
    /// approves exactly what will run.
    async fn admit(&self) -> Result<Admission<'a>, TurnError> {
        if let Some(refusal) = self.pending.refusal {
            return Ok(Admission::Skip(ToolOutput::error(refusal)));
        }
        let valid = self.validate(self.pending.call);
        let Admission::Run(_, arguments) = &valid else { return Ok(valid) };

        let hooks = self.runner.hooks(self.pending.key, self.name);
        let hooked = match hooks.run(Point::BeforeTool, || vec![arguments.to_string()]).await? {
            HookOutcome::Unchanged => valid,
            HookOutcome::Rewritten(mut texts) => {
                let mut rewritten = self.pending.call.clone();
                rewritten.set_arguments(texts.remove(0));
                self.validate(&rewritten)
            }
            HookOutcome::Answered(content) => Admission::Skip(ToolOutput::ok(content)),
            HookOutcome::Blocked(reason) => {
                Admission::Skip(ToolOutput::error(format!("Not run: {reason}")))
            }
        };
        let Admission::Run(_, arguments) = &hooked else { return Ok(hooked) };
        if !self.runner.member.config.needs_approval(self.name) {
            return Ok(hooked);
        }

        let kind = QuestionKind::Approval { tool: self.name.into(), arguments: arguments.clone() };
        let key = self.pending.key;
        match question::ask_person(self.recorder(), key, Some(self.caller()), kind).await? {
            Answer::Approve => Ok(hooked),
            Answer::Deny(reason) | Answer::Text(reason) => {
                let denial = format!("Not run: a person denied this call. {reason}");
                Ok(Admission::Skip(ToolOutput::error(denial.trim_end())))
            }
        }
    }

    fn validate(&self, call: &ToolCall) -> Admission<'a> {
        match self.runner.member.toolbox.validate(&call.name, &call.arguments) {
            Ok((action, arguments)) => Admission::Run(action, arguments),
            Err(reason) => Admission::Skip(ToolOutput::error(reason)),
        }
    }

    async fn run(
        &self,
        action: &ToolAction,
        arguments: Value,
        attempt: u32,
    ) -> Result<Finished, TurnError> {
        let recorder = self.recorder();
        let pending = &self.pending;
        let began = Instant::now();
        if matches!(action, ToolAction::Tool(tool) if tool.writes_files()) {
            // This comes first, so that a failure here does not look like a call that may have run.
            recorder.prepare_to_write_files(pending.key).await?;
        }
        recorder.append(pending.key, self.start_record(arguments.clone(), attempt, false)).await?;
        // A hook may have ended the run at another call of the same reply.
        recorder.fail_if_ended()?;

        let span = trace::tool(self.name, &pending.key.id(recorder.run_id()), &arguments);
        let work = async {
            match action {
                ToolAction::Tool(tool) => {
                    tool_host::call(self.runner, &**tool, pending, arguments).await
                }
                ToolAction::Subagent(subagent) => {
                    self.runner.call_subagent(subagent, pending, attempt, &arguments).await
                }
                ToolAction::Handoff(handoff) => {
                    Ok(ToolOutput::ok(format!("Transferred to {}.", handoff.to)))
                }
            }
        };
        let output = self.review(work.instrument(span.clone()).await?).await?;
        trace::returned(&span, &output);
        self.finish(output, began).await
    }

    /// Continues a call that was started before the run was interrupted.
    async fn resume(&self, start: &ToolStart) -> Result<Finished, TurnError> {
        let began = Instant::now();
        let is_paused = self.recorder().history.is_tool_paused(self.pending.key);
        match self.started_action(start) {
            Some(ToolAction::Subagent(subagent)) => {
                let chat = self.runner.call_subagent(
                    subagent,
                    &self.pending,
                    start.attempt,
                    &start.arguments,
                );
                self.finish(self.review(chat.await?).await?, began).await
            }
            Some(action) if is_paused || self.may_repeat(action) => {
                self.run(action, start.arguments.clone(), start.attempt + 1).await
            }
            _ => self.finish(ToolOutput::error(OUTCOME_UNKNOWN), began).await,
        }
    }

    /// Restores a subagent's recorded chat, which the subagent must remember and a replay must
    /// check.
    async fn restore_subagent(
        &self,
        subagent: &Subagent,
        start: &ToolStart,
        is_finished: bool,
    ) -> Result<(), TurnError> {
        let recorder = self.recorder();
        if !is_finished && !recorder.is_replay() {
            // `resume` continues the chat.
            return Ok(());
        }
        let mut before: Vec<_> = recorder.history.at(self.pending.key).collect();
        let result = if is_finished { before.pop() } else { None };
        recorder.emit_if_replaying(before).await?;
        self.runner.call_subagent(subagent, &self.pending, start.attempt, &start.arguments).await?;
        Ok(recorder.emit_if_replaying(result).await?)
    }

    /// The action of a recorded call, unless the call was refused.
    fn started_action(&self, start: &ToolStart) -> Option<&'a ToolAction> {
        if start.refused {
            None
        } else {
            self.runner.member.toolbox.action(&self.pending.call.name)
        }
    }

    fn may_repeat(&self, action: &ToolAction) -> bool {
        let ToolAction::Tool(tool) = action else { return true };
        tool.is_repeatable() || self.runner.scope.declares_repeatable(tool.spec().name())
    }

    /// Redacts a result's secrets, and lets the hooks change it.
    async fn review(&self, mut output: ToolOutput) -> Result<ToolOutput, TurnError> {
        let secrets = &self.recorder().secrets;
        output.content = secrets.redact_content(output.content);
        output.files = output.files.into_iter().map(|file| secrets.redact(file)).collect();
        let hooks = self.runner.hooks(self.pending.key, self.name);
        Ok(match hooks.run(Point::AfterTool, || vec![output.content.to_string()]).await? {
            HookOutcome::Unchanged => output,
            HookOutcome::Rewritten(texts) => {
                // A name that a hook took out of the text must not survive in the list.
                output.files.retain(|file| texts[0].contains(file));
                ToolOutput { content: output.content.with_text(&texts[0]), ..output }
            }
            HookOutcome::Answered(content) => ToolOutput::ok(content),
            HookOutcome::Blocked(reason) => {
                ToolOutput::error(format!("The tool ran, and its result was {reason}"))
            }
        })
    }

    fn start_record(&self, arguments: Value, attempt: u32, refused: bool) -> Record {
        let run = self.recorder().run_id();
        Record::ToolStarted(ToolStart {
            source: self.caller().into(),
            id: self.pending.key.id(run),
            name: self.name.into(),
            arguments,
            parent: self.pending.parent.map(|parent| parent.id(run)),
            request: self.pending.hash(),
            attempt,
            refused,
        })
    }

    async fn finish(&self, output: ToolOutput, began: Instant) -> Result<Finished, TurnError> {
        // The limit on size is for the model's sake, and code needs the whole result. The changes of
        // a call from code are merged later, with the script's result.
        if self.pending.parent.is_some() {
            let content = output.content.shortened(self.runner.member.config.limits.output);
            let record = self.finish_record(ToolOutput { content, ..output.clone() }, began);
            return Ok((output, vec![record]));
        }
        let mut output = self.runner.merge_state(output);
        if self.name != ReadLongResult::NAME {
            // It is boxed so that it does not enlarge the future of every tool call.
            output = self.runner.cut_if_long(self.pending.key, output).boxed().await?;
        }
        Ok((output.clone(), vec![self.finish_record(output, began)]))
    }

    fn finish_record(&self, output: ToolOutput, began: Instant) -> Record {
        Record::ToolFinished {
            source: self.caller().into(),
            id: self.pending.key.id(self.recorder().run_id()),
            name: self.name.into(),
            output,
            duration_ms: millis(began.elapsed()),
        }
    }

    fn caller(&self) -> &'a str {
        self.runner.member.config.name()
    }

    fn recorder(&self) -> &'a Recorder {
        &self.runner.scope.recorder
    }
}
