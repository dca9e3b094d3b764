//! Remote agents that speak A2A 1.0, as tools and as members.

mod agent;
mod answer;
mod card;
mod exchange;
mod graceful;
mod tools;
mod transport;

use std::{sync::Arc, time::Duration};

use folkmoot_core::role::Tool;
use reqwest::Url;

pub use agent::PeerAgent;

/// A remote agent, or a registry of them. Nothing is sent until one of its tools is called.
#[derive(Clone)]
#[must_use]
pub struct Peer {
    url: Url,
    token: Option<String>,
    timeout: Duration,
    max_reply: u64,
}

/// A URL that cannot be a [`Peer`]'s.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("it must be a URL that starts with http:// or https://, with no user or password")]
#[non_exhaustive]
pub struct PeerError;

impl Peer {
    /// The agent whose card is at or under this URL, or the registry that is there.
    ///
    /// # Errors
    ///
    /// If that is no such URL.
    pub fn new(url: &str) -> Result<Self, PeerError> {
        let is_sound = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.username().is_empty()
                && url.password().is_none()
        };
        let url = Url::parse(url.trim()).ok().filter(is_sound).ok_or(PeerError)?;
        Ok(Self { url, token: None, timeout: Duration::from_secs(600), max_reply: 16 << 20 })
    }

    /// A bearer token, which goes to this URL's origin and nowhere else.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// How long one call may take. The default is 10 minutes.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The most bytes in one reply. The default is 16 MiB.
    pub fn max_reply(self, bytes: u64) -> Self {
        Self { max_reply: bytes, ..self }
    }

    /// A tool of this name, which sends the agent a message.
    pub fn tool(self, name: &str) -> impl Tool + use<> {
        tools::ask(self, name)
    }

    /// The tools `find_agents` and `delegate`, on the registry.
    pub fn registry_tools(self) -> Vec<Arc<dyn Tool>> {
        vec![Arc::new(tools::find(self.clone())), Arc::new(tools::delegate(self))]
    }
}
