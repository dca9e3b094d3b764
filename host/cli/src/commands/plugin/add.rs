//! `folkmoot plugin add`.

use std::{
    io,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context as _, Result, bail};
use folkmoot_distribution::{Digest, FileState, PublicKey, Source, TeamFolder, check_name};
use toml_edit::Array;

use super::{
    consent::Consent,
    grants::Grants,
    install::{check_loads, install},
    need::{Need, print_declaration},
    team_edit::{TeamArgument, relative_path},
};
use crate::{exit::UsageError, load, terminal};

/// Install a plugin in a team, pin it, and write the grants that you accept
#[derive(clap::Args)]
pub(crate) struct Add {
    /// REGISTRY/REPOSITORY[:TAG], an https URL, or a .wasm or .py file
    source: String,

    #[command(flatten)]
    team: TeamArgument,

    /// Its name in the team [default: the last word of the source]
    #[arg(long)]
    name: Option<String>,

    /// A .pub file whose key must have signed it, now and at each update
    #[arg(long = "key", value_name = "FILE")]
    keys: Vec<PathBuf>,

    /// The SHA-256 that its file must have
    #[arg(long)]
    digest: Option<Digest>,

    #[command(flatten)]
    consent: Consent,
}

impl Add {
    pub(crate) async fn execute(self) -> Result<ExitCode> {
        let host = load::host()?;
        let mut team = self.team.open(&host)?;
        let source = parse_source(&self.source)?;
        let name = self.name.unwrap_or_else(|| source.plugin_name());
        check_name(&name)
            .map_err(|error| UsageError(format!("{error}; choose one with --name")))?;
        let pinned_source = match &source {
            Source::Path(path) => Source::Path(relative_path(&team.folder, path)?),
            other => other.clone(),
        };
        check_name_is_free(&team.folder, &name, &pinned_source)?;
        if !self.keys.is_empty() {
            let keys = self.keys.iter().map(|file| PublicKey::read(file).map(String::from));
            team.set(&name, "signed_by", keys.collect::<Result<Array, _>>()?)?;
        }

        let fetched = source.fetch(Path::new(""), &team.keys(&name)?).await?;
        let artifact = &fetched.artifact;
        if let Some(expected) = &self.digest {
            artifact.digest().check(expected).with_context(|| source.to_string())?;
        }
        print_declaration(artifact, io::stderr())?;
        check_loads(&host, &name, artifact).await?;

        let mut needs = Need::all(&artifact.manifest().needs);
        self.consent.check(&needs)?;
        let mut grants = Grants { team: &mut team, plugin: &name };
        self.consent.grant_named(&needs, &mut grants)?;
        needs.retain(|need| !grants.meet(*need));
        let outcome = self.consent.grant_unmet(&needs, &mut grants)?;
        install(team, &name, pinned_source, &fetched, &outcome)?;
        terminal::note(&format!("An agent gets its tools with: tools = [\"{name}/*\"]"));
        Ok(ExitCode::SUCCESS)
    }
}

/// Clap would repeat a source that it refuses, and that may have a password in it.
pub(super) fn parse_source(text: &str) -> Result<Source, UsageError> {
    text.parse().map_err(|error: folkmoot_distribution::Error| UsageError(error.to_string()))
}

/// A plugin from another place must not take over a name, and the grants that go with it.
fn check_name_is_free(folder: &TeamFolder, name: &str, source: &Source) -> Result<()> {
    let problem = match (folder.pins()?.get(name), folder.existing_file(name)) {
        (Some(pin), _) if !pin.source.is_same_place(source) => {
            format!("the team has a plugin `{name}` from {}", pin.source)
        }
        (Some(pin), _) if folder.state(name, pin)? == FileState::Changed => {
            bail!(folder.changed(name))
        }
        (None, Some(file)) => format!("{} exists already", file.display()),
        _ => return Ok(()),
    };
    bail!(UsageError(format!(
        "{problem}\nhint: remove that one, or choose another name with --name"
    )))
}
