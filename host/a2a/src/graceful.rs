//! Work that may clean up after its caller has stopped waiting, even while the program ends.

use std::{io, sync::mpsc, thread, time::Duration};

use tokio::{runtime, sync::oneshot};
use tokio_util::sync::CancellationToken;

/// How long cancelled work may go on.
pub(crate) const GRACE: Duration = Duration::from_secs(2);
/// How long a runtime may take to start a blocking task.
const START_TIMEOUT: Duration = Duration::from_millis(200);

/// Runs `work` on a thread and a runtime of its own, since the caller's may shut down at any time.
/// Dropping the future cancels the token that `work` was given.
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
        let own = match runtime::Builder::new_current_thread().enable_all().build() {
            Ok(own) => own,
            Err(error) => return drop(sender.send(Err(error))),
        };
        own.block_on(async {
            let out_of_time = async {
                token.cancelled().await;
                tokio::time::sleep(GRACE).await;
            };
            tokio::select! {
                result = work(token.clone()) => drop(sender.send(Ok(result))),
                () = out_of_time => {}
            }
        });
        // A name lookup that hangs must not hold the thread.
        own.shutdown_background();
    })?;
    let mut running = Running { thread: Some(thread), cancel };
    let result = receiver.await;
    running.thread = None;
    result.map_err(io::Error::other)?
}

struct Running {
    /// Until the work is done.
    thread: Option<thread::JoinHandle<()>>,
    cancel: CancellationToken,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.cancel.cancel();
        let Some(thread) = self.thread.take() else { return };
        let Ok(runtime) = runtime::Handle::try_current() else { return };
        // A cancelled command ends at once, and its runtime waits only for blocking tasks that have
        // started.
        let (starting, started) = mpsc::channel::<()>();
        runtime.spawn_blocking(move || {
            drop(starting);
            _ = thread.join();
        });
        _ = started.recv_timeout(START_TIMEOUT);
    }
}
