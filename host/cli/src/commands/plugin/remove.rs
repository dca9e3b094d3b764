//! `folkmoot plugin remove`.

use std::{fs, process::ExitCode};

use anyhow::{Context as _, Result, bail};
use folkmoot_core::types::text::suggest;
use folkmoot_distribution::{FileState, LOCK_FILE, Pin, TeamFolder};

use super::team_edit::TeamArgument;
use crate::{exit::UsageError, load, terminal};

/// Remove an added plugin's file, pin and grants
#[derive(clap::Args)]
pub(crate) struct Remove {
    /// The plugin's name
    name: String,

    #[command(flatten)]
    team: TeamArgument,

    /// Only unpin it, and keep its file and grants as the team's own
    #[arg(long)]
    keep_file: bool,
}

impl Remove {
    pub(crate) fn execute(self) -> Result<ExitCode> {
        let name = &self.name;
        let mut team = self.team.open(&load::host()?)?;
        let folder = team.folder.clone();
        let pin = find_pin(&folder, name)?;
        if self.keep_file {
            team.remove_key(name, "signed_by")?;
            team.save()?;
            folder.unpin(name)?;
            terminal::note(&format!("`{name}` is no longer pinned."));
            return Ok(ExitCode::SUCCESS);
        }
        if folder.state(name, &pin)? == FileState::Changed {
            bail!(folder.changed(name));
        }
        // The pin goes last, so that the command can be given again if a step fails.
        team.remove_table(name);
        team.save()?;
        if let Some(file) = folder.existing_file(name) {
            fs::remove_file(&file).with_context(|| format!("cannot remove {}", file.display()))?;
        }
        folder.unpin(name)?;
        terminal::note(&format!(
            "Removed `{name}`. `folkmoot check` finds any agent that still names it."
        ));
        Ok(ExitCode::SUCCESS)
    }
}

pub(super) fn find_pin(folder: &TeamFolder, name: &str) -> Result<Pin> {
    let mut pins = folder.pins()?;
    if let Some(pin) = pins.remove(name) {
        return Ok(pin);
    }
    let hint = suggest(name, pins.keys().map(String::as_str))
        .unwrap_or("only `folkmoot plugin add` puts a plugin there".into());
    bail!(UsageError(format!("{LOCK_FILE} has no plugin `{name}`\nhint: {hint}")))
}
