//! `folkmoot plugin update`.

use std::process::ExitCode;

use anyhow::{Context as _, Result, bail};
use folkmoot_distribution::{Artifact, FileState, Needs};
use folkmoot_host::Host;

use super::{
    consent::Consent,
    grants::Grants,
    install::{check_loads, install},
    need::Need,
    remove::find_pin,
    team_edit::TeamArgument,
};
use crate::{exit, load, terminal};

/// Fetch the newest version of added plugins, unless it needs more than was granted
#[derive(clap::Args)]
pub(crate) struct Update {
    /// The plugins' names [default: all that were added]
    #[arg(value_name = "NAME")]
    names: Vec<String>,

    #[command(flatten)]
    team: TeamArgument,

    #[command(flatten)]
    consent: Consent,
}

impl Update {
    pub(crate) async fn execute(self) -> Result<ExitCode> {
        let host = load::host()?;
        let mut names = self.names.clone();
        if names.is_empty() {
            names.extend(self.team.open(&host)?.folder.pins()?.into_keys());
        }
        if names.is_empty() {
            terminal::note("No plugin was added to this team.");
        }
        // One plugin that cannot be updated does not hold back the others.
        let mut status = ExitCode::SUCCESS;
        for name in &names {
            let updated = self.update(&host, name, names.len() == 1).await;
            if let Err(error) = updated.with_context(|| format!("cannot update `{name}`")) {
                status = exit::report(&error);
            }
        }
        Ok(status)
    }

    async fn update(&self, host: &Host, name: &str, is_only_one: bool) -> Result<()> {
        let mut team = self.team.open(host)?;
        let pin = find_pin(&team.folder, name)?;
        let keys = team.keys(name)?;
        let state = team.folder.state(name, &pin)?;
        if state == FileState::Changed {
            bail!(team.folder.changed(name));
        }
        let fetched = pin.source.fetch(team.folder.path(), &keys).await?;
        let artifact = &fetched.artifact;
        if *artifact.digest() == pin.digest {
            // The signature may be new, even if the plugin is not.
            team.folder.install(name, pin.source, &fetched)?;
            terminal::note(&format!("`{name}` is up to date."));
            return Ok(());
        }
        // An old release has a good signature too, so a registry could serve one to bring back a fault.
        if let (Some(old), Some(new)) = (&pin.version, &artifact.manifest().version)
            && new.cmp_precedence(old).is_lt()
        {
            bail!(
                "{} has {new}, which is older than {old}\nhint: `plugin add` goes back to it",
                pin.source
            );
        }
        check_loads(host, name, artifact).await?;

        let mut needs = Need::all(&artifact.manifest().needs);
        if is_only_one {
            self.consent.check(&needs)?;
        }
        // If the pinned version cannot be had any more, every need of the new one counts as new.
        let mut old_needs = Needs::default();
        if state == FileState::Pinned || team.folder.restore(name, &pin, &keys).await.is_ok() {
            old_needs = Artifact::read(&team.folder.file(name, pin.kind))?.manifest().needs.clone();
        }
        // What the installed version asked for has been answered, even if the answer was no.
        let answered: Vec<_> = Need::all(&old_needs).iter().map(Need::to_string).collect();
        let mut grants = Grants { team: &mut team, plugin: name };
        self.consent.grant_named(&needs, &mut grants)?;
        needs.retain(|need| !grants.meet(*need) && !answered.contains(&need.to_string()));
        for need in &needs {
            terminal::note(&format!("The new `{name}` needs {}", need.describe()));
        }
        let outcome = self.consent.grant_unmet(&needs, &mut grants)?;
        if !outcome.declined.is_empty() && !self.consent.wants_no_grants() {
            bail!(
                "it needs {}\nhint: --no-grants updates it all the same",
                outcome.declined.join(", and ")
            );
        }
        install(team, name, pin.source, &fetched, &outcome)
    }
}
