//! The tools of MCP servers.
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

#[doc(inline)]
pub use folkmoot_mcp::{McpError, McpServer, McpTools};
