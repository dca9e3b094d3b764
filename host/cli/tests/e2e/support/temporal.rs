//! Temporal's development server on loopback, with its state in a file.

use std::process::Command;

use tempfile::TempDir;

use super::{Daemon, Project, free_ports, wait_until};

pub(crate) struct TemporalServer {
    process: Option<Daemon>,
    folder: TempDir,
    port: u16,
    pub(crate) address: String,
}

impl TemporalServer {
    pub(crate) fn new() -> Self {
        let [port] = free_ports();
        let mut server = Self {
            process: None,
            folder: tempfile::tempdir().unwrap(),
            port,
            address: format!("127.0.0.1:{port}"),
        };
        server.start();
        server
    }

    pub(crate) fn start(&mut self) {
        let flags = "server start-dev --headless --ip 127.0.0.1 --namespace other \
                     --db-filename state.db --sqlite-pragma journal_mode=wal \
                     --sqlite-pragma synchronous=off --port";
        self.process = Some(Daemon::start(self.program(flags).arg(self.port.to_string())));
        assert!(wait_until(|| self.try_cli("workflow count").is_some()), "Temporal does not start");
    }

    pub(crate) fn crash(&mut self) {
        self.process = None;
    }

    pub(crate) fn cli(&self, arguments: &str) -> String {
        self.try_cli(arguments).unwrap_or_else(|| panic!("temporal {arguments} failed"))
    }

    /// Starts a worker for the teams in a project's folder.
    pub(crate) fn worker(&self, project: &Project, flags: &[&str]) -> Daemon {
        let worker = Daemon::start(
            project.command(&["worker", ".", "--temporal", &self.address]).args(flags),
        );
        worker.wait_for_output("Taking turns of");
        worker
    }

    fn try_cli(&self, arguments: &str) -> Option<String> {
        let output = self.program(arguments).args(["--address", &self.address]).output().unwrap();
        if !output.status.success() {
            return None;
        }
        Some(String::from_utf8(output.stdout).unwrap())
    }

    /// Returns a `temporal` command that has none of the tester's settings and checks for no update.
    fn program(&self, arguments: &str) -> Command {
        let mut command = Command::new("temporal");
        command
            .current_dir(&self.folder)
            .args(arguments.split(' '))
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.folder.path()).env("TEMPORAL_VERSION_CHECK_DISABLED", "1");
        command
    }
}
