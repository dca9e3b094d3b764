//! The workflow of a run: one turn after another, until the journal says that it has stopped.
//!
//! Temporal replays this code against histories that earlier releases wrote. So the names of the
//! workflow and its signals never change, and any change in what it does needs Temporal's `patched`.

#![expect(unreachable_pub, reason = "Temporal's macros need public methods")]

use std::{pin::pin, time::Duration};

use folkmoot_core::types::{Stop, StopKind};
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ActivityExecutionError, ActivityOptions, ApplicationFailure, LocalActivityOptions,
    SyncWorkflowContext, WorkflowCancellationToken, WorkflowContext, WorkflowContextView,
    WorkflowResult, WorkflowTermination, workflows::select,
};

use crate::{
    activities::Activities,
    error::cause,
    payloads::{EndRequest, TurnOutcome, WorkflowState},
};

/// A worker that sends no heartbeat for this long loses its turn.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(20);
/// Temporal requires a limit. A turn's own limits end it long before this one.
const TURN_TIMEOUT: Duration = Duration::from_hours(7 * 24);
/// How often one turn is attempted, when workers are lost or their store fails.
const MAX_ATTEMPTS: u32 = 20;
/// Temporal reads this number of attempts as no limit.
const UNLIMITED_ATTEMPTS: u32 = 0;
/// How often a refused turn is offered again, since another worker may have the right team.
const MAX_REFUSALS: u32 = 30;
const DELAY_AFTER_REFUSAL: Duration = Duration::from_secs(1);
/// After this many iterations the workflow continues as new, so that its history stays short.
const MAX_ITERATIONS: u32 = 200;
/// The workflow of a waiting run ends after this time. A later answer starts a new workflow.
const MAX_WAIT: Duration = Duration::from_hours(30 * 24);

#[workflow]
pub struct RunWorkflow {
    state: WorkflowState,
    /// Whether the journal may have changed since the current iteration began.
    is_resumed: bool,
}

#[workflow_methods]
impl RunWorkflow {
    #[init]
    pub fn new(_: &WorkflowContextView, state: WorkflowState) -> Self {
        Self { state, is_resumed: false }
    }

    #[run(name = "folkmoot.run")]
    pub async fn run(context: &mut WorkflowContext<Self>) -> WorkflowResult<StopKind> {
        for _ in 0..MAX_ITERATIONS {
            let Some(kind) = advance(context).await? else { continue };
            if context.cancellation_token().is_cancelled() && kind != StopKind::Waiting {
                return Err(WorkflowTermination::cancelled());
            }
            if context.state(|this| this.is_resumed) {
                continue;
            }
            if kind == StopKind::Waiting && wait_for_signal(context).await {
                continue;
            }
            if kind == StopKind::Error {
                let message = "the run failed; `folkmoot runs show` says why";
                return Err(ApplicationFailure::non_retryable(message).into());
            }
            return Ok(kind);
        }
        let state = context.state(|this| this.state.clone());
        match context.continue_as_new(state, Default::default())? {}
    }

    /// Signals that the run can continue, for example because the journal now has an answer.
    #[signal]
    pub fn resume(&mut self, _: &mut SyncWorkflowContext<Self>, accepts_changes: bool) {
        self.is_resumed = true;
        self.state.accepts_changes |= accepts_changes;
        self.state.end_request = None;
    }

    /// Signals that the run must end. A request to stop never replaces a request to cancel.
    #[signal]
    pub fn end(&mut self, _: &mut SyncWorkflowContext<Self>, request: EndRequest) {
        if !self.is_cancelled() {
            self.state.end_request = Some(request);
        }
    }
}

impl RunWorkflow {
    fn is_cancelled(&self) -> bool {
        self.state.end_request == Some(EndRequest::Cancel)
    }
}

type Context = WorkflowContext<RunWorkflow>;

