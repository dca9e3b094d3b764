//! Describes an MCP server, and takes its tools.

mod connection;
mod failure;
mod http;
mod incoming;
mod listing;
mod output;
mod process;
mod result;
mod secrets;
mod session;
mod tool;

use std::{path::PathBuf, sync::Arc, time::Duration};

use folkmoot_core::role::Tool;

use connection::Connection;
pub use failure::McpError;

/// How to reach an MCP server. Nothing is checked or started until [`connect`](Self::connect).
#[derive(Clone)]
#[must_use]
pub struct McpServer {
    address: Address,
    args: Vec<String>,
    env: Vec<(String, String)>,
    folder: Option<PathBuf>,
    headers: Vec<(String, String)>,
    timeout: Duration,
    start_timeout: Duration,
    max_message: usize,
}

#[derive(Clone)]
enum Address {
    Command(PathBuf),
    Url(String),
}

impl McpServer {
    /// A program that speaks MCP on its stdin and stdout. It runs outside any sandbox.
    pub fn command(program: impl Into<PathBuf>) -> Self {
        Self::new(Address::Command(program.into()))
    }

    /// A server that speaks streamable HTTP.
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
            timeout: Duration::from_secs(60),
            start_timeout: Duration::from_secs(60),
            max_message: 16 << 20,
        }
    }

    /// Adds to a command's arguments.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Sets a variable for a command, which inherits only `PATH`, `HOME` and the like.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Where a command runs, and what its path is relative to. The default is the current folder.
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = Some(folder.into());
        self
    }

    /// Adds a header to every request to a URL.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// How long one tool call may take. The default is a minute.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// How long the server may take to start and list its tools. The default is a minute.
    pub fn start_timeout(mut self, timeout: Duration) -> Self {
        self.start_timeout = timeout;
        self
    }

    /// The most bytes in one message from the server, and in its whole list of tools. The default
    /// is 16 MiB.
    pub fn max_message(mut self, bytes: u64) -> Self {
        self.max_message = bytes.max(1).try_into().unwrap_or(usize::MAX);
        self
    }

    /// Finds the settings that cannot work, and starts nothing.
    #[doc(hidden)]
    pub fn check(&self) -> Result<(), McpError> {
        let stray = |key, owner| {
            Err(McpError::new(key, format!("`{key}` goes only with `{owner}`"))
                .with_hint(format!("remove `{key}`")))
        };
        match &self.address {
            Address::Command(_) if !self.headers.is_empty() => stray("headers", "url"),
            Address::Command(_) => process::check(self),
            Address::Url(_) if !self.args.is_empty() => stray("args", "command"),
            Address::Url(_) if !self.env.is_empty() => stray("env", "command"),
            Address::Url(_) if self.folder.is_some() => stray("folder", "command"),
            Address::Url(url) => http::parse(url).and(http::headers(&self.headers)).map(drop),
        }
    }

    /// Starts or reaches the server and lists its tools. `name` is what errors call it.
    ///
    /// # Errors
    ///
    /// If a setting is wrong, or the server does not answer as one.
    pub async fn connect(self, name: impl Into<String>) -> Result<McpTools, McpError> {
        self.check()?;
        let (connection, listing) = Connection::open(name.into(), self).await?;
        let connection = Arc::new(connection);
        let (tools, mut warnings) = tool::usable(&connection, listing.tools);
        warnings.extend(listing.warnings);
        let warnings = warnings.iter().map(|warning| connection.about(warning)).collect();
        Ok(McpTools { tools, warnings })
    }
}

/// A server's tools. The connection, and the server's process, end with the last of them.
#[derive(Clone)]
pub struct McpTools {
    tools: Vec<Arc<dyn Tool>>,
    warnings: Vec<String>,
}

impl McpTools {
    /// Each tool, under the server's own name for it. Any of them brings the server's instructions
    /// to the member that has it.
    pub fn tools(&self) -> impl Iterator<Item = Arc<dyn Tool>> {
        self.tools.iter().cloned()
    }

    /// What was left out or skipped, and why.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}
