//! A server's process together with the processes that it starts.
//!
//! Launchers such as `npx` and `uvx` run the real server as their own child, so ending only the
//! first process would leave the server running.

use std::{
    io,
    process::ExitStatus,
    thread,
    time::{Duration, Instant},
};

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use tokio::process::Command;

/// How long a process gets to exit before it is asked more forcefully.
pub const GRACE_PERIOD: Duration = Duration::from_secs(1);
/// How often a process is asked whether it has exited.
pub const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// A process group on Unix, or a job object on Windows. Dropping it blocks until it has ended.
pub struct ProcessGroup {
    /// The first process.
    pub child: Box<dyn ChildWrapper>,
    /// Once this is set the group gets no more signals, since its id may be reused.
    exit_status: Option<ExitStatus>,
}

impl ProcessGroup {
    /// Starts the first process.
    pub fn spawn(command: Command) -> io::Result<Self> {
        let mut command = CommandWrap::from(command);
        command.wrap(KillOnDrop);
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        Ok(Self { child: command.spawn()?, exit_status: None })
    }

    /// Returns the exit status of the first process, if it has exited. The rest of the group is
    /// then killed.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        if self.exit_status.is_none() {
            // The wrapper's own `try_wait` reaps the process without Tokio knowing. `KillOnDrop`
            // would later signal an id that another process may have by then.
            self.exit_status = Some(self.child.inner_mut().try_wait().ok()??);
            self.kill();
        }
        self.exit_status
    }

    /// Returns whether the first process exits within the grace period.
    fn wait_for_exit(&mut self) -> bool {
        let deadline = Instant::now() + GRACE_PERIOD;
        while self.exit_status().is_none() && Instant::now() < deadline {
            thread::sleep(POLL_INTERVAL);
        }
        self.exit_status().is_some()
    }

    /// Asks the group to exit. Only Unix has a way to ask.
    fn terminate(&mut self) {
        cfg_select! {
            unix => { _ = self.child.signal(libc::SIGTERM); }
            _ => { self.kill(); }
        }
    }

    fn kill(&mut self) {
        // This fails only if no process is left.
        _ = self.child.start_kill();
    }
}

impl Drop for ProcessGroup {
    /// Follows MCP's order: the owner closes stdin, then comes SIGTERM, and then SIGKILL.
    fn drop(&mut self) {
        if self.wait_for_exit() {
            return;
        }
        self.terminate();
        if self.wait_for_exit() {
            return;
        }
        self.kill();
        self.wait_for_exit();
    }
}
