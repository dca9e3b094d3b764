//! Makes one tool call for a member: from the record, or through the hooks and into it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use tokio::time::Instant;
use tracing::Instrument as _;

use super::{Action, Tool, ToolContext, ToolOutput};
use crate::{
    Answer, Point, ToolCall, Topic, Transcript, TurnError,
    context::contain,
    hook::{Ruling, Site},
    journal::{Entry, Key, Record, ToolStarted, Visit},
    message::short_digest,
    run::{Nests, Room, millis},
    state::State,
    team::Seat,
    trace,
};

pub(crate) const OUTCOME_UNKNOWN: &str = "The run was interrupted during this call, so its outcome is unknown: it may or may not have \
                       taken effect. Find out before you make it again.";
const STATE_NOT_KEPT: &str = "The call ran, but its changes of the shared state were not kept: with those of the \
                              calls beside it, the state would pass the limit of 1 MiB. It gave:";

/// Calls one member's tools during one turn.
pub(crate) struct Caller {
    pub(super) room: Arc<Room>,
    pub(super) seat: Arc<Seat>,
    transcript: Transcript,
    visits: Mutex<Visits>,
    /// The shared state with the changes of this round's finished calls, which share its limit.
    merged: Mutex<State>,
}

/// The member's subagents, and what it has asked of them in this turn.
pub(super) struct Visits {
    pub(super) nests: Nests,
    pub(super) made: Vec<Visit>,
}

/// One call, at its place in the run.
pub(crate) struct Call<'a> {
    pub(crate) key: &'a Key,
    pub(crate) call: &'a ToolCall,
    /// The call whose code makes this one.
    pub(crate) parent: Option<&'a Key>,
    pub(crate) shared: &'a State,
}

impl Call<'_> {
    /// Tells it from another call at the same key.
    pub(super) fn fingerprint(&self) -> String {
        short_digest(&(&self.call.name, &self.call.arguments))
    }
}

/// What to do with its checked arguments, or the output of a call that is not made.
type Plan<'a> = Result<(&'a Action, Value), ToolOutput>;

impl Caller {
    pub(crate) fn new(
        room: Arc<Room>,
        seat: Arc<Seat>,
        transcript: Transcript,
        nests: Nests,
    ) -> Self {
        let visits = Mutex::new(Visits { nests, made: Vec::new() });
        Self { room, seat, transcript, visits, merged: Mutex::default() }
    }

    /// Called before the calls of one reply, with the state from which they all start.
    pub(crate) fn begin_round(&mut self, shared: &State) {
        self.merged = Mutex::new(shared.fork());
    }

    /// Fails a call whose changes of state do not fit beside those of the others of its round.
    fn merge_state(&self, call: &Call<'_>, output: ToolOutput) -> ToolOutput {
        // What code's own calls change is part of the code's result.
        if call.parent.is_some() || self.merged().try_apply(output.shared.clone()).is_ok() {
            return output;
        }
        let content = output.content.with_text(&format!("{STATE_NOT_KEPT}\n{}", output.content));
        ToolOutput { files: output.files, ..ToolOutput::error(content) }
    }

    fn merged(&self) -> MutexGuard<'_, State> {
        self.merged.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn into_visits(self) -> (Nests, Vec<Visit>) {
        let Visits { nests, mut made } =
            self.visits.into_inner().unwrap_or_else(PoisonError::into_inner);
        // Different subagents finish in no fixed order.
        made.sort_by(|one, other| one.name.cmp(&other.name));
        (nests, made)
    }

    pub(super) fn visits(&self) -> MutexGuard<'_, Visits> {
        self.visits.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// With a `refusal`, the call is only recorded.
    pub(crate) async fn call(
        &self,
        call: Call<'_>,
        refusal: Option<String>,
    ) -> Result<ToolOutput, TurnError> {
        let (recorder, source) = (&self.room.recorder, self.seat.member.name());
        let name = self.seat.toolbox.display_name(&call.call.name);
        let site = Site {
            room: &self.room,
            key: call.key,
            member: Some(source),
            tool: Some(name),
            transcript: &self.transcript,
        };
        let output = match recorder.past.call(call.key) {
            Some((start, output)) if start.request == call.fingerprint() => {
                self.recall(&site, &call, start, output).await?
            }
            Some((start, _)) => {
                // Code is not expected to take the same path twice.
                if call.parent.is_none() {
                    let (now, then) = (&call.call.arguments, &start.arguments);
                    recorder.may_differ(
                        call.key,
                        format!("{source} calls {name}({now}), and called {}({then})", start.name),
                    )?;
                }
                self.begin(&site, &call, refusal, start.attempt + 1).await?
            }
            None => self.begin(&site, &call, refusal, 1).await?,
        };
        self.note(name, &output);
        recorder.end_if_asked().await;
        Ok(output)
    }

