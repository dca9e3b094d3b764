//! The `folkmoot` command.

mod commands;
mod exit;
mod files;
mod interrupt;
mod load;
mod telemetry;
mod terminal;

use std::process::ExitCode;

use clap::Parser as _;
use tokio::runtime::Builder;

use commands::Command;

fn main() -> ExitCode {
    folkmoot_os::memory::keep_freed_pages();
    run(Command::parse()).unwrap_or_else(|error| exit::report(&error))
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    let _flushed_on_drop = telemetry::start()?;
    if command.is_service() {
        let runtime = Builder::new_multi_thread().enable_all().build()?;
        let result = runtime.block_on(command.execute());
        // Dropping the runtime would cancel its runs, which the next start should resume instead.
        std::mem::forget(runtime);
        result
    } else {
        // A single run mostly waits, and handing each wake-up to another thread triples its CPU time.
        Builder::new_current_thread().enable_all().build()?.block_on(command.execute())
    }
}
