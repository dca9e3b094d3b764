use std::{fs, path::PathBuf, process::ExitCode};

use anyhow::Context as _;

use crate::{Usage, terminal};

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
        let files = FILES.map(|(name, text)| (self.dir.join(name), text));
        if let Some((taken, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
            return Err(Usage(format!(
                "{} exists already\nhint: name another folder",
                taken.display()
            ))
            .into());
        }
        fs::create_dir_all(&self.dir)
            .with_context(|| format!("cannot make {}", self.dir.display()))?;
        for (path, text) in files {
            fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
        }
        let folder = self.dir.to_string_lossy();
        let quoted = shlex::try_quote(&folder)?;
        terminal::note(&format!(
            "Wrote a team with scripted replies. Run it with: folkmoot run {quoted}"
        ));
        Ok(ExitCode::SUCCESS)
    }
}
