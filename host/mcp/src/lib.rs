//! The Model Context Protocol, on `rmcp`: other servers' tools as ours, and ours for other clients.
//!
//! Programs depend on `folkmoot-host`, which re-exports the client.

mod client;
mod lines;
#[cfg(feature = "server")]
mod server;

pub use client::{McpError, McpServer, McpTools};
#[cfg(feature = "server")]
pub use server::{ToolSet, serve_stdio};

fn identity() -> rmcp::model::Implementation {
    rmcp::model::Implementation::new("folkmoot", env!("CARGO_PKG_VERSION"))
}
