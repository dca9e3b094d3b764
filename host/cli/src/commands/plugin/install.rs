//! The steps that `plugin add` and `plugin update` share, once they have fetched a plugin.

use std::fs;

use anyhow::{Context as _, Result, bail};
use folkmoot_distribution::{Artifact, Fetched, Kind, Source};
use folkmoot_host::{Error, Host, PluginOptions};

use super::{consent::Outcome, team_edit::TeamEdit};
use crate::terminal;

/// Checks that a component loads, with nothing granted, before it may replace one that does. A `.py`
/// file is not tried, since its top level may need its grants and its packages.
pub(super) async fn check_loads(host: &Host, name: &str, artifact: &Artifact) -> Result<()> {
    if artifact.kind() == Kind::Python {
        return Ok(());
    }
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let file = folder.path().join(artifact.kind().file_name(name));
    fs::write(&file, artifact.bytes()).context("cannot write a temporary file")?;
    match host.plugin(file, PluginOptions::default()).await {
        Ok(_) => Ok(()),
        Err(Error::Invalid(error)) => bail!("`{name}` does not load: {}", error.message()),
        Err(error) => Err(error.into()),
    }
}

/// Writes the plugin, its pin and its grants, and says what is left for the user to do.
pub(super) fn install(
    team: TeamEdit,
    name: &str,
    source: Source,
    fetched: &Fetched,
    outcome: &Outcome,
) -> Result<()> {
    team.check_is_current()?;
    team.folder.install(name, source, fetched)?;
    let team_file = team.path().to_owned();
    team.save()?;

    let version = fetched.artifact.manifest().version.as_ref();
    let version = version.map(|version| format!(" {version}")).unwrap_or_default();
    let signed = if fetched.signer.is_some() { ", whose signature is good" } else { "" };
    terminal::note(&format!("Installed `{name}`{version}{signed}."));
    for need in &outcome.declined {
        terminal::note(&format!("It is not granted {need}."));
    }
    for variable in &outcome.variables {
        let dotenv = team_file.with_file_name(".env");
        terminal::note(&format!("Set {variable} in the environment, or in {}.", dotenv.display()));
    }
    Ok(())
}
