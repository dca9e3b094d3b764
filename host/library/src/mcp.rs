//! The tools, resources and prompts of MCP servers.
//!
//! ```no_run
//! use folkmoot_host::{Member, mcp::{McpError, McpServer}};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), McpError> {
//! let notes = McpServer::command("python3").args(["notes.py"]).connect("notes").await?;
//! let clerk = notes.tools().fold(Member::new("Clerk"), Member::with_tool);
//! # Ok(())
//! # }
//! ```

mod connections;

use async_trait::async_trait;
use folkmoot_core::journal::StoreError;
#[doc(inline)]
pub use folkmoot_mcp::{
    McpError, McpServer, McpTools, OAuth, OAuthClient, Prompt, PromptArgument, Resource,
    TokenStore, Transport,
};
use folkmoot_store::AccountStore;

pub(crate) use connections::Connections;

use crate::host::Host;

#[async_trait]
impl TokenStore for Host {
    async fn get(&self, name: &str) -> Result<Option<String>, StoreError> {
        token_store(self)?.credential(name).await
    }

    async fn swap(
        &self,
        name: &str,
        old: Option<&str>,
        new: Option<&str>,
    ) -> Result<bool, StoreError> {
        token_store(self)?.swap_credential(name, old, new).await
    }
}

fn token_store(host: &Host) -> Result<&dyn AccountStore, StoreError> {
    let cause = "only SQLite and PostgreSQL keep tokens";
    host.account_store().ok_or_else(|| StoreError::unusable(host.store_name(), cause))
}
