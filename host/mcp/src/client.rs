//! The settings of an MCP server.
//!
//! Connecting makes a `Connection`, which keeps a `Session` for each user. A tool's call is an
//! `Exchange`, which sends its request again as often as the server needs a token or an answer.

mod calls;
mod connected;
mod connection;
mod elicitation;
mod error;
mod exchange;
mod handler;
mod http;
mod incoming;
mod listing;
mod oauth;
mod process;
mod prompts;
mod resources;
mod result;
mod secrets;
mod session;
mod sse;
mod tool;
mod watch;

use std::{fmt, path::PathBuf, sync::Arc, time::Duration};

pub use connected::McpTools;
use connection::Connection;
pub use error::McpError;
use oauth::OAuthConfig;
pub use oauth::{OAuth, OAuthClient, TokenStore};
pub use prompts::{Prompt, PromptArgument};
pub use resources::Resource;

/// The settings for reaching an MCP server. Nothing is started or sent until
/// [`connect`](Self::connect).
///
/// ```no_run
/// # use folkmoot_core::team::Member;
/// # use folkmoot_mcp::{McpError, McpServer};
/// # async fn example() -> Result<(), McpError> {
/// let notes = McpServer::command("python3").args(["notes.py"]).connect("notes").await?;
/// let mut clerk = Member::new("Clerk");
/// for tool in notes.tools() {
///     clerk = clerk.with_tool(tool);
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Clone, PartialEq)]
#[must_use]
pub struct McpServer {
    address: Address,
    args: Vec<String>,
    env: Vec<(String, String)>,
    folder: Option<PathBuf>,
    headers: Vec<(String, String)>,
    transport: Option<Transport>,
    oauth: Option<OAuthConfig>,
    timeout: Duration,
    start_timeout: Duration,
    answer_timeout: Duration,
    max_message: usize,
    is_serial: bool,
}

/// How a server that has a URL is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transport {
    /// Streamable HTTP.
    StreamableHttp,
    /// HTTP+SSE, the transport of the protocol's version 2024-11-05.
    Sse,
}

#[derive(Clone, PartialEq)]
enum Address {
    Command(PathBuf),
    Url(String),
}

impl McpServer {
    /// Describes a server that runs as a child process, and speaks MCP on its stdin and stdout. It
    /// runs outside any sandbox.
    pub fn command(program: impl Into<PathBuf>) -> Self {
        Self::new(Address::Command(program.into()))
    }

    /// Describes a server that is reached over HTTP.
    pub fn url(url: impl Into<String>) -> Self {
        Self::new(Address::Url(url.into()))
    }

    fn new(address: Address) -> Self {
        Self {
            address,
            args: Vec::new(),
            env: Vec::new(),
            folder: None,
            headers: Vec::new(),
            transport: None,
            oauth: None,
            timeout: Duration::from_secs(60),
            start_timeout: Duration::from_secs(60),
            answer_timeout: Duration::from_mins(10),
            max_message: 16 << 20,
            is_serial: false,
        }
    }

    /// Adds arguments to the command.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Sets an environment variable for the command. The command inherits only a few variables,
    /// such as `PATH` and `HOME`.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Sets the folder in which the command runs, and from which a relative path to it starts. The
    /// default is the current folder.
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = Some(folder.into());
        self
    }

    /// Adds a header to every HTTP request.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Uses only this transport. By default, HTTP+SSE is tried if the server refuses a POST.
    pub fn transport(mut self, transport: Transport) -> Self {
        self.transport = Some(transport);
        self
    }

    /// Sends each user's OAuth token, and keeps the tokens in `store`.
    pub fn oauth(mut self, settings: OAuth, store: Arc<dyn TokenStore>) -> Self {
        self.oauth = Some(OAuthConfig { settings, store });
        self
    }

    /// Sets whether a session has only one call at a time. A question on stdio or HTTP+SSE can then
    /// always be traced to its run.
    pub fn serial(mut self, is_serial: bool) -> Self {
        self.is_serial = is_serial;
        self
    }

    /// Sets how long a call that cannot pause waits for a person's answer. The default is ten minutes.
    pub fn answer_timeout(mut self, timeout: Duration) -> Self {
        self.answer_timeout = timeout;
        self
    }

    /// Sets the time limit for one tool call. The default is a minute.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Sets the time limit for the server to start and list its tools. The default is a minute.
    pub fn start_timeout(mut self, timeout: Duration) -> Self {
        self.start_timeout = timeout;
        self
    }

    /// Sets the most bytes in one message from the server, and in its whole list of tools. The
    /// default is 16 MiB.
    pub fn max_message(mut self, bytes: u64) -> Self {
        self.max_message = bytes.max(1).try_into().unwrap_or(usize::MAX);
        self
    }

    /// Checks the settings without starting or reaching the server.
    ///
    /// # Errors
    ///
    /// If a setting is invalid, or belongs to the other kind of server.
    pub fn check(&self) -> Result<(), McpError> {
        let misplaced = |key, required_key| {
            Err(McpError::new(key, format!("`{key}` goes only with `{required_key}`"))
                .with_hint(format!("remove `{key}`")))
        };
        match &self.address {
            Address::Command(_) if !self.headers.is_empty() => misplaced("headers", "url"),
            Address::Command(_) if self.transport.is_some() => misplaced("transport", "url"),
            Address::Command(_) if self.oauth.is_some() => misplaced("oauth", "url"),
            Address::Command(_) => process::check(self),
            Address::Url(_) if !self.args.is_empty() => misplaced("args", "command"),
            Address::Url(_) if !self.env.is_empty() => misplaced("env", "command"),
            Address::Url(_) if self.folder.is_some() => misplaced("folder", "command"),
            Address::Url(url) => {
                let url = http::parse_url(url)?;
                let headers = http::parse_headers(&self.headers)?;
                self.oauth.as_ref().map_or(Ok(()), |oauth| oauth.settings.check(&url, &headers))
            }
        }
    }

    /// Returns what signs users in to the server, if it has valid [`oauth`](Self::oauth) settings.
    /// Errors call the server `name`.
    pub fn oauth_client(&self, name: &str) -> Option<OAuthClient> {
        let Address::Url(url) = &self.address else { return None };
        self.check().ok()?;
        Some(OAuthClient::new(name, http::parse_url(url).ok()?, self.oauth.clone()?))
    }

    /// Starts or reaches the server, and lists its tools. Errors and warnings call the server
    /// `name`. With OAuth, the list is read with the token of the runs that have no user.
    ///
    /// # Errors
    ///
    /// If a setting is invalid, or the server cannot be reached, does not speak MCP or needs a sign-in.
    pub async fn connect(self, name: impl Into<String>) -> Result<McpTools, McpError> {
        self.check()?;
        Ok(McpTools::new(Arc::new(Connection::open(name.into(), self).await?)))
    }
}

/// Leaves out the URL, arguments, variables and headers, any of which may hold a secret.
impl fmt::Debug for McpServer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut debug = formatter.debug_struct("McpServer");
        if let Address::Command(program) = &self.address {
            debug.field("command", program);
        }
        debug.field("timeout", &self.timeout).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debug_output_has_no_secret() {
        let command = McpServer::command("notes").args(["hunter2"]).env("TOKEN", "hunter2");
        let url = McpServer::url("http://localhost/?key=hunter2").header("X-Key", "hunter2");
        let output = format!("{command:?} {url:?}");
        assert!(output.contains("notes") && !output.contains("hunter2"), "{output}");
    }
}
