//! The workflow of a run: one turn after another, until the journal says that it has stopped.
//!
//! Temporal replays this code against histories that earlier releases wrote. So its names and
//! payloads stay as they are, and a change in what it does needs `patched`.

#![expect(unreachable_pub, reason = "Temporal's macros need public methods")]

use std::{pin::pin, time::Duration};

use folkmoot_core::types::{Stop, StopKind};
use serde::{Deserialize, Serialize};
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ActivityExecutionError, ActivityOptions, ApplicationFailure, LocalActivityOptions,
    SyncWorkflowContext, WorkflowCancellationToken, WorkflowContext, WorkflowContextView,
    WorkflowResult, WorkflowTermination, workflows::select,
};

use crate::{Activities, client::cause, turns::Progress};

/// A worker that is silent for this long has lost its turn.
const SILENCE: Duration = Duration::from_secs(20);
/// A turn's own limits end it long before.
const LONGEST_TURN: Duration = Duration::from_hours(7 * 24);
/// Of one turn, when workers are lost or their store fails.
const ATTEMPTS: u32 = 20;
/// How often in a row a turn is offered again, since another worker may have the right team.
const OFFERS: u32 = 30;
const BETWEEN_OFFERS: Duration = Duration::from_secs(1);
/// After this many the workflow continues as new, so that its history stays short.
const STEPS: u32 = 200;
/// Then the workflow of a parked run ends. An answer that comes later starts another.
const LONGEST_WAIT: Duration = Duration::from_hours(30 * 24);

/// All that the workflow knows.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Docket {
    pub(crate) run: String,
    /// Holds for the next turn only.
    pub(crate) accepts_changes: bool,
    ending: Option<Ending>,
    /// Of the next turn, so far.
    pub(crate) refusals: u32,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// At once.
    Cancel,
    /// After the turn.
    Stop,
}

impl Docket {
    pub(crate) fn new(run: &str) -> Self {
        Self { run: run.into(), ..Self::default() }
    }
}

#[workflow]
pub struct RunWorkflow {
    docket: Docket,
    /// Whether the journal may have changed since the latest step began.
    is_resumed: bool,
}

#[workflow_methods]
impl RunWorkflow {
    #[init]
    pub fn new(_: &WorkflowContextView, docket: Docket) -> Self {
        Self { docket, is_resumed: false }
    }

    #[run(name = "folkmoot.run")]
    pub async fn run(context: &mut WorkflowContext<Self>) -> WorkflowResult<StopKind> {
        for _ in 0..STEPS {
            let Some(kind) = step(context).await? else { continue };
            if context.cancellation_token().is_cancelled() && kind != StopKind::Waiting {
                return Err(WorkflowTermination::cancelled());
            }
            if context.state(|this| this.is_resumed)
                || kind == StopKind::Waiting && is_woken(context).await
            {
                continue;
            }
            return match kind {
                StopKind::Error => Err(ApplicationFailure::non_retryable(
                    "the run failed; `folkmoot runs show` says why",
                )
                .into()),
                kind => Ok(kind),
            };
        }
        let docket = context.state(|this| this.docket.clone());
        match context.continue_as_new(docket, Default::default())? {}
    }

    /// The journal has an answer, an approval, or leave to go on.
    #[signal]
    pub fn resume(&mut self, _: &mut SyncWorkflowContext<Self>, accepts_changes: bool) {
        self.is_resumed = true;
        self.docket.accepts_changes |= accepts_changes;
        self.docket.ending = None;
    }

    #[signal]
    pub fn end(&mut self, _: &mut SyncWorkflowContext<Self>, ending: Ending) {
        if !self.is_cancelled() {
            self.docket.ending = Some(ending);
        }
    }
}

impl RunWorkflow {
    fn is_cancelled(&self) -> bool {
        self.docket.ending == Some(Ending::Cancel)
    }
}

type Context = WorkflowContext<RunWorkflow>;

/// Has a turn taken or the run ended, and says how it has stopped if it has.
async fn step(context: &Context) -> WorkflowResult<Option<StopKind>> {
    let (ending, docket) = context.state_mut(|this| {
        this.is_resumed = false;
        (this.docket.ending.take(), this.docket.clone())
    });
    let stop = match ending {
        _ if context.cancellation_token().is_cancelled() => Stop::cancelled(),
        Some(Ending::Cancel) => Stop::cancelled(),
        Some(Ending::Stop) => Stop::external(),
        None => match turn(context, docket.clone()).await {
            Ok(Progress::Taken { stop }) => {
                context.state_mut(|this| {
                    this.docket.refusals = 0;
                    this.docket.accepts_changes &= this.is_resumed;
                });
                return Ok(stop);
            }
            Ok(Progress::Refused { .. }) if docket.refusals < OFFERS => {
                context.state_mut(|this| this.docket.refusals += 1);
                context.timer(BETWEEN_OFFERS).await;
                return Ok(None);
            }
            Ok(Progress::Refused { reason }) => Stop::error(reason),
            Err(ActivityExecutionError::Cancelled(_)) => return Ok(None),
            Err(error) => Stop::error(format!("no worker could take the turn: {}", cause(&error))),
        },
    };
    context.state_mut(|this| this.docket.refusals = 0);
    // A local activity does not queue behind turns. It goes on even if the workflow is cancelled.
    let options = LocalActivityOptions::builder()
        .start_to_close_timeout(2 * SILENCE)
        .retry_policy(retries(0))
        .cancellation_token(WorkflowCancellationToken::new());
    Ok(Some(
        context
            .execute_local_activity(Activities::end, (docket.run, stop), options.build())
            .await?,
    ))
}

async fn turn(context: &Context, docket: Docket) -> Result<Progress, ActivityExecutionError> {
    let token = context.cancellation_token().child_token();
    let options = ActivityOptions::with_start_to_close_timeout(LONGEST_TURN)
        .heartbeat_timeout(SILENCE)
        .retry_policy(retries(ATTEMPTS))
        .cancellation_token(token.clone());
    let mut turn = pin!(context.execute_activity(Activities::turn, docket, options.build()));
    select! {
        progress = turn => return progress,
        _ = context.wait_condition(RunWorkflow::is_cancelled) => token.cancel(),
    }
    turn.await
}

/// Waits for a person, with no worker held.
async fn is_woken(context: &Context) -> bool {
    select! {
        _ = context.wait_condition(|this| this.is_resumed || this.is_cancelled()) => true,
        _ = context.timer(LONGEST_WAIT) => context.cancellation_token().is_cancelled(),
    }
}

/// 0 attempts are any number.
fn retries(attempts: u32) -> RetryPolicy {
    RetryPolicy::builder()
        .initial_interval(Duration::from_millis(200))
        .maximum_interval(Duration::from_secs(10))
        .maximum_attempts(attempts)
        .build()
}

#[cfg(test)]
mod tests {
    use temporalio_client::WorkflowHistory;
    use temporalio_sdk::workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions};

    use super::*;

    /// In it a run takes a turn, is parked, is answered, and is cancelled in its next turn.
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
