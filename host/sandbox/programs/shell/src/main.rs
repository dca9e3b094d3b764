//! The sandbox's shell: bashkit's interpreter and commands, on the script's own folders.
//!
//! It is a guest like Python, so it enforces nothing. Its only argument is the JSON of a [`Start`].

mod copying;
mod files;
mod host;
mod python;
mod text;

use std::{
    collections::BTreeMap,
    env,
    io::{self, Read as _, Write as _},
    path::{Path, PathBuf},
    process,
    sync::Arc,
};

use anyhow::{Context as _, Result, bail};
use bashkit::{
    Bash, BashBuilder, ExecOptions, ExecutionLimits, FileSystem, MemoryLimits, PosixFs,
    SessionLimits, StreamData,
    hooks::{HookAction, ToolEvent},
};
use serde::Deserialize;

use copying::{Tee, Transfer};
use files::Files;
use python::{InPython, UnknownCommands};
use text::Utf8Only;

/// The exit status that bash has for a syntax error.
const FAILED: i32 = 2;

/// How the host starts a program.
#[derive(Deserialize)]
struct Start {
    /// The script, its name, and its arguments.
    argv: Vec<String>,
    env: BTreeMap<String, String>,
    cwd: PathBuf,
    folders: Vec<PathBuf>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    process::exit(run().await.unwrap_or_else(|error| {
        eprintln!("bash: {error}");
        FAILED
    }));
}

async fn run() -> Result<i32> {
    let start: Start = serde_json::from_str(&env::args().nth(1).context("it has no argument")?)?;
    let [script, name, arguments @ ..] = &start.argv[..] else { bail!("it has no script") };
    let mut stdin = Vec::new();
    io::stdin().read_to_end(&mut stdin)?;

    let mut options = ExecOptions::new().arg0(name).positional(arguments);
    if !stdin.is_empty() {
        options = options.stdin(stdin);
    }
    // Output is passed on as it comes, so that none is lost when the script is stopped.
    let options = options.streaming(Box::new(print));
    Ok(new_shell(&start).exec_with_options(script, options).await?.exit_code)
}

fn new_shell(start: &Start) -> Bash {
    let files = Arc::new(PosixFs::new(Files { folders: start.folders.clone() }));
    let mut builder = base_shell(files, &start.cwd, &start.env);
    for &name in text::COMMANDS {
        builder = builder.builtin(name, Box::new(Utf8Only { name }));
    }
    builder.build()
}

/// A shell whose commands for text are still bashkit's own.
fn base_shell<'a>(
    files: Arc<dyn FileSystem>,
    cwd: &Path,
    env: impl IntoIterator<Item = (&'a String, &'a String)>,
) -> BashBuilder {
    let mut builder = Bash::builder()
        .fs(files)
        // WASI follows links itself.
        .follow_symlinks(false)
        .cwd(cwd)
        .limits(no_limits())
        .memory_limits(MemoryLimits::unlimited())
        .session_limits(SessionLimits::unlimited())
        .builtin("cp", Box::new(Transfer::Copy))
        .builtin("mv", Box::new(Transfer::Move))
        .builtin("tee", Box::new(Tee))
        .before_tool(Box::new(without_quiet_flag))
        .command_resolver(Arc::new(UnknownCommands));
    for name in python::COMMANDS {
        builder = builder.builtin(name, Box::new(InPython::new(name)));
    }
    for (name, value) in env {
        builder = builder.env(name, value);
    }
    builder
}

/// The host's limits apply instead. Some of bashkit's own would cut output short with no error.
fn no_limits() -> ExecutionLimits {
    // bashkit adds to some limits, so this leaves room below the largest number.
    const PLENTY: usize = usize::MAX / 2;
    let defaults = ExecutionLimits::cli();
    ExecutionLimits {
        max_work_units: u64::MAX / 2,
        max_aggregate_input_bytes: u64::MAX / 2,
        max_live_intermediate_bytes: u64::MAX / 2,
        max_input_bytes: PLENTY,
        max_parser_operations: PLENTY,
        max_stdout_bytes: PLENTY,
        max_stderr_bytes: PLENTY,
        max_word_split_fields: PLENTY,
        max_word_split_bytes: PLENTY,
        parser_timeout: defaults.timeout,
        ..defaults
    }
}

/// Scripts usually pass `-q` to these, and bashkit refuses it.
fn without_quiet_flag(mut command: ToolEvent) -> HookAction<ToolEvent> {
    if matches!(command.name.as_str(), "zip" | "unzip") {
        for argument in command.args.iter_mut().take_while(|argument| argument.starts_with('-')) {
            argument.retain(|letter| letter != 'q');
        }
        command.args.retain(|argument| argument != "-");
    }
    HookAction::Continue(command)
}

fn print(stdout: &StreamData, stderr: &StreamData) {
    _ = io::stdout().write_all(stdout.as_bytes());
    _ = io::stdout().flush();
    _ = io::stderr().write_all(stderr.as_bytes());
}