    /// Tells the stop conditions how a call ended.
    fn note(&self, tool: &str, output: &ToolOutput) {
        if output.is_error { self.room.note_failure(tool) } else { self.room.note_tool(tool) }
    }

    /// Goes on from what the record has of this very call.
    async fn recall(
        &self,
        site: &Site<'_>,
        call: &Call<'_>,
        start: &ToolStarted,
        output: Option<&ToolOutput>,
    ) -> Result<ToolOutput, TurnError> {
        let (recorder, began) = (&self.room.recorder, Instant::now());
        let action = self.seat.toolbox.action(&call.call.name).filter(|_| !start.refused);
        let retold = if let Some(Action::Subagent(subagent)) = action {
            // Its chat is entered even if it is over, since the subagent must remember it.
            let mut before: Vec<_> = recorder.past.at(call.key).collect();
            let after = before.split_off(before.len() - usize::from(output.is_some()));
            recorder.retell(before).await?;
            let fresh = self.delegate(subagent, call, start.attempt, &start.arguments).await?;
            if output.is_none() {
                recorder.may_take(call.key, || "the call comes to its end".into())?;
                let fresh = self.review(site, fresh).await?;
                return self.finish(site, call, fresh, began, None).await;
            }
            after
        } else {
            recorder.past.under(call.key)
        };
        for entry in retold.iter().filter(|entry| entry.key != *call.key) {
            if let Record::ToolFinished { name, output, .. } = &entry.record {
                self.note(name, output);
            }
        }
        recorder.retell(retold).await?;
        if let Some(output) = output {
            if call.parent.is_none() {
                self.merged().apply(output.shared.clone());
            }
            return Ok(output.clone());
        }
        recorder.may_take(call.key, || "the call comes to its end".into())?;
        match action.filter(|action| self.may_repeat(action)) {
            Some(action) => {
                self.carry_out(site, call, Ok((action, start.arguments.clone())), start.attempt + 1)
                    .await
            }
            None => self.finish(site, call, ToolOutput::error(OUTCOME_UNKNOWN), began, None).await,
        }
    }

    fn may_repeat(&self, action: &Action) -> bool {
        let Action::Tool(tool) = action else { return true };
        tool.is_repeatable() || self.room.declares_repeatable(tool.spec().name())
    }

    async fn begin(
        &self,
        site: &Site<'_>,
        call: &Call<'_>,
        refusal: Option<String>,
        attempt: u32,
    ) -> Result<ToolOutput, TurnError> {
        let recorder = &self.room.recorder;
        // All that a replay can find here is a question that was never answered.
        recorder.retell(recorder.past.at(call.key).collect()).await?;
        recorder
            .may_take(call.key, || format!("{} calls {}", self.seat.member.name, call.call.name))?;
        let plan = match refusal {
            Some(refusal) => Err(ToolOutput::error(refusal)),
            None => self.plan(site, call.call).await?,
        };
        let plan = self.approve(site, plan).await?;
        self.carry_out(site, call, plan, attempt).await
    }

