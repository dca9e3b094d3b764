//! The `[mcp]` tables.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use folkmoot_core::types::{ConfigPath, text::quoted};
use futures_util::future::try_join_all;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    document::Document,
    origin::StandIn,
    plugins::Plugins,
    values::{Maybe as _, Pairs, Size, Span},
};
use crate::{FileError, McpError, McpServer, TeamError, Tool};

pub(super) type Servers = BTreeMap<String, Server>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [mcp.files]")]
pub(super) struct Server {
    /// A program that speaks MCP on stdio.
    command: Option<PathBuf>,
    /// Its arguments.
    #[serde(default)]
    args: Vec<String>,
    /// Its variables.
    #[serde(default)]
    env: Pairs,
    /// The folder that it runs in. The default is the team file's.
    folder: Option<PathBuf>,
    /// Instead of `command`, a server that speaks streamable HTTP.
    url: Option<String>,
    /// Sent with every request to `url`.
    #[serde(default)]
    headers: Pairs,
    /// For one call.
    timeout: Option<Span>,
    /// For starting, the handshake and the list of tools.
    start_timeout: Option<Span>,
    /// For one message from the server.
    max_message: Option<Size>,
}

/// Checks every table. With `connect`, also starts the servers and adds their tools.
pub(super) async fn load(
    document: &Document<'_>,
    servers: &Servers,
    connect: bool,
    plugins: &mut Plugins,
) -> Result<(), FileError> {
    let described =
        servers.iter().map(|(name, table)| Ok((name, describe(document, name, table)?)));
    let described: Vec<_> =
        described.collect::<Result<_, _>>().map_err(|mistake| document.problem(&mistake))?;
    if !connect {
        return Ok(());
    }
    let connecting = described.into_iter().map(|(name, server)| async move {
        server.connect(name).await.map(|tools| (name, tools)).map_err(|error| mistake(name, &error))
    });
    for (name, server) in try_join_all(connecting).await.map_err(|it| document.problem(&it))? {
        let warn = |warning| document.problem(&TeamError::new(place(name), warning));
        plugins.warnings.extend(server.warnings().iter().map(warn));
        plugins.catalog.add(name, server.tools());
    }
    Ok(())
}

/// Takes each wanted tool that nothing else has to be a server's, without asking the servers.
/// Gives a note of what is then not known, if there are servers.
pub(super) fn assume(
    document: &Document,
    servers: &Servers,
    wanted: &[&str],
    plugins: &mut Plugins,
) -> Option<FileError> {
    let first_server = servers.keys().next()?;
    let mut wanted = wanted.to_vec();
    // `SERVER/NAME` comes first, since it gives `NAME` a source too.
    wanted.sort_by_key(|tool| (!tool.contains('/'), *tool));
    wanted.dedup();
    for tool in wanted {
        let (source, name) = match tool.rsplit_once('/') {
            Some((server, "*")) if servers.contains_key(server) => (server, tool),
            Some((server, name)) if servers.contains_key(server) => (server, name),
            _ if plugins.catalog.matching(tool).next().is_some() => continue,
            _ => ("", tool),
        };
        let stand_in: Arc<dyn Tool> = Arc::new(StandIn::named(name));
        plugins.catalog.add(source, [stand_in]);
        plugins.assumed.push(tool.into());
    }
    let mut note = format!("no MCP server was started or reached ({})", quoted(servers.keys()));
    if !plugins.assumed.is_empty() {
        note += &format!(", so these tools are not checked: {}", quoted(&plugins.assumed));
    }
    Some(document.problem(&TeamError::new(place(first_server), note)))
}

fn describe(document: &Document, name: &str, table: &Server) -> Result<McpServer, TeamError> {
    let server = match (&table.command, &table.url) {
        (Some(command), None) => McpServer::command(command).folder(document.beside(".")),
        (None, Some(url)) => McpServer::url(url),
        _ => {
            let fault = format!("the MCP server `{name}` needs exactly one of `command` and `url`");
            return Err(TeamError::new(place(name), fault)
                .or_hint("`command` starts a program; `url` reaches a server that is running"));
        }
    };
    let server = table.env.0.iter().fold(server, |server, (name, value)| server.env(name, value));
    let server =
        table.headers.0.iter().fold(server, |server, (name, value)| server.header(name, value));
    let server = server
        .args(&table.args)
        .maybe(table.folder.as_ref().map(|folder| document.beside(folder)), McpServer::folder)
        .maybe(table.timeout.map(|span| span.0), McpServer::timeout)
        .maybe(table.start_timeout.map(|span| span.0), McpServer::start_timeout)
        .maybe(table.max_message.map(|size| size.0), McpServer::max_message);
    server.check().map(|()| server).map_err(|error| mistake(name, &error))
}

fn mistake(name: &str, error: &McpError) -> TeamError {
    TeamError::new(place(name).key(error.key()), error.message())
        .maybe(error.hint(), TeamError::or_hint)
}

fn place(name: &str) -> ConfigPath {
    ConfigPath::top("mcp").key(name)
}
