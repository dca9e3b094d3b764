//! The Model Context Protocol, built on `rmcp`. The client turns an MCP server's tools into
//! Folkmoot tools. The server, behind the feature `server`, offers Folkmoot's tools to an MCP
//! client.
//!
//! Programs depend on `folkmoot-host`, which re-exports the client.

mod client;
mod lines;
#[cfg(feature = "server")]
mod server;

pub use client::{
    McpError, McpServer, McpTools, OAuth, OAuthClient, Prompt, PromptArgument, Resource,
    TokenStore, Transport,
};
#[cfg(feature = "server")]
pub use server::{ToolSet, content_blocks, serve_on_stdio, serve_stdio, server_config};

/// Returns the name and the version that Folkmoot sends in a handshake.
fn identity() -> rmcp::model::Implementation {
    rmcp::model::Implementation::new("folkmoot", env!("CARGO_PKG_VERSION"))
}
