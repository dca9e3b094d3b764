//! The `folkmoot` command.

mod commands;
mod telemetry;
mod terminal;

use std::{io, process::ExitCode};

use clap::Parser;
use folkmoot_host::{Error, StoreError};
use tokio::runtime::Builder;

use commands::{
    check::Check, completions::Completions, diagram::Diagram, doctor::Doctor, eval::Eval,
    exec::Exec, import::Import, init::Init, mcp::Mcp, memory::Memory, plugin::Plugin,
    prepare::Prepare, replay::Replay, resume::Resume, run::Run, runs::Runs, schema::Schema,
    serve::Serve, tools::Tools, worker::Worker,
};

/// Teams of agents, with WebAssembly plugins.
#[derive(Parser)]
#[command(version)]
enum Command {
    Init(Init),
    Run(Run),
    Resume(Resume),
    Replay(Replay),
    Serve(Serve),
    Worker(Worker),
    Check(Check),
    Diagram(Diagram),
    Eval(Eval),
    Import(Import),
    #[command(subcommand)]
    Memory(Memory),
    #[command(subcommand)]
    Runs(Runs),
    #[command(subcommand)]
    Tools(Tools),
    Mcp(Mcp),
    #[command(subcommand)]
    Plugin(Plugin),
    Exec(Exec),
    Prepare(Prepare),
    Doctor(Doctor),
    Schema(Schema),
    Completions(Completions),
}

/// A command line that cannot work, for a reason that clap cannot see.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);

fn main() -> ExitCode {
    let command = Command::parse();
    let _sent_on_drop = telemetry::start();
    let is_server = matches!(command, Command::Serve(_) | Command::Worker(_));
    // One run mostly waits, and handing each wake-up to another thread triples its CPU time.
    let mut runtime =
        if is_server { Builder::new_multi_thread() } else { Builder::new_current_thread() };
    let result = runtime.enable_all().build().map_err(Into::into).and_then(|runtime| {
        let result = runtime.block_on(execute(command));
        if is_server {
            // Dropping its runs would cancel them, and the next start is to resume them.
            std::mem::forget(runtime);
        }
        result
    });
    result.unwrap_or_else(|error| report(&error))
}

async fn execute(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Init(command) => command.execute(),
        Command::Run(command) => command.execute().await,
        Command::Resume(command) => command.execute().await,
        Command::Replay(command) => command.execute().await,
        Command::Serve(command) => command.execute().await,
        Command::Worker(command) => command.execute().await,
        Command::Check(command) => command.execute().await,
        Command::Diagram(command) => command.execute().await,
        Command::Eval(command) => command.execute().await,
        Command::Import(command) => command.execute(),
        Command::Memory(command) => command.execute().await,
        Command::Exec(command) => command.execute().await,
        Command::Prepare(command) => command.execute().await,
        Command::Tools(command) => command.execute().await,
        Command::Mcp(command) => command.execute().await,
        Command::Plugin(command) => command.execute().await,
        Command::Runs(command) => command.execute().await,
        Command::Doctor(command) => command.execute().await,
        Command::Schema(command) => command.execute(),
        Command::Completions(command) => command.execute(),
    }
}

fn report(error: &anyhow::Error) -> ExitCode {
    // Whoever closed the pipe, as `head` does, has read all that they want.
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::from(141);
    }
    terminal::error(&format!("{error:#}"));
    let is_users = matches!(
        error.downcast_ref(),
        Some(
            Error::Invalid(_)
                | Error::Usage(_)
                | Error::Store(StoreError::NoSuchRun(_) | StoreError::Ambiguous(_))
        )
    );
    ExitCode::from(if is_users || error.is::<Usage>() { 2 } else { 1 })
}
