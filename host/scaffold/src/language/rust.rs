use std::{env, fs, path::Path, process::Command};

use anyhow::{Context as _, Result, ensure};
use serde_json::Value;

use super::Job;
use crate::process;

const TARGET: &str = "wasm32-wasip2";

pub(super) fn build(job: &Job) -> Result<Vec<u8>> {
    // In the project, so that rustup reads its `rust-toolchain.toml`.
    let command = |program: &str| {
        let mut command = Command::new(program);
        command.current_dir(job.project);
        command
    };
    ensure!(
        process::works(command("cargo").arg("--version")),
        "cargo is not installed\nhint: get rustup from https://rustup.rs, and run: \
         rustup default stable && rustup target add {TARGET}"
    );
    let rustc = env::var("RUSTC").unwrap_or_else(|_| "rustc".into());
    let libraries =
        process::output(command(&rustc).args(["--print", "target-libdir", "--target", TARGET]))?;
    ensure!(
        Path::new(libraries.trim_end()).is_dir(),
        "Rust's target {TARGET} is not installed\nhint: run: rustup target add {TARGET}"
    );

    let arguments = "build --lib --release --message-format json-render-diagnostics --target";
    let messages = process::output(command("cargo").args(arguments.split(' ')).arg(TARGET))?;
    let built = messages.lines().rev().find_map(component_in).context(
        "cargo made no component\nhint: put crate-type = [\"cdylib\"] under [lib] in Cargo.toml",
    )?;
    fs::read(&built).with_context(|| format!("cannot read {built}"))
}

/// Cargo is asked, since its settings can put the file anywhere.
fn component_in(message: &str) -> Option<String> {
    let message: Value = message.parse().ok()?;
    let mut files = message["filenames"].as_array()?.iter().filter_map(Value::as_str);
    files.find(|file| file.ends_with(".wasm")).map(str::to_owned)
}
