//! Makes one tool call for a member, and journals it.

use std::{
    collections::BTreeSet,
    path::Path,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicU32, Ordering},
    },
};

use serde_json::Value;
use tokio::time::Instant;

use super::{ToolOutput, ToolSpec};
use crate::{
    Level, ToolCall,
    context::contain,
    journal::{Entry, Key, Record, StoreError, storable},
    run::{Recorder, millis},
    team::Seat,
    text::shorten,
};

/// Calls one member's tools during one turn.
pub(crate) struct Caller {
    recorder: Arc<Recorder>,
    seat: Arc<Seat>,
    /// Those that ran without error.
    tools_run: Mutex<BTreeSet<String>>,
}

impl Caller {
    pub(crate) fn new(recorder: Arc<Recorder>, seat: Arc<Seat>) -> Self {
        Self { recorder, seat, tools_run: Mutex::default() }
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
        let (recorder, Seat { member, toolbox }) = (&self.recorder, &*self.seat);
        let (source, id, name) = (member.name(), key.call_id(), toolbox.display_name(&call.name));
        let plan = refusal.map_or_else(|| toolbox.prepare(&call.name, &call.arguments), Err);
        let start = Record::ToolStarted {
            source: source.into(),
            id: id.clone(),
            name: name.into(),
            arguments: plan.as_ref().map_or(&call.arguments, |(_, checked)| checked).clone(),
            parent: parent.map(Key::call_id),
            attempt: 1,
        };

        let began = Instant::now();
        let mut records = Vec::new();
        let mut whole = match plan {
            Ok((tool, arguments)) => {
                recorder.record(key, start).await?;
                let context = ToolContext {
                    caller: self,
                    key,
                    is_from_code: parent.is_some(),
                    calls: 0.into(),
                };
                let output = contain(tool.call(arguments, &context)).await;
                output
                    .unwrap_or_else(|panic| ToolOutput::error(format!("The tool failed: {panic}")))
            }
            Err(refusal) => {
                // Stored with its result, so that it can never look like a call that may have run.
                records.push(start);
                ToolOutput::error(refusal)
            }
        };
        whole.content = recorder.secrets().scrub_content(whole.content);
        whole.files = whole.files.into_iter().map(|file| recorder.secrets().scrub(file)).collect();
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
        // The limit is for the model's sake. Code is never resumed, so it need not match the record.
        Ok(if parent.is_some() { whole } else { output })
    }
}

/// The circumstances of one tool call.
pub struct ToolContext<'a> {
    caller: &'a Caller,
    key: &'a Key,
    is_from_code: bool,
    calls: AtomicU32,
}

impl ToolContext<'_> {
    /// The member that calls.
    pub fn caller(&self) -> &str {
        self.caller.seat.member.name()
    }

    /// Unique to this call of this run, and the same if the call is made again.
    pub fn idempotency_key(&self) -> String {
        format!("{}-{}", self.caller.recorder.run(), self.key.call_id())
    }

    /// The run's folder. It may not exist yet.
    pub fn workspace(&self) -> &Path {
        self.caller.recorder.workspace()
    }

    /// Writes a line to the run's log.
    pub async fn log(&self, level: Level, text: &str) {
        self.caller.recorder.log(self.key, Some(self.caller()), level, text).await;
    }

    /// Whether code is making this call, and so holds an execution slot already.
    #[doc(hidden)]
    pub fn is_from_code(&self) -> bool {
        self.is_from_code
    }

    /// The member's tools that code may call.
    #[doc(hidden)]
    pub fn tools_for_code(&self) -> impl Iterator<Item = &ToolSpec> {
        self.caller.seat.toolbox.for_code()
    }

    /// Calls one of those on behalf of code.
    #[doc(hidden)]
    pub async fn call_from_code(&self, name: &str, arguments: Value) -> ToolOutput {
        let key = self.key.child(self.calls.fetch_add(1, Ordering::Relaxed));
        let secrets = self.caller.recorder.secrets();
        let call = ToolCall::new(secrets.scrub(name), secrets.scrub_json(storable(arguments)));
        let is_allowed = self.tools_for_code().any(|tool| tool.name() == name);
        let refusal =
            (!is_allowed).then(|| format!("Code cannot call `{}`.", shorten(&call.name, 100)));
        // A store that is failing ends the run when the code's own result is written.
        let output = self.caller.call(&key, &call, refusal, Some(self.key)).await;
        output.unwrap_or_else(|error| ToolOutput::error(error.to_string()))
    }
}
