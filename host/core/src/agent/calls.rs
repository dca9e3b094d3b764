//! Runs the tool calls of one reply side by side, and journals each.

use std::sync::Arc;

use futures_util::future::try_join_all;
use serde_json::Value;
use tokio::{sync::Semaphore, time::Instant};

use super::Turn;
use crate::{
    Tool, ToolCall, ToolContext, ToolOutput,
    context::contain,
    journal::{Entry, Key, Record, StoreError},
    run::millis,
    text::shorten,
};

pub(super) struct Results {
    /// In the order of the calls.
    pub(super) outputs: Vec<ToolOutput>,
    /// Whether the breaker refused every call.
    pub(super) all_tripped: bool,
}

/// The tool and its checked arguments, or why the call is refused.
type Plan<'a> = Result<(&'a dyn Tool, Value), String>;

impl Turn {
    pub(super) async fn run_calls(
        &mut self,
        step: &Key,
        calls: &[ToolCall],
    ) -> Result<Results, StoreError> {
        let seat = Arc::clone(&self.seat);
        let names: Vec<&str> =
            calls.iter().map(|call| seat.toolbox.display_name(&call.name)).collect();
        let admitted: Vec<_> = names
            .iter()
            .zip(calls)
            .map(|(name, call)| self.breaker.admit(name, &call.arguments))
            .collect();
        let all_tripped = admitted.iter().all(Result::is_err);

        let slots = Semaphore::new(seat.member.limits.parallel.min(Semaphore::MAX_PERMITS));
        let work = calls.iter().zip(&names).zip(admitted).enumerate().map(
            |(index, ((call, name), admitted))| {
                let (turn, slots) = (&*self, &slots);
                let plan =
                    admitted.and_then(|()| seat.toolbox.prepare(&call.name, &call.arguments));
                async move {
                    let _slot = slots.acquire().await;
                    turn.run_call(&step.child(index), name, &call.arguments, plan).await
                }
            },
        );
        let outputs = try_join_all(work).await?;

        let outcomes = || names.iter().zip(&outputs).map(|(name, output)| (*name, output.is_error));
        self.breaker.learn(outcomes());
        self.tools_run
            .extend(outcomes().filter(|(_, failed)| !failed).map(|(name, _)| name.to_owned()));
        Ok(Results { outputs, all_tripped })
    }

    async fn run_call(
        &self,
        key: &Key,
        name: &str,
        given: &Value,
        plan: Plan<'_>,
    ) -> Result<ToolOutput, StoreError> {
        let (recorder, member) = (&*self.context.recorder, &self.seat.member);
        let (source, id) = (member.name().to_owned(), key.call_id());
        let arguments = plan.as_ref().map_or(given, |(_, checked)| checked).clone();
        let start = Record::ToolStarted {
            source: source.clone(),
            id: id.clone(),
            name: name.into(),
            arguments,
            attempt: 1,
        };

        let began = Instant::now();
        let mut records = Vec::new();
        let mut output = match plan {
            Ok((tool, arguments)) => {
                recorder.record(key, start).await?;
                let context = ToolContext { recorder, key, caller: &source };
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
        let whole = recorder.secrets().scrub_content(output.content);
        output.content = shorten(whole.text(), member.limits.output).as_ref().into();

        let duration_ms = millis(began.elapsed());
        records.push(Record::ToolFinished {
            source,
            id,
            name: name.into(),
            output: output.clone(),
            duration_ms,
        });
        recorder
            .record_all(
                records.into_iter().map(|record| Entry { key: key.clone(), record }).collect(),
            )
            .await?;
        Ok(output)
    }
}
