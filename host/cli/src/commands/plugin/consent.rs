//! Finds out which of a plugin's needs the user accepts, from the flags or by asking.

use std::{
    io::{self, IsTerminal as _, Write as _},
    path::Path,
};

use anyhow::{Result, bail};
use folkmoot_core::types::text::suggest;
use folkmoot_distribution::setting_in;

use super::{grants::Grants, need::Need};
use crate::{
    exit::UsageError,
    terminal::{self, Escaped},
};

/// The answers that the command line gives.
#[derive(clap::Args)]
pub(super) struct Consent {
    /// Grant the hosts, secrets and workspace that it needs, and take its settings' defaults
    #[arg(long, short)]
    yes: bool,

    /// Grant nothing but what other flags name
    #[arg(long, conflicts_with = "yes")]
    no_grants: bool,

    /// Give a setting this value
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = parse_pair)]
    settings: Vec<(String, String)>,

    /// Grant a folder that it needs at this path
    #[arg(long = "mount", value_name = "PATH=FOLDER", value_parser = parse_pair)]
    folders: Vec<(String, String)>,

    /// Grant an environment variable that it needs
    #[arg(long = "env", value_name = "NAME")]
    variables: Vec<String>,
}

/// What the user must still be told once the plugin is installed.
#[derive(Default)]
pub(super) struct Outcome {
    pub(super) declined: Vec<String>,
    /// The variables that are to hold the secrets.
    pub(super) variables: Vec<String>,
}

impl Consent {
    /// Checks that each flag answers one of these needs, since any other is probably misspelt.
    pub(super) fn check(&self, needs: &[Need]) -> Result<(), UsageError> {
        let declared: Vec<_> = needs.iter().filter_map(|need| flag_for(*need)).collect();
        let settings = self.settings.iter().map(|(name, _)| ("--set", name));
        let folders = self.folders.iter().map(|(path, _)| ("--mount", path));
        let variables = self.variables.iter().map(|name| ("--env", name));
        for (flag, name) in settings.chain(folders).chain(variables) {
            if !declared.contains(&(flag, name)) {
                let others = declared.iter().filter(|(other, _)| *other == flag);
                let hint = suggest(name, others.map(|(_, name)| *name))
                    .unwrap_or("grant anything else in the team file".into());
                return Err(UsageError(format!("{flag}: it declares no `{name}`\nhint: {hint}")));
            }
        }
        Ok(())
    }

    /// Adds what `--set`, `--mount` and `--env` give. A value replaces any in the team file.
    pub(super) fn grant_named(&self, needs: &[Need], grants: &mut Grants) -> Result<()> {
        for &need in needs {
            match need {
                Need::Setting { name, setting } => {
                    if let Some(value) = last_value(&self.settings, name) {
                        grants.add_setting(name, setting, Some(value))?;
                    }
                }
                Need::Folder { path, is_writable, .. } => {
                    if let Some(folder) = last_value(&self.folders, path) {
                        grants.add_folder(path, Path::new(folder), is_writable)?;
                    }
                }
                Need::Variable(name) => {
                    if self.variables.iter().any(|given| given == name) && !grants.meet(need) {
                        grants.add_variable(name)?;
                    }
                }
                Need::Host(_) | Need::Secret { .. } | Need::Workspace => {}
            }
        }
        Ok(())
    }

    /// Whether a need that goes unmet is what the user asked for.
    pub(super) fn wants_no_grants(&self) -> bool {
        self.no_grants
    }

    /// Goes through needs that are not met, and adds the grants that the user accepts.
    pub(super) fn grant_unmet(&self, needs: &[Need], grants: &mut Grants) -> Result<Outcome> {
        if !self.no_grants && !io::stdin().is_terminal() {
            self.check_all_accepted(needs)?;
        }
        let mut outcome = Outcome::default();
        for &need in needs {
            // An earlier answer may have met it, by giving a setting a host that is granted.
            if grants.meet(need) {
                continue;
            }
            let is_granted = !self.no_grants && self.offer(need, grants, &mut outcome.variables)?;
            if !is_granted {
                outcome.declined.push(need.to_string());
            }
        }
        Ok(outcome)
    }

