//! A scheduler whose workers are tasks in the test's own process.

use std::time::Duration;

use folkmoot_core::{
    journal::{SessionHistory, StoreError},
    run::{RunLease, RunServices, Scheduler, SchedulerError, Submission},
    team::Team,
};

use super::async_trait;

/// Takes a run's turns as soon as the run is submitted.
#[derive(Clone)]
pub(super) struct LocalScheduler {
    pub(super) team: Team,
    pub(super) services: RunServices,
}

impl LocalScheduler {
    /// Reads the run again for each turn, as a new worker would.
    async fn take_turns(self, run: String) -> Result<(), StoreError> {
        let store = &*self.services.store;
        loop {
            let history = SessionHistory::read(store, &run).await?;
            let lease = match RunLease::acquire(store, history, None).await {
                // The process that started the run has not handed it over yet.
                Err(StoreError::Busy(_)) => {
                    tokio::task::yield_now().await;
                    continue;
                }
                acquired => acquired?,
            };
            if lease.take_turns(&self.team, &self.services, false, Duration::ZERO).await?.is_some()
            {
                return Ok(());
            }
        }
    }
}

#[async_trait]
impl Scheduler for LocalScheduler {
    async fn submit(&self, run: &str, _: Submission) -> Result<(), SchedulerError> {
        tokio::spawn(self.clone().take_turns(run.into()));
        Ok(())
    }

    async fn cancel(&self, _: &str) -> Result<(), SchedulerError> {
        Err(SchedulerError::new("this test cancels no run"))
    }

    async fn stop(&self, _: &str) -> Result<(), SchedulerError> {
        Err(SchedulerError::new("this test stops no run"))
    }

    /// This is asked only after a long silence, so the answer fails a test that would hang.
    async fn why_abandoned(&self, _: &str) -> Option<String> {
        Some("the worker is stuck".into())
    }
}