/// Has a worker take one turn, or else ends the run. Returns the run's stop, if it has stopped.
async fn advance(context: &Context) -> WorkflowResult<Option<StopKind>> {
    let end_request = context.state_mut(|this| {
        this.is_resumed = false;
        this.state.end_request.take()
    });
    let state = context.state(|this| this.state.clone());
    let stop = match end_request {
        _ if context.cancellation_token().is_cancelled() => Stop::cancelled(),
        Some(EndRequest::Cancel) => Stop::cancelled(),
        Some(EndRequest::Stop) => Stop::external(),
        None => match offer_turn(context, state.clone()).await {
            Ok(TurnOutcome::Taken { stop }) => {
                context.state_mut(|this| {
                    this.state.refusals = 0;
                    this.state.accepts_changes &= this.is_resumed;
                });
                return Ok(stop);
            }
            Ok(TurnOutcome::Refused { .. }) if state.refusals < MAX_REFUSALS => {
                context.state_mut(|this| this.state.refusals += 1);
                context.timer(DELAY_AFTER_REFUSAL).await;
                return Ok(None);
            }
            Ok(TurnOutcome::Refused { reason }) => Stop::error(reason),
            Err(ActivityExecutionError::Cancelled(_)) => return Ok(None),
            Err(error) => Stop::error(format!("no worker could take the turn: {}", cause(&error))),
        },
    };
    context.state_mut(|this| this.state.refusals = 0);
    Ok(Some(end_run(context, state.run, stop).await?))
}

async fn offer_turn(
    context: &Context,
    state: WorkflowState,
) -> Result<TurnOutcome, ActivityExecutionError> {
    let token = context.cancellation_token().child_token();
    let options = ActivityOptions::with_start_to_close_timeout(TURN_TIMEOUT)
        .heartbeat_timeout(HEARTBEAT_TIMEOUT)
        .retry_policy(retry_policy(MAX_ATTEMPTS))
        .cancellation_token(token.clone());
    let mut turn = pin!(context.execute_activity(Activities::turn, state, options.build()));
    select! {
        outcome = turn => return outcome,
        _ = context.wait_condition(RunWorkflow::is_cancelled) => token.cancel(),
    }
    turn.await
}

/// This is a local activity, so that it does not queue behind turns. It has its own cancellation
/// token, so that it also runs in a workflow that is cancelled.
async fn end_run(context: &Context, run: String, stop: Stop) -> WorkflowResult<StopKind> {
    let options = LocalActivityOptions::builder()
        .start_to_close_timeout(2 * HEARTBEAT_TIMEOUT)
        .retry_policy(retry_policy(UNLIMITED_ATTEMPTS))
        .cancellation_token(WorkflowCancellationToken::new());
    Ok(context.execute_local_activity(Activities::end, (run, stop), options.build()).await?)
}

/// Waits, without holding a worker, until the run is resumed or cancelled. Returns `false` if neither
/// happens in time.
async fn wait_for_signal(context: &Context) -> bool {
    select! {
        _ = context.wait_condition(|this| this.is_resumed || this.is_cancelled()) => true,
        _ = context.timer(MAX_WAIT) => context.cancellation_token().is_cancelled(),
    }
}

fn retry_policy(max_attempts: u32) -> RetryPolicy {
    RetryPolicy::builder()
        .initial_interval(Duration::from_millis(200))
        .maximum_interval(Duration::from_secs(10))
        .maximum_attempts(max_attempts)
        .build()
}

#[cfg(test)]
mod tests {
    use temporalio_client::WorkflowHistory;
    use temporalio_sdk::workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions};

    use super::*;

    /// In this history a run takes a turn, waits, is answered, and is cancelled in its next turn.
    #[tokio::test]
    async fn a_history_of_the_first_release_replays() -> Result<(), Box<dyn std::error::Error>> {
        let json = std::fs::read(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../../tests/fixtures/workflow-1.json"
        ))?;
        let options = WorkflowReplayerOptions::new().register_workflow::<RunWorkflow>()?.build();
        Ok(WorkflowReplayer::new(options)?
            .replay_workflow(WorkflowHistory::from_json(&json)?)
            .await?)
    }
}
