//! Calls an agent, a selector or a condition of the app, and records what it did.
//!
//! A plugin is run again when its turn is, because its clocks and its network are recorded. The
//! app's function can do anything, so it is the call as a whole that is recorded: the operations
//! that it asked for, and its result. Running the turn again repeats those, without the function.

use folkmoot_core::role::{Observations, Prompt};
use folkmoot_host::{Context, Selection, Turn, TurnError};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

use super::{Function, members};
use crate::{
    app::{Callback, Reply, parse_result},
    failure::{Failure, FailureKind},
    message::parse,
};

/// The most calls of models and tools in one call of a function. Waiting for them is not timed.
const STEP_LIMIT: usize = 1000;

/// The context that the engine has given the function's role.
pub(super) enum Handle<'a> {
    Agent(&'a mut Turn),
    Selector(&'a mut Selection),
    Condition(&'a mut Context),
}

/// Journals hold this as JSON, so no name in it may change.
#[derive(Serialize, Deserialize)]
struct RecordedCall {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    operations: Vec<Operation>,
    outcome: Outcome,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Returned(Value),
    Failed(String),
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "operation", rename_all = "snake_case")]
enum Operation {
    SetState { key: String, value: Value },
    SetShared { key: String, value: Value },
    Explain { reason: String },
    Ask(Prompt),
    CallTool { name: String, arguments: Value },
}

pub(super) async fn call<T: DeserializeOwned>(
    function: &Function,
    mut handle: Handle<'_>,
    params: Value,
) -> Result<T, TurnError> {
    let observations = Observations::of(handle.context());
    let recorded = observations.recorded().pop();
    let outcome = match recorded.and_then(|value| serde_json::from_value(value).ok()) {
        Some(recorded) => repeat(recorded, &mut handle).await?,
        None if handle.context().is_replay() => Outcome::Failed("its call is not recorded".into()),
        None => {
            let callback = start(function, &mut handle, params).map_err(TurnError::Failed)?;
            let finished = follow(function, callback, &mut handle).await?;
            observations.record(json!(finished)).await?;
            finished.outcome
        }
    };
    // A graph asks several conditions through one context.
    observations.next_section();
    match outcome {
        Outcome::Returned(value) => serde_json::from_value(value)
            .map_err(|error| TurnError::failed(format!("its result cannot be used: {error}"))),
        Outcome::Failed(reason) => Err(TurnError::Failed(reason)),
    }
}

fn start(function: &Function, handle: &mut Handle, mut params: Value) -> Result<Callback, String> {
    let method = match handle {
        Handle::Agent(_) => "agent",
        Handle::Selector(_) => "selector",
        Handle::Condition(_) => "condition",
    };
    let context = handle.context();
    params["key"] = function.key().into();
    params["members"] = members(context.members());
    params["user"] = context.user().into();
    params["session"] = context.session().into();
    params["state"] = json!(context.all_state());
    params["shared"] = json!(context.all_shared());
    let request = function.request(Some(context.run_id()))?;
    Ok(request.call_with_chat(method, params, &context.transcript()))
}

/// Carries out the function's operations until it ends.
async fn follow(
    function: &Function,
    mut callback: Callback,
    handle: &mut Handle<'_>,
) -> Result<RecordedCall, TurnError> {
    let mut operations = Vec::new();
    let mut time_left = function.signature.timeout;
    let mut steps = 0;
    let outcome = loop {
        let waiting_since = Instant::now();
        let (params, responder) = match timeout(time_left, callback.next()).await {
            Ok(Reply::Operation { params, responder }) => (params, responder),
            Ok(Reply::Returned(result)) => {
                break parse_result(result).map_or_else(Outcome::Failed, Outcome::Returned);
            }
            Ok(Reply::Raised(error)) => break Outcome::Failed(error),
            Err(_) => break Outcome::Failed(function.timed_out()),
        };
        time_left = time_left.saturating_sub(waiting_since.elapsed());

        let operation: Operation = match parse(params.as_deref()) {
            Ok(operation) => operation,
            Err(error) => break Outcome::Failed(format!("it sent an invalid value: {error}")),
        };
        steps += usize::from(operation.is_step());
        if steps > STEP_LIMIT {
            break Outcome::Failed(format!("it made more than {STEP_LIMIT} calls in one turn"));
        }
        let result = handle.perform(&operation).await;
        let is_step = operation.is_step();
        operations.push(operation);
        match result {
            // A tool may have changed the shared state.
            Ok(text) if is_step => responder
                .respond(Ok(json!({ "text": text, "shared": handle.context().all_shared() }))),
            Ok(_) => {}
            Err(TurnError::Failed(reason)) if is_step => {
                responder.respond(Err::<(), _>(Failure::new(FailureKind::Step, reason)));
            }
            // The function does not wait for these operations, so it cannot be told.
            Err(TurnError::Failed(reason)) => break Outcome::Failed(reason),
            Err(fatal) => return Err(fatal),
        }
    };
    Ok(RecordedCall { operations, outcome })
}

/// The steps are answered from the journal, as a plugin's would be.
async fn repeat(recorded: RecordedCall, handle: &mut Handle<'_>) -> Result<Outcome, TurnError> {
    for operation in &recorded.operations {
        if let Err(error) = handle.perform(operation).await
            && error.is_fatal()
        {
            return Err(error);
        }
    }
    Ok(recorded.outcome)
}

impl Operation {
    fn is_step(&self) -> bool {
        matches!(self, Self::Ask(_) | Self::CallTool { .. })
    }
}

impl Handle<'_> {
    fn context(&mut self) -> &mut Context {
        match self {
            Self::Agent(turn) => turn.context_mut(),
            Self::Selector(selection) => selection.context_mut(),
            Self::Condition(context) => context,
        }
    }

    /// Returns the text that a step gives. For any other operation that is empty.
    async fn perform(&mut self, operation: &Operation) -> Result<String, TurnError> {
        match (operation, self) {
            (Operation::SetState { key, value }, handle) => {
                handle.context().set_state(key, value.clone())?;
            }
            (Operation::SetShared { key, value }, handle) => {
                handle.context().set_shared(key, value.clone())?;
            }
            (Operation::Explain { reason }, Self::Selector(selection)) => selection.explain(reason),
            (Operation::Ask(prompt), Self::Selector(selection)) => {
                let request = prompt.to_request(&selection.context().transcript());
                return Ok(selection.ask(request).await?.to_string());
            }
            (Operation::Ask(prompt), Self::Agent(turn)) => {
                let request = prompt.to_request(&turn.context().transcript());
                return Ok(turn.ask(request).await?.to_string());
            }
            (Operation::CallTool { name, arguments }, Self::Agent(turn)) => {
                let output = turn.call_tool(name, arguments.clone()).await?;
                if output.is_error {
                    return Err(TurnError::failed(output.content));
                }
                return Ok(output.content.to_string());
            }
            _ => return Err(TurnError::failed("a function in this role cannot do that")),
        }
        Ok(String::new())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_stored_name_is_read_and_written_back_the_same() -> serde_json::Result<()> {
        let operations = json!([
            { "operation": "set_state", "key": "a", "value": 1 },
            { "operation": "set_shared", "key": "b", "value": [2] },
            { "operation": "explain", "reason": "c" },
            {
                "operation": "ask", "instructions": "d", "transcript": true,
                "messages": [["user", "e"]], "tools": false,
            },
            { "operation": "call_tool", "name": "f", "arguments": {} },
        ]);
        for stored in [
            json!({ "operations": operations, "outcome": { "returned": "g" } }),
            json!({ "outcome": { "failed": "h" } }),
        ] {
            assert_eq!(json!(RecordedCall::deserialize(&stored)?), stored);
        }
        Ok(())
    }
}
