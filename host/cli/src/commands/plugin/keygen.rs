//! `folkmoot plugin keygen`.

use std::{fs, io::Write as _, path::PathBuf, process::ExitCode};

use anyhow::{Context as _, Result, bail};
use folkmoot_distribution::PrivateKey;

use crate::{exit::UsageError, terminal};

/// Make a pair of keys for signing plugins
#[derive(clap::Args)]
pub(crate) struct Keygen {
    /// The files to write are NAME.key and NAME.pub
    name: PathBuf,
}

impl Keygen {
    pub(crate) fn execute(self) -> Result<ExitCode> {
        let private_file = self.name.with_added_extension("key");
        let public_file = self.name.with_added_extension("pub");
        for file in [&private_file, &public_file] {
            if file.symlink_metadata().is_ok() {
                bail!(UsageError(format!("{} exists already", file.display())));
            }
        }
        let key = PrivateKey::generate()?;
        let pem = key.to_pem()?;
        folkmoot_os::files::private_file()
            .open(&private_file)
            .and_then(|mut file| file.write_all(pem.as_bytes()))
            .with_context(|| format!("cannot write {}", private_file.display()))?;
        fs::write(&public_file, key.public_key()?.to_pem())
            .with_context(|| format!("cannot write {}", public_file.display()))?;
        terminal::note(&format!(
            "Wrote {}, which signs and must stay secret, and {}, which is for your users.",
            private_file.display(),
            public_file.display()
        ));
        Ok(ExitCode::SUCCESS)
    }
}
