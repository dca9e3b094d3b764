//! The MCP servers that one load of a team has reached, so that it can be loaded again when they change.

use folkmoot_mcp::{McpError, McpServer, McpTools, OAuthClient};
use parking_lot::Mutex;

#[derive(Default)]
pub(crate) struct Connections {
    /// Those of the previous load. A server that was started again would forget its new tools.
    reusable: Vec<McpTools>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    open: Vec<McpTools>,
    oauth_clients: Vec<OAuthClient>,
    /// The servers that wanted a sign-in, each with the version of the sign-in that it refused.
    awaited: Vec<(OAuthClient, Option<[u8; 32]>)>,
}

impl Connections {
    pub(crate) async fn connect(
        &self,
        name: &str,
        server: McpServer,
    ) -> Result<McpTools, McpError> {
        let oauth = server.oauth_client(name);
        let version = match &oauth {
            Some(client) => client.sign_in_version(None).await,
            None => None,
        };
        let connected = match self.reusable.iter().find(|tools| tools.is_from(&server, name)) {
            Some(tools) => Ok(tools.latest()),
            None => server.connect(name).await,
        };
        let mut state = self.state.lock();
        match &connected {
            Ok(tools) => {
                state.open.push(tools.clone());
                state.oauth_clients.extend(oauth);
            }
            Err(error) if error.needs_sign_in() => {
                state.awaited.extend(oauth.map(|client| (client, version)));
            }
            Err(_) => {}
        }
        connected
    }

    /// Whether a server has other tools now, or has got the sign-in that it wanted.
    pub(crate) async fn have_changed(&self) -> bool {
        let awaited = self.state.lock().awaited.clone();
        for (client, version) in awaited {
            if client.sign_in_version(None).await != version {
                return true;
            }
        }
        self.state.lock().open.iter().any(McpTools::is_outdated)
    }

    /// Returns the connections for another load, which goes on using the ones that are open.
    pub(crate) fn for_reload(&self) -> Self {
        Self { reusable: self.state.lock().open.clone(), state: Mutex::default() }
    }

    /// Lets go of the servers that were started for a team which then failed to load.
    pub(crate) fn close_unused(&self) {
        if self.reusable.is_empty() {
            self.state.lock().open.clear();
        }
    }

    pub(crate) fn oauth_clients(&self) -> Vec<OAuthClient> {
        self.state.lock().oauth_clients.clone()
    }
}
