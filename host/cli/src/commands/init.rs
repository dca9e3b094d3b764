//! `folkmoot init`.

use std::{path::PathBuf, process::ExitCode};

use folkmoot_host::TeamFile;

use crate::{
    files::{NewFile, write_new},
    terminal,
};

const TEAM: &str = include_str!("../../starter/team.toml");
const SCRIPT: &str = include_str!("../../starter/script.toml");

/// Write a starter team that runs at once, with no key
#[derive(clap::Args)]
pub(crate) struct Init {
    /// The folder to write it in, which is made if need be
    dir: PathBuf,
}

impl Init {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        let schema = format!("{:#}\n", TeamFile::schema());
        let files = [
            NewFile { name: "team.toml", text: TEAM },
            NewFile { name: "script.toml", text: SCRIPT },
            NewFile { name: ".schema.json", text: &schema },
        ];
        write_new(&self.dir, &files)?;
        let folder = self.dir.to_string_lossy();
        let quoted = shlex::try_quote(&folder)?;
        terminal::note(&format!(
            "Wrote a team with scripted replies. Run it with: folkmoot run {quoted}"
        ));
        Ok(ExitCode::SUCCESS)
    }
}
