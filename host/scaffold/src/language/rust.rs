use std::{env, fs, path::Path, process::Command};

use anyhow::{Context as _, Result, ensure};
use serde_json::Value;

use super::Job;
use crate::process;

const TARGET: &str = "wasm32-wasip2";

pub(super) fn build(job: &Job) -> Result<Vec<u8>> {
    check_tools(job.project)?;
    let arguments = "build --lib --release --message-format json-render-diagnostics --target";
    let messages =
        process::output(command("cargo", job.project).args(arguments.split(' ')).arg(TARGET))?;
    let built = messages.lines().rev().find_map(component_in).context(
        "cargo made no component\nhint: put crate-type = [\"cdylib\"] under [lib] in Cargo.toml",
    )?;
    fs::read(&built).with_context(|| format!("cannot read {built}"))
}

pub(super) fn check_tools(project: &Path) -> Result<()> {
    ensure!(
        process::works(command("cargo", project).arg("--version")),
        "cargo is not installed\nhint: get rustup from https://rustup.rs, and run: \
         rustup default stable && rustup target add {TARGET}"
    );
    let rustc = env::var("RUSTC").unwrap_or_else(|_| "rustc".into());
    let libraries = process::output(command(&rustc, project).args([
        "--print",
        "target-libdir",
        "--target",
        TARGET,
    ]))?;
    ensure!(
        Path::new(libraries.trim_end()).is_dir(),
        "Rust's target {TARGET} is not installed\nhint: run: rustup target add {TARGET}"
    );
    Ok(())
}

/// In the project, so that rustup reads its `rust-toolchain.toml`.
fn command(program: &str, project: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(project);
    command
}

/// Cargo is asked, since its settings can put the file anywhere.
fn component_in(message: &str) -> Option<String> {
    let message: Value = message.parse().ok()?;
    let mut files = message["filenames"].as_array()?.iter().filter_map(Value::as_str);
    files.find(|file| file.ends_with(".wasm")).map(str::to_owned)
}