    /// Grants a need if `--yes` or the person accepts it, and returns whether they did.
    fn offer(&self, need: Need, grants: &mut Grants, variables: &mut Vec<String>) -> Result<bool> {
        let is_accepted = self.accepts(need);
        match need {
            Need::Setting { name, setting } if is_accepted => {
                grants.add_setting(name, setting, None)?
            }
            Need::Setting { name, setting } => {
                let if_empty = if setting.default.is_some() { "the default" } else { "none" };
                let typed = ask(&format!("A value for {need} (Enter for {if_empty}):"))?;
                if typed.is_none() && setting.default.is_none() {
                    return Ok(false);
                }
                grants.add_setting(name, setting, typed.as_deref())?;
            }
            Need::Folder { path, is_writable, .. } => {
                let Some(folder) = ask(&format!("Give {need} (Enter for none):"))? else {
                    return Ok(false);
                };
                grants.add_folder(path, Path::new(&folder), is_writable)?;
            }
            _ if !is_accepted && !confirm(need, grants)? => return Ok(false),
            Need::Host(host) => grants.add_host(host)?,
            Need::Secret { name, secret } => variables.push(grants.add_secret(name, secret)?),
            Need::Variable(name) => grants.add_variable(name)?,
            Need::Workspace => grants.add_workspace()?,
        }
        Ok(true)
    }

    fn accepts(&self, need: Need) -> bool {
        self.yes && is_accepted_by_yes(need)
    }

    fn check_all_accepted(&self, needs: &[Need]) -> Result<()> {
        let open = needs.iter().filter(|need| !self.accepts(**need));
        let lines: Vec<_> = open.map(|need| format!("{need}: {}", example_flag(*need))).collect();
        if !lines.is_empty() {
            bail!(UsageError(format!(
                "nothing was installed, since it needs more than it is granted:\n{}\n\
                 hint: give those flags, or --no-grants, or answer at a terminal",
                lines.join("\n")
            )));
        }
        Ok(())
    }
}

/// A variable must be named by the user, since a plugin could ask for one that holds a key.
fn is_accepted_by_yes(need: Need) -> bool {
    match need {
        Need::Setting { setting, .. } => setting.default.is_some(),
        Need::Host(_) | Need::Secret { .. } | Need::Workspace => true,
        Need::Folder { .. } | Need::Variable(_) => false,
    }
}

/// The flag that answers a need, and the name that it takes.
fn flag_for(need: Need<'_>) -> Option<(&'static str, &str)> {
    match need {
        Need::Setting { name, .. } => Some(("--set", name)),
        Need::Folder { path, .. } => Some(("--mount", path)),
        Need::Variable(name) => Some(("--env", name)),
        Need::Host(_) | Need::Secret { .. } | Need::Workspace => None,
    }
}

fn example_flag(need: Need) -> String {
    match need {
        Need::Setting { name, setting } if setting.default.is_none() => {
            format!("--set {name}=VALUE")
        }
        Need::Folder { path, .. } => format!("--mount {path}=FOLDER"),
        Need::Variable(name) => format!("--env {name}"),
        _ => "--yes".into(),
    }
}

fn confirm(need: Need, grants: &Grants) -> Result<bool> {
    let mut what = need.to_string();
    if let Some(declared) = need.host()
        && setting_in(declared).is_some()
    {
        match grants.host(declared) {
            Ok(host) => what += &format!(", which is {host}"),
            Err(error) => {
                terminal::warning(&format!("{error:#}"));
                return Ok(false);
            }
        }
    }
    loop {
        let typed = ask(&format!("Grant {what}? (y or n)"))?.unwrap_or_default();
        match typed.to_lowercase().as_str() {
            "y" | "yes" => return Ok(true),
            "n" | "no" => return Ok(false),
            _ => {}
        }
    }
}

/// Returns `None` for an empty line.
fn ask(question: &str) -> Result<Option<String>> {
    write!(io::stderr(), "{} ", Escaped(question))?;
    let Some(line) = io::stdin().lines().next().transpose()? else {
        bail!("nothing was installed, since a question was left open");
    };
    Ok(Some(line.trim().to_owned()).filter(|typed| !typed.is_empty()))
}

fn last_value<'a>(pairs: &'a [(String, String)], name: &str) -> Option<&'a str> {
    pairs.iter().rfind(|(given, _)| given == name).map(|(_, value)| value.as_str())
}

fn parse_pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("it has no `=`")?;
    Ok((name.into(), value.into()))
}
