//! The `[a2a.NAME]` tables. Each is a source of tools, and a remote member takes its turns by calling
//! such a tool.

use std::sync::Arc;

use folkmoot_core::{
    role::{Agent, Tool},
    types::{ConfigPath, TeamError},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{Size, TimeSpan};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [a2a.billing]")]
#[cfg_attr(not(feature = "a2a"), expect(dead_code, reason = "only read with the feature"))]
#[schemars(rename = "Peer")]
pub(super) struct PeerTable {
    /// The URL of an agent's card, or the URL that the card is under.
    url: Option<String>,
    /// Instead of `url`, the URL of a registry of agents.
    registry: Option<String>,
    /// A bearer token.
    token: Option<String>,
    /// How long one exchange may take.
    timeout: Option<TimeSpan>,
    /// The largest reply that is accepted.
    max_reply: Option<Size>,
}

#[cfg(feature = "a2a")]
impl PeerTable {
    pub(super) fn tools(&self, name: &str) -> Result<Vec<Arc<dyn Tool>>, TeamError> {
        let path = ConfigPath::top("a2a").key(name);
        match (&self.url, &self.registry) {
            (Some(url), None) => Ok(vec![Arc::new(self.peer(url, path.key("url"))?.tool(name))]),
            (None, Some(url)) => Ok(self.peer(url, path.key("registry"))?.registry_tools()),
            _ => {
                let message = format!("`{name}` needs exactly one of `url` and `registry`");
                Err(TeamError::new(path, message))
            }
        }
    }

    fn peer(&self, url: &str, url_path: ConfigPath) -> Result<folkmoot_a2a::Peer, TeamError> {
        use folkmoot_a2a::Peer;

        use super::values::Maybe as _;

        Ok(Peer::new(url)
            .map_err(|error| TeamError::new(url_path, error.to_string()))?
            .maybe(self.token.as_ref(), Peer::token)
            .maybe(self.timeout.map(TimeSpan::duration), Peer::timeout)
            .maybe(self.max_reply.map(Size::bytes), Peer::max_reply))
    }
}

#[cfg(not(feature = "a2a"))]
impl PeerTable {
    pub(super) fn tools(&self, name: &str) -> Result<Vec<Arc<dyn Tool>>, TeamError> {
        Err(feature_is_off(ConfigPath::top("a2a").key(name)))
    }
}

/// Returns an agent that takes its turns by calling this tool.
#[cfg(feature = "a2a")]
pub(super) fn agent(tool: &dyn Tool, _: ConfigPath) -> Result<Arc<dyn Agent>, TeamError> {
    Ok(Arc::new(folkmoot_a2a::PeerAgent::new(tool.spec().name())))
}

#[cfg(not(feature = "a2a"))]
pub(super) fn agent(_: &dyn Tool, path: ConfigPath) -> Result<Arc<dyn Agent>, TeamError> {
    Err(feature_is_off(path))
}

#[cfg(not(feature = "a2a"))]
fn feature_is_off(path: ConfigPath) -> TeamError {
    TeamError::new(path, "this program was built without A2A").or_hint("turn on the feature `a2a`")
}
