//! Compiles a plugin in a child process. Cranelift cannot be interrupted, and a small file can keep
//! it busy for hours, so only killing a process puts a bound on it.
//!
//! The child is this same program, whichever program embeds the library. [`raw`] has it call
//! [`serve_if_asked`] before its `main`, which it then never reaches.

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

use crate::raw;

/// Set in the child's environment.
const VARIABLE: &str = "FOLKMOOT_COMPILER";
/// The child's first words. Nothing is sent to a program that does not say them.
const GREETING: &[u8] = b"folkmoot-compiler\n";
/// The status of a child whose stderr says what is wrong with the component.
const INVALID: i32 = 65;

#[derive(Debug, thiserror::Error)]
pub(crate) enum CompileError {
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Process(#[from] io::Error),
}

/// Gives a component's machine code. Dropping the future kills the compiler.
pub(crate) async fn compile(wasm: &[u8]) -> Result<Vec<u8>, CompileError> {
    let mut child = command()?.spawn()?;
    let (Some(mut input), Some(output)) = (child.stdin.take(), child.stdout.as_mut()) else {
        unreachable!("both are piped")
    };
    let mut greeting = [0; GREETING.len()];
    if output.read_exact(&mut greeting).await.is_err() || greeting != GREETING {
        return Err(io::Error::other("this program did not start as a compiler").into());
    }
    input.write_u64(wasm.len() as u64).await?;
    input.write_all(wasm).await?;
    // `input` stays open, since its end tells the child that this process has died.
    let output = child.wait_with_output().await?;
    match output.status.code() {
        Some(0) => Ok(output.stdout),
        Some(INVALID) => Err(CompileError::Invalid(String::from_utf8_lossy(&output.stderr).into())),
        _ => Err(io::Error::other(format!("the compiler ended with {}", output.status)).into()),
    }
}

fn command() -> io::Result<Command> {
    // This path leads to the running program even after an upgrade has replaced its file.
    let program =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { env::current_exe()? };
    let mut command = Command::new(program);
    // The flag names the process in `ps`, and a `main` that was reached after all would refuse it.
    command.arg("--folkmoot-compiler").env(VARIABLE, "1").kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    if let Some(library) = raw::own_shared_library() {
        command.env("LD_PRELOAD", library);
    }
    Ok(command)
}

/// In the child, compiles what it is sent and exits. In any other process, does nothing.
pub(crate) extern "C" fn serve_if_asked() {
    if env::var_os(VARIABLE).is_none() {
        return;
    }
    if let Err(error) = serve() {
        eprint!("{}", error.root_cause());
        process::exit(if error.is::<io::Error>() { 1 } else { INVALID });
    }
    process::exit(0);
}

fn serve() -> wasmtime::Result<()> {
    let send = |bytes: &[u8]| io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
    send(GREETING)?;
    let mut length = [0; 8];
    io::stdin().read_exact(&mut length)?;
    let mut wasm = vec![0; u64::from_be_bytes(length).try_into()?];
    io::stdin().read_exact(&mut wasm)?;
    thread::Builder::new().spawn(|| {
        _ = io::stdin().read(&mut [0]);
        process::exit(1);
    })?;
    let code = super::engine()?.precompile_component(&wasm)?;
    Ok(send(&code)?)
}
