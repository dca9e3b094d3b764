//! Finds out which of a plugin's needs the user accepts, from the flags or by asking.

use std::{
    io::{self, IsTerminal as _, Write as _},
    path::Path,
};

use anyhow::{Result, bail};
use folkmoot_core::types::text::suggest;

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

enum Answer {
    Decline,
    Accept,
    /// A setting's value, or a folder.
    Give(String),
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

    /// Whether the flags have an answer that replaces any in the team file.
    pub(super) fn names(&self, need: Need) -> bool {
        matches!(self.named_answer(need), Some(Answer::Give(_)))
    }

    /// Whether a need that goes unmet is what the user asked for.
    pub(super) fn wants_no_grants(&self) -> bool {
        self.no_grants
    }

    /// Adds the grants that the user accepts.
    pub(super) fn grant(&self, needs: &[Need], grants: &mut Grants) -> Result<Outcome> {
        if !io::stdin().is_terminal() {
            self.check_all_answered(needs)?;
        }
        let mut outcome = Outcome::default();
        for &need in needs {
            // An earlier answer may have met it, as a secret does its host.
            if grants.meet(need) && !self.names(need) {
                continue;
            }
            let answer = match self.answer(need) {
                Some(answer) => answer,
                None => ask(need, grants)?,
            };
            match (need, answer) {
                (_, Answer::Decline) => outcome.declined.push(need.to_string()),
                (Need::Setting { name, setting }, Answer::Give(typed)) => {
                    grants.add_setting(name, setting, Some(&typed))?;
                }
                (Need::Setting { name, setting }, _) => grants.add_setting(name, setting, None)?,
                (Need::Folder { path, is_writable, .. }, Answer::Give(folder)) => {
                    grants.add_folder(path, Path::new(&folder), is_writable)?;
                }
                (Need::Folder { .. }, _) => outcome.declined.push(need.to_string()),
                (Need::Host(host), _) => grants.add_host(host)?,
                (Need::Secret { name, secret }, _) => {
                    outcome.variables.push(grants.add_secret(name, secret)?);
                }
                (Need::Variable(name), _) => grants.add_variable(name)?,
                (Need::Workspace, _) => grants.add_workspace()?,
            }
        }
        Ok(outcome)
    }

    fn check_all_answered(&self, needs: &[Need]) -> Result<()> {
        let mut lines = Vec::new();
        for &need in needs.iter().filter(|need| self.answer(**need).is_none()) {
            let flag = match (need, flag_for(need)) {
                (Need::Folder { .. }, Some((flag, path))) => format!("{flag} {path}=FOLDER"),
                (Need::Variable(_), Some((flag, name))) => format!("{flag} {name}"),
                (_, Some((flag, name))) if !is_accepted_by_yes(need) => {
                    format!("{flag} {name}=VALUE")
                }
                _ => "--yes".into(),
            };
            lines.push(format!("{need}: {flag}"));
        }
        if !lines.is_empty() {
            bail!(UsageError(format!(
                "nothing was installed, since it needs more than it is granted:\n{}\n\
                 hint: give those flags, or --no-grants, or answer at a terminal",
                lines.join("\n")
            )));
        }
        Ok(())
    }

    /// Returns `None` if the user must be asked.
    fn answer(&self, need: Need) -> Option<Answer> {
        if let Some(answer) = self.named_answer(need) {
            Some(answer)
        } else if self.no_grants {
            Some(Answer::Decline)
        } else if self.yes && is_accepted_by_yes(need) {
            Some(Answer::Accept)
        } else {
            None
        }
    }

    fn named_answer(&self, need: Need) -> Option<Answer> {
        let value_of = |pairs: &[(String, String)], name: &str| {
            let (_, value) = pairs.iter().rfind(|(given, _)| given == name)?;
            Some(Answer::Give(value.clone()))
        };
        match need {
            Need::Setting { name, .. } => value_of(&self.settings, name),
            Need::Folder { path, .. } => value_of(&self.folders, path),
            Need::Variable(name) if self.variables.iter().any(|given| given == name) => {
                Some(Answer::Accept)
            }
            _ => None,
        }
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

fn ask(need: Need, grants: &Grants) -> Result<Answer> {
    let (question, if_empty) = match need {
        Need::Setting { setting, .. } if setting.default.is_some() => {
            (format!("A value for {need} (Enter for the default):"), Answer::Accept)
        }
        Need::Setting { .. } | Need::Folder { .. } => {
            (format!("Give {need} (Enter for none):"), Answer::Decline)
        }
        Need::Host(host) => return ask_about_host(need, host, grants),
        Need::Secret { secret, .. } => return ask_about_host(need, &secret.host, grants),
        Need::Variable(_) | Need::Workspace => return confirm(&need.to_string()),
    };
    let typed = read_answer(&question)?;
    Ok(if typed.is_empty() { if_empty } else { Answer::Give(typed) })
}

fn ask_about_host(need: Need, declared: &str, grants: &Grants) -> Result<Answer> {
    match grants.host(declared) {
        Ok(host) if host.to_string() == declared => confirm(&need.to_string()),
        Ok(host) => confirm(&format!("{need}, which is {host}")),
        Err(error) => {
            terminal::warning(&format!("{error:#}"));
            Ok(Answer::Decline)
        }
    }
}

fn confirm(what: &str) -> Result<Answer> {
    loop {
        match read_answer(&format!("Grant {what}? (y or n)"))?.to_lowercase().as_str() {
            "y" | "yes" => return Ok(Answer::Accept),
            "n" | "no" => return Ok(Answer::Decline),
            _ => {}
        }
    }
}

fn read_answer(question: &str) -> Result<String> {
    write!(io::stderr(), "{} ", Escaped(question))?;
    match io::stdin().lines().next() {
        Some(line) => Ok(line?.trim().into()),
        None => bail!("nothing was installed, since a question was left open"),
    }
}

fn parse_pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("it has no `=`")?;
    Ok((name.into(), value.into()))
}
