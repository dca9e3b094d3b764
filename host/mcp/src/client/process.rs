//! A server that runs as a child process.

mod output;

use std::{
    env, io,
    path::{self, Path},
    process::{ExitStatus, Stdio},
    time::Instant,
};

use folkmoot_os::process_group::{GRACE_PERIOD, POLL_INTERVAL, ProcessGroup};
use parking_lot::Mutex;
use rmcp::{RoleClient, transport::async_rw::AsyncRwTransport};
use tokio::{
    process::{ChildStdin, Command},
    runtime::Handle,
    task::JoinHandle,
};

use super::{McpError, McpServer};
use crate::lines::Lines;
use output::Output;

/// The environment variables that programs need to start at all. The first line is for Unix, and
/// the second for Windows. None holds a key.
const INHERITED_VARIABLES: &str = "\
    PATH HOME USER LOGNAME SHELL TERM LANG LC_ALL LC_CTYPE TZ TMPDIR \
    APPDATA COMSPEC LOCALAPPDATA PATHEXT PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP USERPROFILE";

/// This variable counts nested servers, so that a team that is its own server does not fork
/// forever.
const DEPTH_VARIABLE: &str = "FOLKMOOT_MCP_DEPTH";
const MAX_DEPTH: u8 = 4;

pub(super) type Pipes = AsyncRwTransport<RoleClient, Lines, ChildStdin>;

/// A running server. Dropping it ends the process, and any processes that it started.
pub(super) struct Process {
    /// This is `None` only while the process is being dropped.
    group: Mutex<Option<ProcessGroup>>,
    output: Output,
    stderr_reader: JoinHandle<()>,
}

impl Process {
    pub(super) fn start(program: &Path, server: &McpServer) -> Result<(Self, Pipes), McpError> {
        let start_error = |error: io::Error| {
            McpError::new("command", format!("cannot start `{}`: {error}", program.display()))
                .with_hint(
                    "`command` is one program, in PATH or by its path; the rest goes in `args`",
                )
        };
        let command = command(program, server).map_err(start_error)?;
        let mut group = ProcessGroup::spawn(command).map_err(start_error)?;
        let no_pipe = || start_error(io::ErrorKind::BrokenPipe.into());
        let stdin = group.child.stdin().take().ok_or_else(no_pipe)?;
        let stdout = group.child.stdout().take().ok_or_else(no_pipe)?;
        let stderr = group.child.stderr().take().ok_or_else(no_pipe)?;
        let output = Output::default();
        let messages = output.messages(stdout, server.max_message);
        let pipes = Pipes::new(messages, stdin).with_max_line_length(server.max_message);
        let stderr_reader = tokio::spawn(output.clone().drain(stderr));
        let group = Mutex::new(Some(group));
        Ok((Self { group, output, stderr_reader }, pipes))
    }

    /// Returns the exit status, if the process has exited.
    pub(super) fn exit_status(&self) -> Option<ExitStatus> {
        self.group.lock().as_mut()?.exit_status()
    }

    pub(super) fn take_stray_line(&self) -> Option<String> {
        self.output.take_stray_line()
    }

    /// Describes how the process ended, once its pipes have closed.
    pub(super) async fn describe_exit(&self) -> String {
        if let Some(reason) = self.output.unreadable_response() {
            return format!(
                "gave an answer that cannot be read, so the request may have run: {reason}"
            );
        }
        let deadline = Instant::now() + GRACE_PERIOD;
        while (self.exit_status().is_none() || !self.stderr_reader.is_finished())
            && Instant::now() < deadline
        {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        let ending = match self.exit_status() {
            Some(status) => format!("ended ({status})"),
            None => "closed its pipes".into(),
        };
        match self.output.stderr_tail().as_str() {
            "" => format!("{ending} before it answered"),
            stderr => format!("{ending} before it answered. Its stderr ends:\n{stderr}"),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let group = self.group.get_mut().take();
        // Ending the group blocks, so it is done on another thread. A runtime that is shutting down
        // either waits for this task or drops it. Both end the server before our own process exits.
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn_blocking(move || drop(group));
        }
    }
}

pub(super) fn check(server: &McpServer) -> Result<(), McpError> {
    if let Some(folder) = &server.folder
        && !Path::new(".").join(folder).is_dir()
    {
        return Err(McpError::new("folder", format!("there is no folder {}", folder.display())));
    }
    let is_invalid = |(name, value): &(String, String)| {
        name.is_empty() || name.contains(['=', '\0']) || value.contains('\0')
    };
    if server.env.iter().any(is_invalid) {
        return Err(McpError::new("env", "a variable's name or value is invalid")
            .with_hint(r#"write env = { NAME = "value" }"#));
    }
    Ok(())
}

fn command(program: &Path, server: &McpServer) -> io::Result<Command> {
    let depth: u8 = env::var(DEPTH_VARIABLE).ok().and_then(|depth| depth.parse().ok()).unwrap_or(0);
    if depth >= MAX_DEPTH {
        return Err(io::Error::other(format!("servers are nested over {MAX_DEPTH} deep")));
    }
    let folder = path::absolute(server.folder.as_deref().unwrap_or(Path::new(".")))?;
    // Systems differ on which folder a relative path starts from.
    let is_path = program.components().count() > 1;
    let mut command = Command::new(if is_path { folder.join(program) } else { program.into() });
    let inherited =
        INHERITED_VARIABLES.split(' ').filter_map(|name| Some((name, env::var_os(name)?)));
    command
        .args(&server.args)
        .current_dir(folder)
        .env_clear()
        .envs(inherited)
        .envs(server.env.iter().cloned())
        .env(DEPTH_VARIABLE, (depth + 1).to_string())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    Ok(command)
}
