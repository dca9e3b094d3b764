//! What a plugin says of itself. None of it is a grant, and all of it is a stranger's text.

use std::{collections::BTreeMap, path::Path, str::FromStr};

use folkmoot_wasm::network::{HostPattern, Secret};
use semver::Version;
use serde::{Deserialize, Serialize};
use wasm_encoder::{ComponentSection as _, CustomSection};

use crate::{
    error::{Error, Result},
    files,
};

/// The manifest's name in a plugin's project.
pub const MANIFEST_FILE: &str = "plugin.toml";
/// The custom section in which a component holds the text of that file.
pub(crate) const MANIFEST_SECTION: &str = "folkmoot:manifest";
/// A person must be able to read all that they accept.
const NEED_LIMIT: usize = 100;

/// The contents of `plugin.toml`, or of `[tool.folkmoot]` in a `.py` file.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Manifest {
    /// What its author calls it.
    pub name: Option<String>,
    /// The tag that it is pushed under.
    pub version: Option<Version>,
    /// What it is for.
    pub description: Option<String>,
    /// What it asks to be granted.
    pub needs: Needs,
}

/// The keys are those of the grants that would meet the needs.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Needs {
    /// Hosts. One may be [that of a setting](setting_in).
    pub http: Vec<String>,
    /// Environment variables.
    pub env: Vec<String>,
    /// Whether a `.py` file works in the run's workspace.
    pub workspace: bool,
    /// What each folder that it reads is for, by the path at which it looks for the folder.
    pub mounts: BTreeMap<String, String>,
    /// The same, for the folders that it writes to.
    pub writable_mounts: BTreeMap<String, String>,
    /// Credentials, by name.
    pub secrets: BTreeMap<String, SecretNeed>,
    /// Settings, by name.
    pub settings: BTreeMap<String, SettingNeed>,
}

/// A credential for one host. It names no variable, so that a plugin cannot ask for another's key.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct SecretNeed {
    /// The host, which may be [that of a setting](setting_in).
    pub host: String,
    /// The header that carries it.
    pub header: Option<String>,
    /// The query parameter that carries it, if no header does.
    pub query: Option<String>,
    /// A word that comes before it in the header, such as `Bearer`.
    pub scheme: Option<String>,
    /// Where to get one.
    #[serde(default)]
    pub description: String,
}

/// A key of the plugin's `settings`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct SettingNeed {
    /// What it means.
    pub description: String,
    /// The value that is offered. Without one, the user must give a value.
    pub default: Option<toml::Value>,
}

/// Returns `NAME` for a host that is written as `{NAME}`, which stands for the host in that setting.
pub fn setting_in(host: &str) -> Option<&str> {
    host.strip_prefix('{')?.strip_suffix('}')
}

impl Manifest {
    /// Reads a `plugin.toml`.
    ///
    /// # Errors
    ///
    /// If it cannot be read, or is invalid.
    pub fn read(path: &Path) -> Result<Self> {
        files::read_text(path)?.parse().map_err(|error| Error::in_file(path, error))
    }

    /// Adds it to a component. If the component has one already, this one takes its place.
    ///
    /// # Errors
    ///
    /// If it cannot be written as TOML.
    pub fn append_to(&self, component: &mut Vec<u8>) -> Result<()> {
        let text = toml::to_string(self).map_err(Error::new)?;
        CustomSection { name: MANIFEST_SECTION.into(), data: text.as_bytes().into() }
            .append_to_component(component);
        Ok(())
    }

    pub(crate) fn check(&self) -> Result<()> {
        let Needs { http, env, mounts, writable_mounts, secrets, settings, .. } = &self.needs;
        let folder_count = mounts.len() + writable_mounts.len();
        if http.len() + env.len() + folder_count + secrets.len() + settings.len() > NEED_LIMIT {
            return Err(Error::new(format!("it has more than {NEED_LIMIT} needs")));
        }
        for host in http {
            self.example_host(host)?.parse::<HostPattern>().map_err(Error::new)?;
        }
        for (name, secret) in secrets {
            self.check_secret(secret).map_err(|error| error.context(format!("`{name}`")))?;
        }
        for name in env.iter().chain(secrets.keys()).chain(settings.keys()) {
            check_word(name)?;
        }
        for path in mounts.keys().chain(writable_mounts.keys()) {
            if !path.starts_with('/') {
                return Err(Error::new(format!("`{path}` is not an absolute path, such as /data")));
            }
        }
        Ok(())
    }

    fn check_secret(&self, secret: &SecretNeed) -> Result<()> {
        let host = self.example_host(&secret.host)?;
        secret.scheme.as_deref().map(check_word).transpose()?;
        let example = match (&secret.header, &secret.query) {
            (Some(header), None) => Secret::header(host, header, "example"),
            (None, Some(query)) => Secret::query(host, query, "example"),
            _ => return Err(Error::new("a secret needs either `header` or `query`")),
        };
        example.map(drop).map_err(Error::new)
    }

    /// Returns a host that can be checked before the settings have values.
    fn example_host<'a>(&self, host: &'a str) -> Result<&'a str> {
        match setting_in(host) {
            Some(name) if self.needs.settings.contains_key(name) => Ok("example.com"),
            Some(name) => {
                Err(Error::new(format!("there is no [needs.settings.{name}] for {host}")))
            }
            None if host.contains(['{', '}', '$']) => {
                let hint = "a setting stands for a whole host, as in \"{url}\"";
                Err(Error::new(format!("`{host}` is not a host")).hint(hint))
            }
            None => Ok(host),
        }
    }
}

impl FromStr for Manifest {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let manifest: Self = toml::from_str(text).map_err(|error| Error::in_toml(text, &error))?;
        manifest.check()?;
        Ok(manifest)
    }
}

fn check_word(word: &str) -> Result<()> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    if word.is_empty() || !word.bytes().all(is_allowed) {
        return Err(Error::new(format!("`{word}` is not a name of letters, digits, _ and -")));
    }
    Ok(())
}
