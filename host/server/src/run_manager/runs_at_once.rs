//! Holds each user to their number of runs at once. It counts in the store, so other servers' count too.

use std::{collections::HashMap, sync::Arc};

use axum::http::StatusCode;
use folkmoot_host::{
    Host,
    store::{RunQuery, RunStatus},
};
use parking_lot::Mutex;
use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};

use super::Requester;
use crate::error::ApiError;

/// Holds up the user's other starts on this server. Keep it until the run is in the store.
pub(super) type Reservation = OwnedMutexGuard<()>;

#[derive(Default)]
pub(super) struct RunsAtOnce {
    /// One for each user who has a limit.
    locks: Mutex<HashMap<String, Arc<AsyncMutex<()>>>>,
}

impl RunsAtOnce {
    /// Fails unless the user may have one more run. `resumed` is its id if it has one already.
    pub(super) async fn reserve(
        &self,
        host: &Host,
        requester: &Requester,
        resumed: Option<&str>,
    ) -> Result<Option<Reservation>, ApiError> {
        let (Some(user), Some(limit)) = (&requester.user, requester.runs_at_once) else {
            return Ok(None);
        };
        let lock = Arc::clone(self.locks.lock().entry(user.clone()).or_default());
        let reservation = lock.lock_owned().await;

        let mut query = RunQuery::from(limit.saturating_add(1));
        query.user = Some(user.clone());
        query.status = Some(RunStatus::Running);
        let running = host.runs(query).await?;
        if running.iter().filter(|run| Some(&*run.id) != resumed).count() < limit as usize {
            return Ok(Some(reservation));
        }
        let message = format!("your limit of runs at once is {limit}; wait for one to end");
        Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, message))
    }
}
