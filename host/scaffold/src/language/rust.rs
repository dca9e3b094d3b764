//! Builds a Rust plugin with Cargo.

use std::{env, fs, path::Path, process::Command};

use anyhow::{Context as _, Result, ensure};
use serde_json::Value;

use super::BuildContext;
use crate::process;

const TARGET: &str = "wasm32-wasip2";

pub(super) fn build(context: &BuildContext) -> Result<Vec<u8>> {
    check_tools(context.project)?;
    let arguments = "rustc --lib --release --message-format json-render-diagnostics --target";
    let mut cargo = command("cargo", context.project);
    cargo.args(arguments.split(' ')).arg(TARGET);
    // These apply only to the plugin's own crate. A backtrace needs no lines of its dependencies.
    cargo.args(["--", "-Cdebuginfo=line-tables-only", "-Cstrip=none"]);
    cargo.arg(format!("--remap-path-prefix={}=.", context.project.display()));
    hide_home(&mut cargo);
    let messages = process::stdout(&mut cargo)?;
    let built = messages.lines().rev().find_map(component_in).context(
        "cargo made no component\nhint: put crate-type = [\"cdylib\"] under [lib] in Cargo.toml",
    )?;
    fs::read(&built).with_context(|| format!("cannot read {built}"))
}

/// Keeps the builder's home folder out of the component, whose panic messages name source files.
fn hide_home(cargo: &mut Command) {
    let Some(home) = env::home_dir().filter(|home| home.parent().is_some()) else { return };
    let flag = format!("--remap-path-prefix={}=~", home.display());
    // Cargo reads only the first of these that is set, so the flag joins the user's own.
    if let Ok(flags) = env::var("CARGO_ENCODED_RUSTFLAGS") {
        let separator = if flags.is_empty() { "" } else { "\x1f" };
        cargo.env("CARGO_ENCODED_RUSTFLAGS", format!("{flags}{separator}{flag}"));
    } else if !flag.contains(char::is_whitespace) {
        let name =
            if env::var_os("RUSTFLAGS").is_some() { "RUSTFLAGS" } else { "CARGO_BUILD_RUSTFLAGS" };
        cargo.env(name, format!("{} {flag}", env::var(name).unwrap_or_default()));
    }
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
