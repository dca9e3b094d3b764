//! The settings of an MCP server, and the tools that connecting to it returns.

mod connection;
mod error;
mod http;
mod incoming;
mod listing;

mod process;
mod result;
mod secrets;
mod session;
mod tool;

use std::{fmt, path::PathBuf, sync::Arc, time::Duration};

use folkmoot_core::role::Tool;

use connection::Connection;
pub use error::McpError;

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
    /// Describes a server that runs as a child process, and speaks MCP on its stdin and stdout. It
    /// runs outside any sandbox.
    pub fn command(program: impl Into<PathBuf>) -> Self {
        Self::new(Address::Command(program.into()))
    }

    /// Describes a server that is reached over streamable HTTP.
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
            Address::Command(_) => process::check(self),
            Address::Url(_) if !self.args.is_empty() => misplaced("args", "command"),
            Address::Url(_) if !self.env.is_empty() => misplaced("env", "command"),
            Address::Url(_) if self.folder.is_some() => misplaced("folder", "command"),
            Address::Url(url) => {
                http::parse_url(url)?;
                http::parse_headers(&self.headers)?;
                Ok(())
            }
        }
    }

    /// Starts or reaches the server, and lists its tools. Errors and warnings call the server
    /// `name`.
    ///
    /// # Errors
    ///
    /// If a setting is invalid, or the server cannot be reached or does not speak MCP.
    pub async fn connect(self, name: impl Into<String>) -> Result<McpTools, McpError> {
        self.check()?;
        let (connection, listing) = Connection::open(name.into(), self).await?;
        let connection = Arc::new(connection);
        let mut warnings = Vec::new();
        let tools = tool::usable_tools(&connection, &listing.tools, &mut warnings);
        warnings.extend(listing.warnings);
        let warnings = warnings.iter().map(|warning| connection.describe(warning)).collect();
        Ok(McpTools { tools, warnings })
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

/// The tools of a connected [`McpServer`]. The connection, and the server's process, end when the
/// last of the tools is dropped.
#[derive(Clone)]
pub struct McpTools {
    tools: Vec<Arc<dyn Tool>>,
    warnings: Vec<String>,
}

impl McpTools {
    /// Returns each tool, under the server's own name for it. A member that has any of them also
    /// gets the server's instructions.
    pub fn tools(&self) -> impl Iterator<Item = Arc<dyn Tool>> {
        self.tools.iter().cloned()
    }

    /// Returns a warning for each tool that was left out, and for output that was skipped.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

impl fmt::Debug for McpTools {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.tools.iter().map(|tool| tool.spec().name()).collect();
        formatter
            .debug_struct("McpTools")
            .field("tools", &names)
            .field("warnings", &self.warnings)
            .finish()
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
