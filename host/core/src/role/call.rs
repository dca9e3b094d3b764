//! One call of a role, and the reference by which its context reaches the engine during that call.

use std::{
    collections::VecDeque,
    panic::AssertUnwindSafe,
    sync::{Arc, Weak},
};

use futures_util::{FutureExt as _, TryFutureExt as _};
use tokio::sync::watch;

use super::TurnError;

const CLOSED: &str = "this context was used after its turn or call was over";

/// The engine's side of one call of a role. Dropping it closes the role's context and its clones.
#[derive(Default)]
pub(crate) struct RoleCall {
    status: watch::Sender<Status>,
}

#[derive(Default)]
struct Status {
    /// The numbers of the steps that were asked for and have not ended, oldest first.
    steps: VecDeque<u64>,
    next_step: u64,
    /// What every further step fails with: a fatal error, or the news that the call is over.
    error: Option<TurnError>,
}

impl RoleCall {
    /// A reference to `host` that works until this call ends. The caller must keep `host` alive.
    pub(crate) fn refer_to<H: ?Sized>(&self, host: Arc<H>) -> HostRef<H> {
        HostRef { host: Arc::downgrade(&host), status: self.status.clone() }
    }

    /// Runs the role. If one of its steps meets a fatal error, that is the result, whatever the
    /// role makes of it.
    pub(crate) async fn run<T>(self, role: impl Future<Output = T>) -> Result<T, TurnError> {
        let output = tokio::select! {
            biased;
            output = role => output,
            error = wait_for_error(&self.status) => return Err(error),
        };
        match &self.status.borrow().error {
            Some(error) => Err(error.clone()),
            None => Ok(output),
        }
    }
}

impl Drop for RoleCall {
    fn drop(&mut self) {
        set_error(&self.status, TurnError::failed(CLOSED));
    }
}

/// A context's reference to the engine. It is weak, so a kept context keeps no transcript alive.
pub(crate) struct HostRef<H: ?Sized> {
    host: Weak<H>,
    status: watch::Sender<Status>,
}

impl<H: ?Sized + Send + Sync + 'static> HostRef<H> {
    /// Fails once the call is over, or has met a fatal error.
    pub(crate) fn get(&self) -> Result<Arc<H>, TurnError> {
        if let Some(error) = &self.status.borrow().error {
            return Err(error.clone());
        }
        self.host.upgrade().ok_or_else(|| TurnError::failed(CLOSED))
    }

    /// Queues a step now. It runs when the future is polled and all earlier steps have ended.
    ///
    /// So the steps' keys follow from the order of these calls, however their futures are scheduled.
    pub(crate) fn step<T, Work, Start>(
        &self,
        start: Start,
    ) -> impl Future<Output = Result<T, TurnError>> + Send + use<H, T, Work, Start>
    where
        T: Send,
        Work: Future<Output = Result<T, TurnError>> + Send,
        Start: FnOnce(Arc<H>) -> Work + Send,
    {
        let queued = QueuedStep::new(&self.status);
        let this = self.clone();
        async move {
            queued.wait_until_first().await;
            this.call(start).await
        }
    }

    /// Does some work on the host. It is dropped if the call ends, and its fatal error is remembered.
    pub(crate) async fn call<T, Work>(
        &self,
        start: impl FnOnce(Arc<H>) -> Work,
    ) -> Result<T, TurnError>
    where
        Work: Future<Output = Result<T, TurnError>>,
    {
        let result = tokio::select! {
            biased;
            error = wait_for_error(&self.status) => Err(error),
            result = async { start(self.get()?).await } => result,
        };
        if let Err(error) = &result
            && error.is_fatal()
        {
            set_error(&self.status, error.clone());
        }
        result
    }
}

impl<H: ?Sized> Clone for HostRef<H> {
    fn clone(&self) -> Self {
        Self { host: self.host.clone(), status: self.status.clone() }
    }
}

/// A step's place in the queue, which it leaves when this is dropped.
struct QueuedStep {
    number: u64,
    status: watch::Sender<Status>,
}

impl QueuedStep {
    fn new(status: &watch::Sender<Status>) -> Self {
        let mut number = 0;
        status.send_modify(|status| {
            number = status.next_step;
            status.next_step += 1;
            status.steps.push_back(number);
        });
        Self { number, status: status.clone() }
    }

    async fn wait_until_first(&self) {
        let may_go =
            |status: &Status| status.error.is_some() || status.steps.front() == Some(&self.number);
        _ = self.status.subscribe().wait_for(may_go).await;
    }
}

impl Drop for QueuedStep {
    fn drop(&mut self) {
        self.status.send_modify(|status| status.steps.retain(|step| *step != self.number));
    }
}

fn set_error(status: &watch::Sender<Status>, error: TurnError) {
    status.send_modify(|status| _ = status.error.get_or_insert(error));
}

async fn wait_for_error(status: &watch::Sender<Status>) -> TurnError {
    _ = status.subscribe().wait_for(|status| status.error.is_some()).await;
    status.borrow().error.clone().expect("this waited for an error, and none is ever removed")
}

/// Runs an embedder's code, and returns the message of a panic in it as an error.
///
/// This is not an `async fn`, which would take room for `work` twice.
pub(crate) fn catch_panic<T>(
    work: impl Future<Output = T>,
) -> impl Future<Output = Result<T, String>> {
    AssertUnwindSafe(work).catch_unwind().map_err(|panic| {
        let owned = panic.downcast_ref::<String>().map(String::as_str);
        let message = owned.or_else(|| panic.downcast_ref::<&str>().copied());
        format!("it panicked: {}", message.unwrap_or("no message"))
    })
}
