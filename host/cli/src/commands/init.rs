use std::{path::PathBuf, process::ExitCode};

use crate::terminal;

const FILES: [(&str, &str); 2] = [
    ("team.toml", include_str!("../../starter/team.toml")),
    ("script.toml", include_str!("../../starter/script.toml")),
];

/// Write a starter team that runs at once, with no key
#[derive(clap::Args)]
pub(crate) struct Init {
    /// The folder to write it in, which is made if need be
    dir: PathBuf,
}

impl Init {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        super::write_new(&self.dir, &FILES)?;
        let folder = self.dir.to_string_lossy();
        let quoted = shlex::try_quote(&folder)?;
        terminal::note(&format!(
            "Wrote a team with scripted replies. Run it with: folkmoot run {quoted}"
        ));
        Ok(ExitCode::SUCCESS)
    }
}
