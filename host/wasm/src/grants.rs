//! What a plugin is given beyond its limits.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{Map, Value};

use crate::{HostPattern, Policy, Secret, sandbox::Mount};

/// What one plugin may reach. By default, nothing.
#[derive(Clone, Debug, Default)]
pub struct Grants {
    /// Hosts that it may fetch from.
    pub http: Vec<HostPattern>,
    /// What the host adds to its requests.
    pub secrets: Vec<Secret>,
    /// Folders, for its tools alone: its other roles are run again when a run is resumed.
    pub mounts: Vec<Mount>,
    /// What it is kept from in those folders, and in a workspace.
    pub policy: Option<Arc<dyn Policy>>,
    /// Its environment.
    pub env: BTreeMap<String, String>,
    /// What it is told.
    pub settings: Map<String, Value>,
}
