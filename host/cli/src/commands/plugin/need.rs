//! A plugin's needs, one at a time and in words.

use std::{fmt, io};

use folkmoot_distribution::{Artifact, Needs, SecretNeed, SettingNeed, setting_in};

use crate::terminal::{Escaped, excerpt};

/// A long description must not push the needs before it off the screen.
const DESCRIPTION_LIMIT: usize = 200;

/// One thing that a plugin asks for. It is displayed without its author's description.
#[derive(Clone, Copy)]
pub(super) enum Need<'a> {
    Setting { name: &'a str, setting: &'a SettingNeed },
    Host(&'a str),
    Secret { name: &'a str, secret: &'a SecretNeed },
    Folder { path: &'a str, purpose: &'a str, is_writable: bool },
    Variable(&'a str),
    Workspace,
}

impl<'a> Need<'a> {
    /// The settings come first, since a host may be that of a setting.
    pub(super) fn all(needs: &'a Needs) -> Vec<Self> {
        let mut all = Vec::new();
        all.extend(needs.settings.iter().map(|(name, setting)| Self::Setting { name, setting }));
        all.extend(needs.http.iter().map(|host| Self::Host(host)));
        all.extend(needs.secrets.iter().map(|(name, secret)| Self::Secret { name, secret }));
        for (folders, is_writable) in [(&needs.mounts, false), (&needs.writable_mounts, true)] {
            all.extend(folders.iter().map(|(path, purpose)| Self::Folder {
                path,
                purpose,
                is_writable,
            }));
        }
        all.extend(needs.env.iter().map(|name| Self::Variable(name)));
        all.extend(needs.workspace.then_some(Self::Workspace));
        all
    }

    /// The host that it is about, as that was declared.
    pub(super) fn host(self) -> Option<&'a str> {
        match self {
            Self::Host(host) => Some(host),
            Self::Secret { secret, .. } => Some(&secret.host),
            _ => None,
        }
    }

    /// Returns the need with its default and its description, escaped for a terminal.
    pub(super) fn describe(self) -> String {
        let mut line = Escaped(&self.to_string()).to_string();
        if let Self::Setting { setting: SettingNeed { default: Some(default), .. }, .. } = self {
            line += &format!(", by default {}", Escaped(&default.to_string()));
        }
        let description = match self {
            Self::Setting { setting, .. } => &setting.description,
            Self::Secret { secret, .. } => &secret.description,
            Self::Folder { purpose, .. } => purpose,
            Self::Host(_) | Self::Variable(_) | Self::Workspace => "",
        };
        if !description.is_empty() {
            line += &format!(" ({})", excerpt(description, DESCRIPTION_LIMIT));
        }
        line
    }
}

impl fmt::Display for Need<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Setting { name, .. } => write!(formatter, "the setting `{name}`"),
            Self::Host(host) => write!(formatter, "requests to {}", describe_host(host)),
            Self::Secret { name, secret } => {
                let place = match (&secret.header, &secret.query) {
                    (Some(header), _) => format!("the header {header}"),
                    (None, query) => format!("the parameter {}", query.as_deref().unwrap_or("")),
                };
                let host = describe_host(&secret.host);
                write!(formatter, "the secret `{name}`, in {place} of requests to {host}")
            }
            Self::Folder { path, is_writable: false, .. } => {
                write!(formatter, "a folder to read at {path}")
            }
            Self::Folder { path, .. } => write!(formatter, "a folder to write in at {path}"),
            Self::Variable(name) => write!(formatter, "the environment variable {name}"),
            Self::Workspace => write!(formatter, "the run's workspace"),
        }
    }
}

fn describe_host(host: &str) -> String {
    match setting_in(host) {
        Some(setting) => format!("the host in `{setting}`"),
        None => host.into(),
    }
}

/// Prints all that a plugin says of itself.
pub(super) fn print_declaration(artifact: &Artifact, mut out: impl io::Write) -> io::Result<()> {
    let manifest = artifact.manifest();
    if let Some(name) = &manifest.name {
        writeln!(out, "name: {}", excerpt(name, DESCRIPTION_LIMIT))?;
    }
    if let Some(version) = &manifest.version {
        writeln!(out, "version: {version}")?;
    }
    if let Some(description) = &manifest.description {
        writeln!(out, "description: {}", excerpt(description, DESCRIPTION_LIMIT))?;
    }
    if !artifact.packages().is_empty() {
        writeln!(out, "packages: {}", Escaped(&artifact.packages().join(", ")))?;
    }
    let needs = Need::all(&manifest.needs);
    writeln!(out, "needs:{}", if needs.is_empty() { " none declared" } else { "" })?;
    needs.iter().try_for_each(|need| writeln!(out, "  {}", need.describe()))
}
