//! What the caller has chosen about how a team file is loaded.

use std::{path::PathBuf, sync::Arc};

use folkmoot_core::role::Tool;

use crate::{error::FileError, host::Host, origin::Origin};

pub(super) struct LoadOptions {
    pub(super) host: Host,
    /// The file or folder that the caller named.
    pub(super) path: PathBuf,
    /// A model that replaces all the file's own, as `provider/name`.
    pub(super) model: Option<String>,
    /// The embedding program's own tools.
    pub(super) tools: Vec<Arc<dyn Tool>>,
    pub(super) on_warning: Box<dyn Fn(&FileError) + Send + Sync>,
    /// If the team is loaded for a replay, this is what the run stored about it.
    pub(super) replayed: Option<Origin>,
    pub(super) connects_to_mcp: bool,
}

impl LoadOptions {
    pub(super) fn new(host: Host, path: PathBuf) -> Self {
        Self {
            host,
            path,
            model: None,
            tools: Vec::new(),
            on_warning: Box::new(|warning| tracing::warn!(problem = %warning)),
            replayed: None,
            connects_to_mcp: true,
        }
    }

    pub(super) fn is_for_replay(&self) -> bool {
        self.replayed.is_some()
    }
}
