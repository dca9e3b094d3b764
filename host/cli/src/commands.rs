//! The command line. Each command has a module, and its doc comments are its `--help` text.

mod audit;
mod bridge;
mod chat;
mod check;
mod completions;
mod diagram;
mod doctor;
mod eval;
mod exec;
mod fork;
mod import;
mod init;
mod keys;
mod mcp;
mod memory;
mod plugin;
mod prepare;
mod replay;
mod resume;
mod run;
mod runs;
mod schema;
mod serve;
mod tools;
mod usage;
mod worker;

// These hold arguments and code that several commands share.
mod follow;
mod service;
mod start;
mod temporal;

use std::process::ExitCode;

use clap::CommandFactory as _;

/// Teams of agents, with WebAssembly plugins.
#[derive(clap::Parser)]
#[command(version)]
pub(crate) enum Command {
    Init(init::Init),
    Run(run::Run),
    Chat(chat::Chat),
    Resume(resume::Resume),
    Fork(fork::Fork),
    Replay(replay::Replay),
    Serve(Box<serve::Serve>),
    #[command(subcommand)]
    Keys(keys::Keys),
    Audit(audit::Audit),
    Worker(worker::Worker),
    Check(check::Check),
    Diagram(diagram::Diagram),
    Eval(eval::Eval),
    Import(import::Import),
    #[command(subcommand)]
    Memory(memory::Memory),
    #[command(subcommand)]
    Runs(runs::Runs),
    Usage(usage::Usage),
    #[command(subcommand)]
    Tools(tools::Tools),
    Mcp(mcp::Mcp),
    #[command(subcommand)]
    Plugin(plugin::Plugin),
    Exec(exec::Exec),
    Prepare(prepare::Prepare),
    Doctor(doctor::Doctor),
    Schema(schema::Schema),
    Completions(completions::Completions),
    #[command(hide = true)]
    Bridge(bridge::Bridge),
}

impl Command {
    /// Whether the command handles many runs at once, until it is told to stop.
    pub(crate) fn is_service(&self) -> bool {
        matches!(self, Self::Serve(_) | Self::Worker(_))
    }

    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Init(command) => command.execute(),
            Self::Run(command) => command.execute().await,
            Self::Chat(command) => command.execute().await,
            Self::Resume(command) => command.execute().await,
            Self::Fork(command) => command.execute().await,
            Self::Replay(command) => command.execute().await,
            Self::Serve(command) => command.execute().await,
            Self::Keys(command) => command.execute().await,
            Self::Audit(command) => command.execute().await,
            Self::Worker(command) => command.execute().await,
            Self::Check(command) => command.execute().await,
            Self::Diagram(command) => command.execute().await,
            Self::Eval(command) => command.execute().await,
            Self::Import(command) => command.execute(),
            Self::Memory(command) => command.execute().await,
            Self::Runs(command) => command.execute().await,
            Self::Usage(command) => command.execute().await,
            Self::Tools(command) => command.execute().await,
            Self::Mcp(command) => command.execute().await,
            Self::Plugin(command) => command.execute().await,
            Self::Exec(command) => command.execute().await,
            Self::Prepare(command) => command.execute().await,
            Self::Doctor(command) => command.execute().await,
            Self::Schema(command) => command.execute(),
            Self::Completions(command) => command.execute(Self::command()),
            Self::Bridge(command) => command.execute().await,
        }
    }
}
