//! Runs work that must clean up after its caller stops waiting, even while the program is exiting.

use std::{io, sync::mpsc, thread, time::Duration};

use tokio::{runtime, sync::oneshot};
use tokio_util::sync::CancellationToken;

/// How long cancelled work may take to clean up.
pub(crate) const GRACE_PERIOD: Duration = Duration::from_secs(2);
/// How long a runtime may take to start a blocking task.
const START_TIMEOUT: Duration = Duration::from_millis(200);

/// Runs `work` on its own thread and runtime, since the caller's runtime may shut down at any time.
/// Dropping the future cancels the token that `work` receives.
pub(crate) async fn run<T, Work>(
    work: impl FnOnce(CancellationToken) -> Work + Send + 'static,
) -> io::Result<T>
where
    T: Send + 'static,
    Work: Future<Output = T>,
{
    let (sender, receiver) = oneshot::channel();
    let cancel = CancellationToken::new();
    let token = cancel.clone();
    let thread = thread::Builder::new().name("a2a".into()).spawn(move || {
        let own_runtime = match runtime::Builder::new_current_thread().enable_all().build() {
            Ok(own_runtime) => own_runtime,
            Err(error) => {
                _ = sender.send(Err(error));
                return;
            }
        };
        own_runtime.block_on(async {
            let out_of_time = async {
                token.cancelled().await;
                tokio::time::sleep(GRACE_PERIOD).await;
            };
            tokio::select! {
                result = work(token.clone()) => drop(sender.send(Ok(result))),
                () = out_of_time => {}
            }
        });
        // A DNS lookup that hangs must not keep the thread alive.
        own_runtime.shutdown_background();
    })?;
    let mut guard = CancelGuard { thread: Some(thread), cancel };
    let result = receiver.await;
    guard.thread = None;
    result.map_err(io::Error::other)?
}

/// Cancels the work when dropped, and makes the caller's runtime wait for it before shutting down.
struct CancelGuard {
    /// This is `None` once the work is done.
    thread: Option<thread::JoinHandle<()>>,
    cancel: CancellationToken,
}

impl Drop for CancelGuard {
    fn drop(&mut self) {
        self.cancel.cancel();
        let Some(thread) = self.thread.take() else { return };
        let Ok(runtime) = runtime::Handle::try_current() else { return };
        // A cancelled command shuts its runtime down at once, and a runtime waits only for the
        // blocking tasks that have started. So this waits until the task below has started.
        let (starting, started) = mpsc::channel::<()>();
        runtime.spawn_blocking(move || {
            drop(starting);
            _ = thread.join();
        });
        _ = started.recv_timeout(START_TIMEOUT);
    }
}
