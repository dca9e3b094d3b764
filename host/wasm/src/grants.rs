//! The hosts, folders and values that a guest is given.

use std::{collections::BTreeMap, fmt, path::PathBuf, sync::Arc};

use serde_json::{Map, Value};
use wasmtime::error::Context as _;

use crate::{
    GrantError,
    files::{FilePolicy, Folder},
    network::{HostPattern, Secret},
};

/// The top-level folders that the Python sandbox uses itself.
const RESERVED_FOLDERS: [&str; 6] = ["work", "tmp", "dev", "usr", "packages", "fonts"];

/// What one plugin or sandbox may reach. The default is nothing.
#[derive(Clone, Default)]
pub struct Grants {
    /// The hosts that it may fetch from.
    pub http: Vec<HostPattern>,
    /// The credentials that are added to its requests.
    pub secrets: Vec<Secret>,
    /// Its folders. Only a plugin's tools get them, because its other roles run again when a run is
    /// resumed and must then see the same things.
    pub mounts: Vec<Mount>,
    /// Says which files are protected in those folders, and in a workspace.
    pub policy: Option<Arc<dyn FilePolicy>>,
    /// Its environment variables.
    pub env: BTreeMap<String, String>,
    /// Its `settings` table from the team file.
    pub settings: Map<String, Value>,
}

impl fmt::Debug for Grants {
    /// The values of variables and settings are left out, because they may be secret.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Grants")
            .field("http", &self.http)
            .field("secrets", &self.secrets)
            .field("mounts", &self.mounts)
            .field("env", &Vec::from_iter(self.env.keys()))
            .field("settings", &Vec::from_iter(self.settings.keys()))
            .finish_non_exhaustive()
    }
}

/// A folder that a guest can see.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mount {
    /// The absolute path at which the guest sees the folder.
    pub guest_path: String,
    /// The folder on this machine.
    pub host_path: PathBuf,
    /// Whether the guest may write in it.
    pub is_writable: bool,
    /// Whether it is part of the runtime, and so holds none of the user's files.
    is_built_in: bool,
}

impl Mount {
    /// Shows one of the user's folders at `guest_path`, read-only.
    ///
    /// # Errors
    ///
    /// If `host_path` is not a folder, or `guest_path` is reserved or is not absolute.
    pub fn new(guest_path: &str, host_path: PathBuf) -> Result<Self, GrantError> {
        let parts: Vec<_> = guest_path.trim_end_matches('/').split('/').collect();
        let is_plain = |part: &&str| !matches!(*part, "" | "." | "..") && !part.contains('\0');
        match parts[..] {
            ["", first, ..] if RESERVED_FOLDERS.contains(&first) => {
                return Err(GrantError::new(format!(
                    "`{guest_path}` is the sandbox's own; choose a path such as /data"
                )));
            }
            ["", _, ..] if parts[1..].iter().all(is_plain) => {}
            _ => {
                return Err(GrantError::new(format!(
                    "`{guest_path}` must be an absolute path, such as /data"
                )));
            }
        }
        match host_path.canonicalize() {
            Ok(host_path) if host_path.is_dir() => Ok(Self {
                guest_path: parts.join("/"),
                host_path,
                is_writable: false,
                is_built_in: false,
            }),
            _ => Err(GrantError::new(format!("there is no folder {}", host_path.display()))),
        }
    }

    /// Shows one of the runtime's own folders, read-only. No file in it is protected.
    pub fn built_in(guest_path: &str, host_path: PathBuf) -> Self {
        Self { guest_path: guest_path.into(), host_path, is_writable: false, is_built_in: true }
    }

    /// Lets the guest write in the folder too.
    #[must_use]
    pub fn writable(self) -> Self {
        Self { is_writable: true, ..self }
    }

    /// Opens the folder for one guest that has these grants.
    pub fn open(&self, grants: &Grants) -> wasmtime::Result<Arc<Folder>> {
        let policy = if self.is_built_in { None } else { grants.policy.clone() };
        let folder = Folder::new(&self.host_path, &self.guest_path, self.is_writable, policy)
            .with_context(|| format!("cannot open {}", self.host_path.display()))?;
        Ok(Arc::new(folder))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debug_output_has_no_secret_value() -> Result<(), GrantError> {
        let mut grants = Grants::default();
        grants.secrets.push(Secret::header("example.com", "X-Key", "hunter2")?);
        grants.env.insert("TOKEN".into(), "hunter2".into());
        grants.settings.insert("password".into(), "hunter2".into());
        let text = format!("{grants:?}");
        assert!(text.contains("TOKEN") && !text.contains("hunter2"), "{text}");
        Ok(())
    }
}
