//! The settings of a remote agent or a registry.

use std::{fmt, sync::Arc, time::Duration};

use folkmoot_core::role::Tool;
use reqwest::Url;

use crate::{tools::PeerTool, transport::PeerSettings};

/// A remote agent, or a registry of them. Nothing is sent until one of its tools is called.
///
/// ```
/// # use folkmoot_a2a::Peer;
/// # use folkmoot_core::team::Member;
/// let billing = Peer::new("https://agents.example.com/a2a/billing")?.token("my-token");
/// let lead = Member::new("Lead").with_tool(billing.tool("billing"));
/// # Ok::<(), folkmoot_a2a::PeerError>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Peer {
    settings: PeerSettings,
}

/// The URL that was passed to [`Peer::new`] is invalid.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("it must be a URL that starts with http:// or https://, with no user or password")]
#[non_exhaustive]
pub struct PeerError;

impl Peer {
    /// Describes the agent whose card is at or under this URL, or the registry at this URL.
    ///
    /// # Errors
    ///
    /// If the URL is not HTTP or HTTPS, or has a user name or a password.
    pub fn new(url: &str) -> Result<Self, PeerError> {
        let url = Url::parse(url.trim()).map_err(|_| PeerError)?;
        let has_credentials = !url.username().is_empty() || url.password().is_some();
        if has_credentials || !matches!(url.scheme(), "http" | "https") {
            return Err(PeerError);
        }
        let settings = PeerSettings {
            url,
            token: None,
            timeout: Duration::from_secs(600),
            max_reply: 16 << 20,
        };
        Ok(Self { settings })
    }

    /// Sets a bearer token, which is sent only to the origin of this peer's URL.
    pub fn token(mut self, token: impl Into<String>) -> Self {
        self.settings.token = Some(token.into());
        self
    }

    /// Sets the time limit for one call. The default is 10 minutes.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = timeout;
        self
    }

    /// Sets the most bytes in one reply. The default is 16 MiB.
    pub fn max_reply(mut self, bytes: u64) -> Self {
        self.settings.max_reply = bytes;
        self
    }

    /// Returns a tool of this name that sends a message to the agent.
    pub fn tool(self, name: &str) -> impl Tool + use<> {
        PeerTool::send(self.settings, name)
    }

    /// Returns the tools `find_agents` and `delegate`, which use this peer as a registry.
    pub fn registry_tools(self) -> Vec<Arc<dyn Tool>> {
        vec![
            Arc::new(PeerTool::find_agents(self.settings.clone())),
            Arc::new(PeerTool::delegate(self.settings)),
        ]
    }
}

/// Shows only the URL's origin, since the rest of it may hold a key.
impl fmt::Debug for Peer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let origin = self.settings.url.origin().ascii_serialization();
        formatter.debug_struct("Peer").field("origin", &origin).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debug_output_has_no_secret() -> Result<(), PeerError> {
        let peer = Peer::new("http://localhost/?key=hunter2")?.token("hunter2");
        assert_eq!(format!("{peer:?}"), r#"Peer { origin: "http://localhost", .. }"#);
        Ok(())
    }
}
