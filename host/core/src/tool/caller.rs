//! Makes one tool call for a member, and journals it.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, PoisonError},
};

use tokio::time::Instant;

use super::{ToolContext, ToolOutput};
use crate::{
    ToolCall,
    context::contain,
    journal::{Entry, Key, Record, StoreError},
    run::{Recorder, millis},
    team::Seat,
    text::shorten,
};

/// Calls one member's tools during one turn.
pub(crate) struct Caller {
    pub(super) recorder: Arc<Recorder>,
    pub(super) seat: Arc<Seat>,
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
                let context = ToolContext::in_run(self, key, parent.is_some());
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
