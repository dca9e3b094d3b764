//! Compiles a plugin, or reads its DWARF, in a child process. Neither can be interrupted, and a small
//! file can keep Cranelift busy for hours, so the only way to limit its time is to kill a process.
//!
//! The child is this same program, whichever program embeds the library. The system calls
//! [`serve_if_asked`] before `main`, and in the child that call never returns.

use std::{
    env,
    io::{self, Read as _, Write as _},
    process::{self, Stdio},
    thread,
};

use tokio::{
    io::{AsyncReadExt as _, AsyncWriteExt as _},
    process::Command,
};

use super::source_lines;

folkmoot_os::before_main!(serve_if_asked);

/// This environment variable tells a process that it is the child, and names its [`Job`].
const CHILD_VARIABLE: &str = "FOLKMOOT_COMPILER";
/// The child writes this first. Nothing is sent to a program that does not.
const HANDSHAKE: &[u8] = b"folkmoot-compiler\n";
/// The child's exit status for an invalid component. Its stderr then says what is wrong.
const INVALID_STATUS: i32 = 65;

/// What a child does with the bytes that it is sent.
#[derive(Clone, Copy)]
pub(super) enum Job {
    /// Returns a component's machine code.
    Compile,
    /// See [`source_lines::serve`].
    FindLines,
}

impl Job {
    fn name(self) -> &'static str {
        match self {
            Self::Compile => "compile",
            Self::FindLines => "find-lines",
        }
    }
}

/// Why a component could not be compiled.
#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    /// The component is damaged, or uses a feature that the engine lacks.
    #[error("{0}")]
    Invalid(String),
    /// The child process could not be started, or died.
    #[error(transparent)]
    Process(#[from] io::Error),
}

/// Returns a job's output. Dropping the future kills the child.
pub(super) async fn run(job: Job, request: &[u8]) -> Result<Vec<u8>, CompileError> {
    let mut child = command(job)?.spawn()?;
    let mut input = child.stdin.take().expect("stdin is piped");
    let output = child.stdout.as_mut().expect("stdout is piped");
    let mut handshake = [0; HANDSHAKE.len()];
    if output.read_exact(&mut handshake).await.is_err() || handshake != HANDSHAKE {
        return Err(io::Error::other("this program did not start as a compiler").into());
    }
    input.write_u64(request.len() as u64).await?;
    input.write_all(request).await?;
    // `input` stays open, because the child exits when it closes, as it does if this process dies.
    let output = child.wait_with_output().await?;
    match output.status.code() {
        Some(0) => Ok(output.stdout),
        Some(INVALID_STATUS) => {
            Err(CompileError::Invalid(String::from_utf8_lossy(&output.stderr).into()))
        }
        _ => Err(io::Error::other(format!("the compiler ended with {}", output.status)).into()),
    }
}

fn command(job: Job) -> io::Result<Command> {
    let mut command = Command::from(folkmoot_os::program::start_again()?);
    // The flag names the process in `ps`, and makes `main` fail if the child reaches it after all.
    command.arg("--folkmoot-compiler").env(CHILD_VARIABLE, job.name()).kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Ok(command)
}

/// In the child, does its job and exits. In any other process, does nothing.
extern "C" fn serve_if_asked() {
    let Some(name) = env::var_os(CHILD_VARIABLE) else { return };
    let job = if name == Job::FindLines.name() { Job::FindLines } else { Job::Compile };
    if let Err(error) = serve(job) {
        eprint!("{}", error.root_cause());
        process::exit(if error.is::<io::Error>() { 1 } else { INVALID_STATUS });
    }
    process::exit(0);
}

fn serve(job: Job) -> wasmtime::Result<()> {
    let send = |bytes: &[u8]| io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
    send(HANDSHAKE)?;
    let mut length = [0; 8];
    io::stdin().read_exact(&mut length)?;
    let mut request = vec![0; u64::from_be_bytes(length).try_into()?];
    io::stdin().read_exact(&mut request)?;
    // Stdin closes when the parent dies.
    thread::Builder::new().spawn(|| {
        _ = io::stdin().read(&mut [0]);
        process::exit(1);
    })?;
    let output = match job {
        Job::Compile => super::new_plugin_engine()?.precompile_component(&request)?,
        Job::FindLines => source_lines::serve(&request)?,
    };
    Ok(send(&output)?)
}
