//! Asks Temporal for turns.

use std::{error::Error, num::NonZeroUsize, pin::pin, time::Duration};

use futures_util::{FutureExt as _, TryFutureExt as _, future::LocalBoxFuture};
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::{
    Runtime, Worker, WorkerOptions,
    runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder},
};
use tokio::sync::Semaphore;

use crate::{Activities, Temporal, TemporalError, turns::HEARTBEAT, workflow::RunWorkflow};

/// For the workflows' own steps, which take no time.
const STEP_SLOTS: usize = 100;
/// How long a workflow's step waits for the worker that took its last, which may be dead.
const LOYALTY: Duration = Duration::from_secs(2);

/// Takes up to `slots` turns at once until `stop` is done, and gives those under way `drain` to end.
///
/// # Errors
///
/// If Temporal will not have this worker. While it cannot be reached, the worker waits.
pub fn work<'a>(
    temporal: Temporal,
    turns: Activities,
    (slots, drain): (NonZeroUsize, Duration),
    stop: LocalBoxFuture<'a, ()>,
) -> LocalBoxFuture<'a, Result<(), TemporalError>> {
    let (client, task_queue) = (temporal.client.clone(), temporal.task_queue.clone());
    let work = async move {
        let tuner = TunerHolder::builder()
            .activity_task_slot_supplier(FixedSizeSlotSupplier::new(
                slots.get().min(Semaphore::MAX_PERMITS),
            ))
            .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(STEP_SLOTS))
            .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(STEP_SLOTS))
            .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
        let options = WorkerOptions::new(task_queue)
            .register_workflow::<RunWorkflow>()?
            .register_activities(turns)
            // The default is a hash of the whole program, which is slow to make.
            .deployment_options(WorkerDeploymentOptions::from_build_id(
                env!("CARGO_PKG_VERSION").into(),
            ))
            .tuner(tuner.build())
            .sticky_queue_schedule_to_start_timeout(LOYALTY)
            .max_heartbeat_throttle_interval(HEARTBEAT)
            .graceful_shutdown_period(drain);
        let runtime = Runtime::from_current_tokio(Default::default())?;
        let mut worker = Worker::new(&runtime, client, options.build())?;
        let shut_down = worker.shutdown_handle();
        let mut working = pin!(worker.run());
        tokio::select! {
            ended = &mut working => return Ok(ended?),
            () = stop => shut_down(),
        }
        Ok::<_, Box<dyn Error>>(working.await?)
    };
    // Boxed, or else all of Temporal's worker is compiled again in each crate that awaits this.
    work.map_err(move |error| temporal.explain(&*error)).boxed_local()
}
