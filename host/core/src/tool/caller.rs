//! Makes one tool call for a member: through the hooks, and into the journal.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, PoisonError},
};

use serde_json::Value;
use tokio::time::Instant;

use super::{Tool, ToolContext, ToolOutput};
use crate::{
    Point, ToolCall, Transcript,
    context::contain,
    hook::{Ruling, Site},
    journal::{Entry, Key, Record, StoreError},
    run::{Recorder, millis},
    team::Seat,
    text::shorten,
};

/// Calls one member's tools during one turn.
pub(crate) struct Caller {
    pub(super) recorder: Arc<Recorder>,
    pub(super) seat: Arc<Seat>,
    transcript: Transcript,
    /// Those that ran without error.
    tools_run: Mutex<BTreeSet<String>>,
}

/// The tool to run with its checked arguments, or the output of a call that is not made.
type Plan<'a> = Result<(&'a dyn Tool, Value), ToolOutput>;

impl Caller {
    pub(crate) fn new(recorder: Arc<Recorder>, seat: Arc<Seat>, transcript: Transcript) -> Self {
        Self { recorder, seat, transcript, tools_run: Mutex::default() }
    }

    pub(crate) fn into_tools_run(self) -> Vec<String> {
        self.tools_run.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter().collect()
    }

    /// With a `refusal`, the call is only recorded. `parent` is the call whose code makes this one.
    pub(crate) async fn call(
        &self,
        key: &Key,
        call: &ToolCall,
        refusal: Option<String>,
        parent: Option<&Key>,
    ) -> Result<ToolOutput, StoreError> {
        let (recorder, Seat { member, toolbox }) = (&*self.recorder, &*self.seat);
        let (source, id, name) = (member.name(), key.call_id(), toolbox.display_name(&call.name));
        let site = Site {
            recorder,
            key,
            member: Some(source),
            tool: Some(name),
            transcript: &self.transcript,
        };
        let plan = match refusal {
            Some(refusal) => Err(ToolOutput::error(refusal)),
            None => self.plan(&site, call).await?,
        };
        let start = Record::ToolStarted {
            source: source.into(),
            id: id.clone(),
            name: name.into(),
            arguments: plan.as_ref().map_or(&call.arguments, |(_, checked)| checked).clone(),
            parent: parent.map(Key::call_id),
            attempt: 1,
        };

        let began = Instant::now();
        let (whole, mut records) = match plan {
            Ok((tool, arguments)) => {
                recorder.record(key, start).await?;
                (self.run(&site, tool, arguments, parent.is_some()).await?, Vec::new())
            }
            // Stored with its result, so that it can never look like a call that may have run.
            Err(output) => (output, vec![start]),
        };
        if !whole.is_error {
            self.tools_run.lock().unwrap_or_else(PoisonError::into_inner).insert(name.into());
        }

        let content = shorten(whole.content.text(), member.limits.output).as_ref().into();
        let output = ToolOutput { content, ..whole.clone() };
        let (source, name, duration_ms) = (source.into(), name.into(), millis(began.elapsed()));
        records.push(Record::ToolFinished {
            source,
            id,
            name,
            output: output.clone(),
            duration_ms,
        });
        recorder
            .record_all(
                records.into_iter().map(|record| Entry { key: key.clone(), record }).collect(),
            )
            .await?;
        recorder.end_if_asked().await;
        // The limit is for the model's sake. Code is never resumed, so it need not match the record.
        Ok(if parent.is_some() { whole } else { output })
    }

    /// Hooks see arguments that have passed the schema, and what they make of them must pass too.
    async fn plan(&self, site: &Site<'_>, call: &ToolCall) -> Result<Plan<'_>, StoreError> {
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

    async fn run(
        &self,
        site: &Site<'_>,
        tool: &dyn Tool,
        arguments: Value,
        is_from_code: bool,
    ) -> Result<ToolOutput, StoreError> {
        // Another call of the same reply may have had the run ended.
        self.recorder.end_if_asked().await;
        let context = ToolContext::in_run(self, site.key, is_from_code);
        let output = contain(tool.call(arguments, &context)).await;
        let mut output =
            output.unwrap_or_else(|panic| ToolOutput::error(format!("The tool failed: {panic}")));
        if let Some((key, name)) = context.into_unfinished() {
            let note = format!("The call of `{name}` was interrupted, and may have taken effect.");
            output.content = format!("{}\n[{note}]", output.content).into();
            let (source, id) = (self.seat.member.name().into(), key.call_id());
            let record = Record::ToolFinished {
                source,
                id,
                name,
                output: ToolOutput::error(note),
                duration_ms: 0,
            };
            self.recorder.record(&key, record).await?;
        }
        let secrets = self.recorder.secrets();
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
}
