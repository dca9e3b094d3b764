//! The worker, which polls Temporal for turns.

use std::{error::Error, num::NonZeroUsize, pin::pin, time::Duration};

use futures_util::{FutureExt as _, TryFutureExt as _, future::LocalBoxFuture};
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::{
    Runtime, Worker, WorkerOptions,
    runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder},
};
use tokio::sync::Semaphore;

use crate::{
    activities::{Activities, HEARTBEAT_INTERVAL},
    client::Temporal,
    error::TemporalError,
    workflow::RunWorkflow,
};

/// How many workflow tasks run at once. They take almost no time.
const WORKFLOW_SLOTS: usize = 100;
/// How long a workflow task waits for the worker that ran the previous one, which may have died.
const STICKY_TIMEOUT: Duration = Duration::from_secs(2);

/// Takes up to `slots` turns at once until `stop` completes. The turns that are then in progress get
/// the time `drain` to finish.
///
/// # Errors
///
/// Fails if Temporal rejects this worker. While Temporal cannot be reached, the worker waits.
pub fn run_worker<'a>(
    temporal: Temporal,
    activities: Activities,
    slots: NonZeroUsize,
    drain: Duration,
    stop: LocalBoxFuture<'a, ()>,
) -> LocalBoxFuture<'a, Result<(), TemporalError>> {
    let client = temporal.client.clone();
    let task_queue = temporal.task_queue.clone();
    let work = async move {
        let tuner = TunerHolder::builder()
            .activity_task_slot_supplier(FixedSizeSlotSupplier::new(
                slots.get().min(Semaphore::MAX_PERMITS),
            ))
            .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(WORKFLOW_SLOTS))
            .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(WORKFLOW_SLOTS))
            .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
        let options = WorkerOptions::new(task_queue)
            .register_workflow::<RunWorkflow>()?
            .register_activities(activities)
            // The default build id is a hash of the whole program, which is slow to compute.
            .deployment_options(WorkerDeploymentOptions::from_build_id(
                env!("CARGO_PKG_VERSION").into(),
            ))
            .tuner(tuner.build())
            .sticky_queue_schedule_to_start_timeout(STICKY_TIMEOUT)
            .max_heartbeat_throttle_interval(HEARTBEAT_INTERVAL)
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
    // Without the box, all of Temporal's worker would be compiled again in each crate that awaits this.
    work.map_err(move |error| temporal.error(&*error)).boxed_local()
}
