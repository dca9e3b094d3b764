//! Background processes, and waiting for them.

use std::{
    fs,
    net::TcpListener,
    process::{Child, ChildStdin, Command, ExitStatus, Stdio},
    thread,
    time::{Duration, Instant},
};

use tempfile::NamedTempFile;

use super::assert_succeeds;

/// A background process, which is killed when this is dropped.
pub(crate) struct Daemon {
    child: Child,
    output: NamedTempFile,
}

impl Daemon {
    pub(crate) fn start(command: &mut Command) -> Self {
        Self::start_with_stdin(command, Stdio::null())
    }

    pub(crate) fn start_with_stdin(command: &mut Command, stdin: Stdio) -> Self {
        let output = NamedTempFile::new().unwrap();
        let file = || output.as_file().try_clone().unwrap();
        let child = command.stdin(stdin).stdout(file()).stderr(file()).spawn();
        Self {
            child: child.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}")),
            output,
        }
    }

    pub(crate) fn take_stdin(&mut self) -> ChildStdin {
        self.child.stdin.take().unwrap()
    }

    /// Returns what the process has printed so far, on either stream.
    pub(crate) fn output(&self) -> String {
        fs::read_to_string(&self.output).unwrap()
    }

    #[track_caller]
    pub(crate) fn wait_for_output(&self, text: &str) {
        assert!(wait_until(|| self.output().contains(text)), "no {text:?} in:\n{}", self.output());
    }

    /// Sends the process a signal, such as `STOP`.
    pub(crate) fn signal(&self, name: &str) {
        assert_succeeds(Command::new("sh").args([
            "-c",
            "kill -$0 $1",
            name,
            &self.child.id().to_string(),
        ]));
    }

    pub(crate) fn wait(&mut self) -> ExitStatus {
        assert!(
            wait_until(|| self.child.try_wait().unwrap().is_some()),
            "the process has not exited:\n{}",
            self.output()
        );
        self.child.wait().unwrap()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Waits until the condition is true. Returns `false` if that takes far longer than it ever should.
#[must_use]
pub(crate) fn wait_until(mut condition: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + Duration::from_secs(150);
    while !condition() {
        if Instant::now() > deadline {
            return false;
        }
        thread::sleep(Duration::from_millis(50));
    }
    true
}

pub(crate) fn free_ports<const COUNT: usize>() -> [u16; COUNT] {
    let listeners = [(); COUNT].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    listeners.each_ref().map(|listener| listener.local_addr().unwrap().port())
}
