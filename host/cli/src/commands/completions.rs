use std::{
    io::{self, Write as _},
    process::ExitCode,
};

use clap::CommandFactory as _;
use clap_complete::Shell;

/// Print a script by which a shell completes commands and flags
#[derive(clap::Args)]
pub(crate) struct Completions {
    shell: Shell,
}

impl Completions {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        // The generator panics if a write fails.
        let mut script = Vec::new();
        clap_complete::generate(
            self.shell,
            &mut crate::Command::command(),
            "folkmoot",
            &mut script,
        );
        io::stdout().write_all(&script)?;
        Ok(ExitCode::SUCCESS)
    }
}
