//! What the caller has chosen about how a team file is loaded.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use folkmoot_core::role::Tool;
use serde_json::Value;

use super::parts::Parts;
use crate::{error::FileError, host::Host, mcp::Connections, origin::Origin};

pub(super) struct LoadOptions {
    pub(super) host: Host,
    /// The file or folder that the caller named. For a team with no file, this is where one would be.
    pub(super) path: PathBuf,
    pub(super) source: Source,
    pub(super) description_has_plugins: bool,
    /// A model that replaces all the file's own, as `provider/name`.
    pub(super) model: Option<String>,
    /// The embedding program's own tools.
    pub(super) tools: Vec<Arc<dyn Tool>>,
    pub(super) parts: Parts,
    /// The variables to use in place of the process's own.
    pub(super) environment: Option<Arc<BTreeMap<String, String>>>,
    pub(super) on_warning: Box<dyn Fn(&FileError) + Send + Sync>,
    /// If the team is loaded for a replay, this is what the run stored about it.
    pub(super) replayed: Option<Origin>,
    pub(super) connects_to_mcp: bool,
    pub(super) mcp: Arc<Connections>,
    /// Whether the packages under `[code]` are downloaded.
    pub(super) installs_packages: bool,
}

/// What describes a team.
pub(super) enum Source {
    File,
    /// A text that stands in for that of the `.toml` file.
    Unsaved(String),
    /// The keys of a team file, as JSON.
    Description(Value),
    /// One of AutoGen's components.
    AutoGen {
        component: Value,
        name: String,
    },
}

impl LoadOptions {
    pub(super) fn new(host: Host, path: PathBuf) -> Self {
        Self {
            host,
            path,
            source: Source::File,
            description_has_plugins: false,
            model: None,
            tools: Vec::new(),
            parts: Parts::default(),
            environment: None,
            on_warning: Box::new(|warning| tracing::warn!(problem = %warning)),
            replayed: None,
            connects_to_mcp: true,
            mcp: Arc::default(),
            installs_packages: true,
        }
    }

    pub(super) fn has_file(&self) -> bool {
        matches!(self.source, Source::File)
    }

    pub(super) fn is_for_replay(&self) -> bool {
        self.replayed.is_some()
    }
}
