//! What a plugin is given beyond its limits.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::{HostPattern, Secret, sandbox::Mount};

/// What one plugin may reach. By default, nothing.
#[derive(Clone, Debug, Default)]
pub struct Grants {
    /// Hosts that it may fetch from.
    pub http: Vec<HostPattern>,
    /// What the host adds to its requests.
    pub secrets: Vec<Secret>,
    /// Folders, for its tools alone: its other roles are run again when a run is resumed.
    pub mounts: Vec<Mount>,
    /// Its environment.
    pub env: BTreeMap<String, String>,
    /// What it is told.
    pub settings: Map<String, Value>,
}
