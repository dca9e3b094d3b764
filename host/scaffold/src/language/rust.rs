//! Builds a Rust plugin with Cargo.

use std::{env, fs, path::Path, process::Command};

use anyhow::{Context as _, Result, ensure};
use serde_json::Value;

use super::BuildContext;
use crate::process;

const TARGET: &str = "wasm32-wasip2";

pub(super) fn build(context: &BuildContext) -> Result<Vec<u8>> {
    check_tools(context.project)?;
    let arguments = "build --lib --release --message-format json-render-diagnostics --target";
    let messages =
        process::stdout(command("cargo", context.project).args(arguments.split(' ')).arg(TARGET))?;
    let built = messages.lines().rev().find_map(component_in).context(
        "cargo made no component\nhint: put crate-type = [\"cdylib\"] under [lib] in Cargo.toml",
    )?;
    fs::read(&built).with_context(|| format!("cannot read {built}"))
}

pub(super) fn check_tools(project: &Path) -> Result<()> {
    ensure!(
        process::succeeds(command("cargo", project).arg("--version")),
        "cargo is not installed\nhint: get rustup from https://rustup.rs, and run: \
         rustup default stable && rustup target add {TARGET}"
    );
    let rustc = env::var("RUSTC").unwrap_or_else(|_| "rustc".into());
    let arguments = ["--print", "target-libdir", "--target", TARGET];
    let libraries = process::stdout(command(&rustc, project).args(arguments))?;
    ensure!(
        Path::new(libraries.trim_end()).is_dir(),
        "Rust's target {TARGET} is not installed\nhint: run: rustup target add {TARGET}"
    );
    Ok(())
}

/// The command runs in the project's folder, so that rustup reads its `rust-toolchain.toml`.
fn command(program: &str, project: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(project);
    command
}

/// Finds the component's path in one of Cargo's messages. Cargo's settings can put it anywhere.
fn component_in(message: &str) -> Option<String> {
    let message: Value = message.parse().ok()?;
    let mut files = message["filenames"].as_array()?.iter().filter_map(Value::as_str);
    files.find(|file| file.ends_with(".wasm")).map(str::to_owned)
}
