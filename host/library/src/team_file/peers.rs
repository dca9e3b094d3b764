//! The `[a2a]` tables. Each is a source of tools, by one of which a remote member speaks.

use std::sync::Arc;

use folkmoot_core::types::ConfigPath;
use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{Size, Span};
use crate::{Agent, TeamError, Tool};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [a2a.billing]")]
#[cfg_attr(not(feature = "a2a"), expect(dead_code, reason = "only read with the feature"))]
#[schemars(rename = "Peer")]
pub(super) struct Table {
    /// An agent's card, or the URL that it is under.
    url: Option<String>,
    /// Instead of `url`, a registry of agents.
    registry: Option<String>,
    /// A bearer token.
    token: Option<String>,
    /// For one exchange.
    timeout: Option<Span>,
    /// The size of one reply.
    max_reply: Option<Size>,
}

#[cfg(feature = "a2a")]
impl Table {
    pub(super) fn tools(&self, name: &str) -> Result<Vec<Arc<dyn Tool>>, TeamError> {
        use super::values::Maybe as _;
        use crate::Peer;

        let place = ConfigPath::top("a2a").key(name);
        let (key, url) = match (&self.url, &self.registry) {
            (Some(url), None) => ("url", url),
            (None, Some(url)) => ("registry", url),
            _ => {
                return Err(TeamError::new(
                    place,
                    format!("`{name}` needs exactly one of `url` and `registry`"),
                ));
            }
        };
        let peer =
            Peer::new(url).map_err(|error| TeamError::new(place.key(key), error.to_string()))?;
        let peer = peer
            .maybe(self.token.as_ref(), Peer::token)
            .maybe(self.timeout.map(|span| span.0), Peer::timeout)
            .maybe(self.max_reply.map(|size| size.0), Peer::max_reply);
        Ok(if self.url.is_some() { vec![Arc::new(peer.tool(name))] } else { peer.registry_tools() })
    }
}

#[cfg(not(feature = "a2a"))]
impl Table {
    pub(super) fn tools(&self, name: &str) -> Result<Vec<Arc<dyn Tool>>, TeamError> {
        Err(unbuilt(ConfigPath::top("a2a").key(name)))
    }
}

/// The agent that speaks through this tool.
#[cfg(feature = "a2a")]
pub(super) fn agent(tool: &dyn Tool, _: ConfigPath) -> Result<Arc<dyn Agent>, TeamError> {
    Ok(Arc::new(crate::PeerAgent::new(tool.spec().name())))
}

#[cfg(not(feature = "a2a"))]
pub(super) fn agent(_: &dyn Tool, place: ConfigPath) -> Result<Arc<dyn Agent>, TeamError> {
    Err(unbuilt(place))
}

#[cfg(not(feature = "a2a"))]
fn unbuilt(place: ConfigPath) -> TeamError {
    TeamError::new(place, "this program was built without A2A")
        .or_hint("turn on the feature `a2a` of folkmoot-host")
}
