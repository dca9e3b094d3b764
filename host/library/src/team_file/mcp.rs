//! The `[mcp.NAME]` tables.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use folkmoot_core::types::{ConfigPath, TeamError, text::quoted};
use folkmoot_mcp::{McpError, McpServer};
use futures_util::future::try_join_all;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    document::Document,
    plugins::Plugins,
    values::{Maybe as _, Pairs, Size, TimeSpan},
};
use crate::{error::FileError, origin::ReplayTool};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [mcp.files]")]
#[schemars(rename = "Server")]
pub(super) struct ServerTable {
    /// A program that speaks MCP on stdio.
    command: Option<PathBuf>,
    /// The program's arguments.
    #[serde(default)]
    args: Vec<String>,
    /// The program's environment variables.
    #[serde(default)]
    env: Pairs,
    /// The folder that the program runs in. The default is the team file's folder.
    folder: Option<PathBuf>,
    /// Instead of `command`, a server that speaks streamable HTTP.
    url: Option<String>,
    /// Headers that are sent with every request to `url`.
    #[serde(default)]
    headers: Pairs,
    /// How long one call may take.
    timeout: Option<TimeSpan>,
    /// How long the server may take to start, complete the handshake and list its tools.
    start_timeout: Option<TimeSpan>,
    /// The largest message that is accepted from the server.
    max_message: Option<Size>,
}

/// Checks every table, and returns the servers by name without starting any.
pub(super) fn check<'a>(
    document: &Document,
    tables: &'a BTreeMap<String, ServerTable>,
) -> Result<BTreeMap<&'a str, McpServer>, FileError> {
    let mut servers = BTreeMap::new();
    for (name, table) in tables {
        let server = table.build(name, document).map_err(|error| document.locate(&error))?;
        servers.insert(name.as_str(), server);
    }
    Ok(servers)
}

/// Starts or contacts all the servers at once, and adds their tools.
pub(super) async fn connect(
    document: &Document<'_>,
    servers: BTreeMap<&str, McpServer>,
    plugins: &mut Plugins,
) -> Result<(), FileError> {
    let mut connections = Vec::new();
    for (name, server) in servers {
        connections.push(async move {
            let tools = server.connect(name).await.map_err(|error| team_error(name, &error))?;
            Ok((name, tools))
        });
    }
    let connected = try_join_all(connections).await.map_err(|error| document.locate(&error))?;
    for (name, server) in connected {
        for warning in server.warnings() {
            plugins.mcp_warnings.push(document.locate(&TeamError::new(path_of(name), warning)));
        }
        plugins.catalog.add(name, server.tools());
    }
    Ok(())
}

/// Assumes that each named tool which no other source has belongs to a server, without asking the
/// servers. If there are any servers, returns a note on what has therefore not been checked.
pub(super) fn assume_tools(
    document: &Document,
    servers: &BTreeMap<String, ServerTable>,
    references: &[&str],
    plugins: &mut Plugins,
) -> Option<FileError> {
    let first_server = servers.keys().next()?;
    let mut references = references.to_vec();
    // `SERVER/NAME` is handled first, because the tool that it adds also satisfies a plain `NAME`.
    references.sort_by_key(|reference| (!reference.contains('/'), *reference));
    references.dedup();
    for reference in references {
        let (source, name) = match reference.rsplit_once('/') {
            Some((server, "*")) if servers.contains_key(server) => (server, reference),
            Some((server, name)) if servers.contains_key(server) => (server, name),
            _ if plugins.catalog.contains(reference) => continue,
            _ => ("", reference),
        };
        plugins.catalog.add(source, [Arc::new(ReplayTool::named(name)) as _]);
        plugins.assumed_tools.push(reference.into());
    }
    let mut note = format!("no MCP server was started or reached ({})", quoted(servers.keys()));
    if !plugins.assumed_tools.is_empty() {
        note += &format!(", so these tools are not checked: {}", quoted(&plugins.assumed_tools));
    }
    Some(document.locate(&TeamError::new(path_of(first_server), note)))
}

impl ServerTable {
    fn build(&self, name: &str, document: &Document) -> Result<McpServer, TeamError> {
        let mut server = match (&self.command, &self.url) {
            (Some(command), None) => McpServer::command(command).folder(document.resolve(".")),
            (None, Some(url)) => McpServer::url(url),
            _ => {
                let message =
                    format!("the MCP server `{name}` needs exactly one of `command` and `url`");
                return Err(TeamError::new(path_of(name), message).or_hint(
                    "`command` starts a program; `url` reaches a server that is running",
                ));
            }
        };
        for (variable, value) in self.env.iter() {
            server = server.env(variable, value);
        }
        for (header, value) in self.headers.iter() {
            server = server.header(header, value);
        }
        let server = server
            .args(&self.args)
            .maybe(self.folder.as_ref().map(|folder| document.resolve(folder)), McpServer::folder)
            .maybe(self.timeout.map(TimeSpan::duration), McpServer::timeout)
            .maybe(self.start_timeout.map(TimeSpan::duration), McpServer::start_timeout)
            .maybe(self.max_message.map(Size::bytes), McpServer::max_message);
        server.check().map_err(|error| team_error(name, &error))?;
        Ok(server)
    }
}

fn team_error(server: &str, error: &McpError) -> TeamError {
    TeamError::new(path_of(server).key(error.key()), error.message())
        .maybe(error.hint(), TeamError::or_hint)
}

fn path_of(server: &str) -> ConfigPath {
    ConfigPath::top("mcp").key(server)
}