    /// Hooks see arguments that have passed the schema, and what they make of them must pass too.
    async fn plan(&self, site: &Site<'_>, call: &ToolCall) -> Result<Plan<'_>, TurnError> {
        let check = |call: &ToolCall| {
            self.seat.toolbox.prepare(&call.name, &call.arguments).map_err(ToolOutput::error)
        };
        let plan = check(call);
        let Ok((_, arguments)) = &plan else { return Ok(plan) };
        Ok(match site.ask(Point::BeforeTool, || vec![arguments.to_string()]).await? {
            Ruling::Unchanged => plan,
            Ruling::Rewritten(mut texts) => {
                let mut call = call.clone();
                call.set_arguments(texts.remove(0));
                check(&call)
            }
            Ruling::Answered(content) => Err(ToolOutput::ok(content)),
            Ruling::Blocked(reason) => Err(ToolOutput::error(format!("Not run: {reason}"))),
        })
    }

    /// A person is asked last, and so about exactly what would run.
    async fn approve<'a>(&self, site: &Site<'_>, plan: Plan<'a>) -> Result<Plan<'a>, TurnError> {
        let tool = site.tool.filter(|tool| self.seat.member.needs_approval(tool));
        let (Some(tool), Ok((_, arguments))) = (tool, &plan) else { return Ok(plan) };
        let topic = Topic::Approval { tool: tool.into(), arguments: arguments.clone() };
        Ok(match self.room.recorder.consult(site.key, site.member, topic).await? {
            Answer::Approve => plan,
            Answer::Deny(reason) | Answer::Text(reason) => Err(ToolOutput::error(
                format!("Not run: a person denied this call. {reason}").trim_end(),
            )),
        })
    }

    async fn carry_out(
        &self,
        site: &Site<'_>,
        call: &Call<'_>,
        plan: Plan<'_>,
        attempt: u32,
    ) -> Result<ToolOutput, TurnError> {
        let (recorder, began) = (&self.room.recorder, Instant::now());
        let start = Record::ToolStarted(ToolStarted {
            source: self.seat.member.name().into(),
            id: call.key.id(recorder.run()),
            name: site.tool.unwrap_or_default().into(),
            arguments: plan.as_ref().map_or(&call.call.arguments, |(_, checked)| checked).clone(),
            parent: call.parent.map(|parent| parent.id(recorder.run())),
            request: call.fingerprint(),
            attempt,
            refused: plan.is_err(),
        });
        let (action, arguments) = match plan {
            Ok(plan) => plan,
            // Stored with its result, so that it can never look like a call that may have run.
            Err(output) => return self.finish(site, call, output, began, Some(start)).await,
        };
        if matches!(action, Action::Tool(tool) if tool.writes_files()) {
            // First, so that a failure here does not look like a script that may have run.
            recorder.workspace.fetch().await?;
        }
        recorder.record(call.key, start).await?;
        // Another call of the same reply may have had the run ended.
        recorder.end_if_asked().await;
        let span =
            trace::tool(site.tool.unwrap_or_default(), &call.key.id(recorder.run()), &arguments);
        let act = async {
            match action {
                Action::Tool(tool) => self.run(&**tool, call, arguments).await,
                Action::Subagent(subagent) => {
                    self.delegate(subagent, call, attempt, &arguments).await
                }
                Action::Handoff(handoff) => {
                    Ok(ToolOutput::ok(format!("Transferred to {}.", handoff.to)))
                }
            }
        };
        let output = self.review(site, act.instrument(span.clone()).await?).await?;
        trace::returned(&span, &output);
        self.finish(site, call, output, began, None).await
    }

    async fn run(
        &self,
        tool: &dyn Tool,
        call: &Call<'_>,
        arguments: Value,
    ) -> Result<ToolOutput, TurnError> {
        let (recorder, context) = (&self.room.recorder, ToolContext::in_run(self, call));
        let output = contain(tool.call(arguments, &context)).await;
        if tool.writes_files() {
            // Before its result, which tells of the files, is stored.
            recorder
                .workspace
                .deposit(recorder.secrets(), |record| recorder.record(call.key, record))
                .await?;
        }
        let mut output =
            output.unwrap_or_else(|panic| ToolOutput::error(format!("The tool failed: {panic}")));
        if call.parent.is_none() {
            output.content = output.content.with_data_url_read();
        }
        let (shared, unfinished) = context.into_effects();
        output.shared = if output.is_error { Default::default() } else { shared };
        if let Some((key, name)) = unfinished {
            let note = format!("The call of `{name}` was interrupted, and may have taken effect.");
            output.content = format!("{}\n[{note}]", output.content).into();
            let (source, id) = (self.seat.member.name().into(), key.id(recorder.run()));
            let record = Record::ToolFinished {
                source,
                id,
                name,
                output: ToolOutput::error(note),
                duration_ms: 0,
            };
            recorder.record(&key, record).await?;
        }
        Ok(output)
    }

    /// Makes a result fit to store, and lets the hooks change it.
    async fn review(
        &self,
        site: &Site<'_>,
        mut output: ToolOutput,
    ) -> Result<ToolOutput, TurnError> {
        let secrets = self.room.recorder.secrets();
        output.content = secrets.scrub_content(output.content);
        output.files = output.files.into_iter().map(|file| secrets.scrub(file)).collect();
        Ok(match site.ask(Point::AfterTool, || vec![output.content.to_string()]).await? {
            Ruling::Unchanged => output,
            Ruling::Rewritten(mut texts) => {
                // A name that a hook took out of the text must not survive in the list.
                output.files.retain(|file| texts[0].contains(file));
                ToolOutput { content: texts.remove(0).into(), ..output }
            }
            Ruling::Answered(content) => ToolOutput::ok(content),
            Ruling::Blocked(reason) => {
                ToolOutput::error(format!("The tool ran, and its result was {reason}"))
            }
        })
    }

    async fn finish(
        &self,
        site: &Site<'_>,
        call: &Call<'_>,
        whole: ToolOutput,
        began: Instant,
        start: Option<Record>,
    ) -> Result<ToolOutput, TurnError> {
        let (recorder, member) = (&self.room.recorder, &self.seat.member);
        let whole = self.merge_state(call, whole);
        let output =
            ToolOutput { content: whole.content.shortened(member.limits.output), ..whole.clone() };
        let end = Record::ToolFinished {
            source: member.name().into(),
            id: call.key.id(recorder.run()),
            name: site.tool.unwrap_or_default().into(),
            output: output.clone(),
            duration_ms: millis(began.elapsed()),
        };
        let entries =
            start.into_iter().chain([end]).map(|record| Entry { key: call.key.clone(), record });
        recorder.record_all(entries.collect()).await?;
        // The limit is for the model's sake, and code needs the whole.
        Ok(if call.parent.is_some() { whole } else { output })
    }
}
