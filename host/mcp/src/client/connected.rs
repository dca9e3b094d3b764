//! What a server offers once it is connected.

use std::{collections::BTreeMap, fmt, sync::Arc};

use folkmoot_core::role::Tool;

use super::{
    McpError, McpServer, Prompt, Resource, connection::Connection, exchange::Exchange,
    listing::Listing, prompts, resources, tool, watch,
};

/// The tools, resources and prompts of a connected [`McpServer`]. The connection, and the server's
/// process, end when this and the last of the tools are dropped.
#[derive(Clone)]
pub struct McpTools {
    connection: Arc<Connection>,
    /// The list from which the tools were made.
    listing: Arc<Listing>,
    tools: Vec<Arc<dyn Tool>>,
    warnings: Vec<String>,
}

impl McpTools {
    pub(super) fn new(connection: Arc<Connection>) -> Self {
        let listing = Arc::clone(&connection.listing.lock());
        let mut warnings = Vec::new();
        let tools = tool::usable_tools(&connection, &listing.items, &mut warnings);
        warnings.extend(listing.warnings.iter().cloned());
        let warnings = warnings.iter().map(|warning| connection.describe(warning)).collect();
        Self { connection, listing, tools, warnings }
    }

    /// Returns each tool, under the server's own name for it. A member that has any of them also
    /// gets the server's instructions.
    pub fn tools(&self) -> impl Iterator<Item = Arc<dyn Tool>> {
        self.tools.iter().cloned()
    }

    /// Returns a warning for each tool that was left out, and for output that was skipped.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Returns the tools `list_NAME_resources` and `read_NAME_resource`, where `NAME` is the server's.
    pub fn resource_tools(&self) -> [Arc<dyn Tool>; 2] {
        resources::tools(&self.connection)
    }

    /// Lists the server's resources, and then its templates for resources.
    ///
    /// # Errors
    ///
    /// If the server fails.
    pub async fn resources(&self) -> Result<Vec<Resource>, McpError> {
        resources::list(&Exchange::new(&self.connection, None)).await
    }

    /// Lists the server's prompts.
    ///
    /// # Errors
    ///
    /// If the server fails.
    pub async fn prompts(&self) -> Result<Vec<Prompt>, McpError> {
        prompts::list(&Exchange::new(&self.connection, None)).await
    }

    /// Returns the text of a prompt's messages, with a blank line between them.
    ///
    /// # Errors
    ///
    /// If the server has no such prompt, rejects the arguments, or fails.
    pub async fn prompt(
        &self,
        name: &str,
        arguments: &BTreeMap<String, String>,
    ) -> Result<String, McpError> {
        prompts::get(&Exchange::new(&self.connection, None), name, arguments).await
    }

    /// Whether the server has changed its tools since these were listed. The first call starts a
    /// task that watches for that, so it must be made in a tokio runtime.
    pub fn is_outdated(&self) -> bool {
        self.connection.watcher.call_once(|| watch::spawn(&self.connection));
        !Arc::ptr_eq(&self.listing, &self.connection.listing.lock())
    }

    /// Returns the newest tools that are known, on the same connection.
    #[must_use]
    pub fn latest(&self) -> Self {
        Self::new(Arc::clone(&self.connection))
    }

    /// Whether these tools came from connecting with these settings, under this name.
    pub fn is_from(&self, server: &McpServer, name: &str) -> bool {
        self.connection.name == name && self.connection.server == *server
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
