//! `folkmoot schema`.

use std::{
    io::{self, Write as _},
    process::ExitCode,
};

use folkmoot_host::TeamFile;

/// Print a JSON Schema of team.toml, for editors
#[derive(clap::Args)]
pub(crate) struct Schema;

impl Schema {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        writeln!(io::stdout(), "{:#}", TeamFile::schema())?;
        Ok(ExitCode::SUCCESS)
    }
}
