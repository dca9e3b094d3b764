//! A server that runs as a child process.

use std::{
    env, io,
    path::{self, Path},
    process::{ExitStatus, Stdio},
    sync::{Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

use rmcp::{RoleClient, transport::async_rw::AsyncRwTransport};
use tokio::{
    process::{Child, ChildStdin, Command},
    runtime::Handle,
    task::JoinHandle,
};

use super::{McpError, McpServer, output::Output};
use crate::lines::Lines;

/// What programs need to start at all, on Unix and then on Windows. None holds a key.
const INHERITED: &str = "PATH HOME USER LOGNAME SHELL TERM LANG LC_ALL LC_CTYPE TZ TMPDIR \
    APPDATA COMSPEC LOCALAPPDATA PATHEXT PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP USERPROFILE";

/// Counts servers within servers, so that a team that names itself as one does not fork forever.
const DEPTH: &str = "FOLKMOOT_MCP_DEPTH";
const MAX_DEPTH: u8 = 4;

/// How long a process has for each way of ending, before a harder one.
const GRACE: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(5);

pub(super) type Pipes = AsyncRwTransport<RoleClient, Lines, ChildStdin>;

/// Dropping it ends the process, and those that it started.
pub(super) struct Process {
    group: Mutex<Option<Group>>,
    output: Output,
    draining: JoinHandle<()>,
}

impl Process {
    pub(super) fn start(program: &Path, server: &McpServer) -> Result<(Self, Pipes), McpError> {
        let unstarted = |error: io::Error| {
            McpError::new("command", format!("cannot start `{}`: {error}", program.display()))
                .with_hint(
                    "`command` is one program, in PATH or by its path; the rest goes in `args`",
                )
        };
        let mut child =
            command(program, server).and_then(|mut it| it.spawn()).map_err(unstarted)?;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(unstarted(io::ErrorKind::BrokenPipe.into()));
        };
        let output = Output::default();
        let messages = output.messages(stdout, server.max_message);
        let pipes = Pipes::new(messages, stdin).with_max_line_length(server.max_message);
        let draining = tokio::spawn(output.clone().drain(stderr));
        let group = Mutex::new(Some(Group { id: child.id(), leader: child }));
        Ok((Self { group, output, draining }, pipes))
    }

    /// How it ended, if it has.
    pub(super) fn status(&self) -> Option<ExitStatus> {
        let mut group = self.group.lock().unwrap_or_else(PoisonError::into_inner);
        group.as_mut()?.status()
    }

    pub(super) fn stray_line(&self) -> Option<String> {
        self.output.stray_line()
    }

    /// Says how a process ended whose pipes have closed.
    pub(super) async fn last_words(&self) -> String {
        if let Some(reason) = self.output.unreadable_answer() {
            return format!(
                "gave an answer that cannot be read, so the request may have run: {reason}"
            );
        }
        let deadline = Instant::now() + GRACE;
        while (self.status().is_none() || !self.draining.is_finished()) && Instant::now() < deadline
        {
            tokio::time::sleep(POLL).await;
        }
        let ending = self.status().map_or("closed its pipes".into(), |it| format!("ended ({it})"));
        match self.output.end_of_stderr().as_str() {
            "" => format!("{ending} before it answered"),
            stderr => format!("{ending} before it answered. Its stderr ends:\n{stderr}"),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let group = self.group.get_mut().unwrap_or_else(PoisonError::into_inner).take();
        // Ending it blocks. A runtime that is shutting down waits for this task or drops it, so the
        // process ends before ours does either way.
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
    let depth: u8 = env::var(DEPTH).ok().and_then(|depth| depth.parse().ok()).unwrap_or(0);
    if depth >= MAX_DEPTH {
        return Err(io::Error::other(format!("servers are nested over {MAX_DEPTH} deep")));
    }
    let folder = path::absolute(server.folder.as_deref().unwrap_or(Path::new(".")))?;
    // Systems differ on which folder a relative path starts from.
    let is_path = program.components().count() > 1;
    let mut command = Command::new(if is_path { folder.join(program) } else { program.into() });
    let inherited = INHERITED.split(' ').filter_map(|name| Some((name, env::var_os(name)?)));
    command
        .args(&server.args)
        .current_dir(folder)
        .env_clear()
        .envs(inherited)
        .envs(server.env.iter().cloned())
        .env(DEPTH, (depth + 1).to_string())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    // Launchers such as npx and uvx run the real server as their own child.
    #[cfg(unix)]
    command.process_group(0);
    Ok(command)
}

struct Group {
    leader: Child,
    /// Until the group has been ended, after which the number may become another's.
    id: Option<u32>,
}

enum Signal {
    Terminate,
    Kill,
}

impl Group {
    fn status(&mut self) -> Option<ExitStatus> {
        let status = self.leader.try_wait().ok()??;
        self.signal(Signal::Kill);
        self.id = None;
        Some(status)
    }

    fn ends_soon(&mut self) -> bool {
        let deadline = Instant::now() + GRACE;
        while self.status().is_none() && Instant::now() < deadline {
            thread::sleep(POLL);
        }
        self.status().is_some()
    }

    #[cfg(unix)]
    fn signal(&mut self, signal: Signal) {
        use rustix::process::{self, Pid};
        let signal = match signal {
            Signal::Terminate => process::Signal::TERM,
            Signal::Kill => process::Signal::KILL,
        };
        if let Some(id) = self.id.and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            // It fails only if none is left.
            _ = process::kill_process_group(id, signal);
        }
    }

    #[cfg(not(unix))]
    fn signal(&mut self, _: Signal) {
        if self.id.is_some() {
            _ = self.leader.start_kill();
        }
    }
}

impl Drop for Group {
    /// In the protocol's order: the end of its stdin, which rmcp closes, then each signal.
    fn drop(&mut self) {
        for signal in [Signal::Terminate, Signal::Kill] {
            if self.ends_soon() {
                return;
            }
            self.signal(signal);
        }
        self.ends_soon();
    }
}
