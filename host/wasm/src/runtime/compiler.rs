//! Compiles a plugin in a child process. Cranelift cannot be interrupted, and a small file can keep
//! it busy for hours, so the only way to limit its time is to kill a process.
//!
//! The child is this same program, whichever program embeds the library. A constructor in [`raw`]
//! calls [`serve_if_asked`] before `main`, and in the child that call never returns.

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

use super::raw;

/// This environment variable tells a process that it is the child.
const CHILD_VARIABLE: &str = "FOLKMOOT_COMPILER";
/// The child writes this first. Nothing is sent to a program that does not.
const HANDSHAKE: &[u8] = b"folkmoot-compiler\n";
/// The child's exit status for an invalid component. Its stderr then says what is wrong.
const INVALID_STATUS: i32 = 65;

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

/// Returns a component's machine code. Dropping the future kills the compiler.
pub(super) async fn compile(wasm: &[u8]) -> Result<Vec<u8>, CompileError> {
    let mut child = command()?.spawn()?;
    let mut input = child.stdin.take().expect("stdin is piped");
    let output = child.stdout.as_mut().expect("stdout is piped");
    let mut handshake = [0; HANDSHAKE.len()];
    if output.read_exact(&mut handshake).await.is_err() || handshake != HANDSHAKE {
        return Err(io::Error::other("this program did not start as a compiler").into());
    }
    input.write_u64(wasm.len() as u64).await?;
    input.write_all(wasm).await?;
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

fn command() -> io::Result<Command> {
    // This path leads to the running program even after an upgrade has replaced its file.
    let program =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { env::current_exe()? };
    let mut command = Command::new(program);
    // The flag names the process in `ps`, and makes `main` fail if the child reaches it after all.
    command.arg("--folkmoot-compiler").env(CHILD_VARIABLE, "1").kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    if let Some(library) = raw::own_shared_library() {
        command.env("LD_PRELOAD", library);
    }
    Ok(command)
}

/// In the child, compiles what it is sent and exits. In any other process, does nothing.
pub(super) extern "C" fn serve_if_asked() {
    if env::var_os(CHILD_VARIABLE).is_none() {
        return;
    }
    if let Err(error) = serve() {
        eprint!("{}", error.root_cause());
        process::exit(if error.is::<io::Error>() { 1 } else { INVALID_STATUS });
    }
    process::exit(0);
}

fn serve() -> wasmtime::Result<()> {
    let send = |bytes: &[u8]| io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
    send(HANDSHAKE)?;
    let mut length = [0; 8];
    io::stdin().read_exact(&mut length)?;
    let mut wasm = vec![0; u64::from_be_bytes(length).try_into()?];
    io::stdin().read_exact(&mut wasm)?;
    // Stdin closes when the parent dies.
    thread::Builder::new().spawn(|| {
        _ = io::stdin().read(&mut [0]);
        process::exit(1);
    })?;
    let code = super::new_engine()?.precompile_component(&wasm)?;
    Ok(send(&code)?)
}
