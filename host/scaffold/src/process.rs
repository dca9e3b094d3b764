//! Runs compilers and installers.

use std::{
    io,
    path::Path,
    process::{Command, Output, Stdio},
};

use anyhow::{Context as _, Result, ensure};

/// Runs a command. All of its output goes to our stderr, since our stdout is for data.
pub(crate) fn run(command: &mut Command) -> Result<()> {
    stdout(command.stdout(io::stderr())).map(drop)
}

/// Runs a command and returns its stdout. Its stderr goes to ours.
pub(crate) fn stdout(command: &mut Command) -> Result<String> {
    let output = capture(command.stderr(Stdio::inherit()))?;
    ensure!(output.status.success(), "{} failed ({})", program_name(command), output.status);
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Runs a command and returns its output, whether or not it succeeded.
pub(crate) fn capture(command: &mut Command) -> Result<Output> {
    command
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot run {}", program_name(command)))
}

/// Returns whether a command starts and succeeds. Its output is discarded.
pub(crate) fn succeeds(command: &mut Command) -> bool {
    command.stdin(Stdio::null()).output().is_ok_and(|output| output.status.success())
}

fn program_name(command: &Command) -> String {
    Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string()
}
