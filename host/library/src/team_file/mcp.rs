//! Connects to the servers of the `[mcp.NAME]` tables, and takes their tools, resources and prompts.

mod table;

use std::{collections::BTreeMap, iter, sync::Arc};

use folkmoot_core::types::{ConfigPath, TeamError, text::quoted};
use folkmoot_mcp::{McpError, McpServer, McpTools};
use futures_util::future::try_join_all;

pub(super) use table::ServerTable;

use super::{document::Document, plugins::Plugins, team::TeamTable, values::Maybe as _};
use crate::{error::FileError, host::Host, mcp::Connections, origin::ReplayTool};

/// A file's connected servers, by name.
pub(super) type Servers = BTreeMap<String, McpTools>;

/// Checks every table, and returns the servers by name without starting any.
pub(super) fn check<'a>(
    host: &Host,
    document: &Document,
    tables: &'a BTreeMap<String, ServerTable>,
) -> Result<BTreeMap<&'a str, McpServer>, FileError> {
    tables.keys().map(|name| Ok((name.as_str(), find(host, document, tables, name)?))).collect()
}

/// Checks one table, and returns its server without starting it.
pub(super) fn find(
    host: &Host,
    document: &Document,
    tables: &BTreeMap<String, ServerTable>,
    name: &str,
) -> Result<McpServer, FileError> {
    let table = tables.get(name).ok_or_else(|| unknown(ConfigPath::top("mcp"), name, tables));
    table
        .and_then(|table| table.build(name, host, document))
        .map_err(|error| document.locate(&error))
}

/// Starts or contacts all the servers at once.
pub(super) async fn connect(
    connections: &Connections,
    document: &Document<'_>,
    servers: BTreeMap<&str, McpServer>,
) -> Result<Servers, FileError> {
    let mut connecting = Vec::new();
    for (name, server) in servers {
        connecting.push(async move {
            let connected = connections.connect(name, server).await;
            Ok((name.to_owned(), connected.map_err(|error| team_error(name, &error))?))
        });
    }
    let connected = try_join_all(connecting).await.map_err(|error| document.locate(&error))?;
    Ok(connected.into_iter().collect())
}

/// Adds each server's tools, and the tools for its resources if one of the `references` names them.
pub(super) fn add_tools(
    document: &Document,
    servers: &Servers,
    references: &[&str],
    plugins: &mut Plugins,
) {
    for (name, server) in servers {
        for warning in server.warnings() {
            plugins.mcp_warnings.push(document.locate(&TeamError::new(path_of(name), warning)));
        }
        plugins.catalog.add(name, server.tools());

        // These have a source of their own, so that `SERVER/*` stays the server's own tools.
        let source = format!("{name}/resources");
        let tools = server.resource_tools();
        let names_them = |reference: &&str| match reference.rsplit_once('/') {
            Some((named, _)) => named == source,
            None => {
                !plugins.catalog.contains(reference)
                    && tools.iter().any(|tool| tool.spec().name() == *reference)
            }
        };
        if references.iter().any(names_them) {
            plugins.catalog.add(&source, tools);
        }
    }
}

/// Returns the text of each agent's `prompt`, in order. There are none if no server is connected.
pub(super) async fn get_prompts(
    document: &Document<'_>,
    table: &TeamTable,
    servers: &Servers,
) -> Result<Vec<String>, FileError> {
    let mut texts = Vec::new();
    for (path, agent) in table.all_agents() {
        let Some(reference) = &agent.prompt else { continue };
        let path = path.key("prompt");
        let Some((server, prompt)) = reference.split_once('/') else {
            let error = TeamError::new(path, "a prompt is written as `SERVER/NAME`");
            return Err(document.locate(&error));
        };
        if !table.mcp.contains_key(server) {
            return Err(document.locate(&unknown(path, server, &table.mcp)));
        }
        let Some(connected) = servers.get(server) else { continue };
        let mut arguments = BTreeMap::new();
        if let Some(pairs) = &agent.prompt_arguments {
            arguments.extend(pairs.iter().map(|(name, value)| (name.clone(), value.clone())));
        }
        texts.push(connected.prompt(prompt, &arguments).await.map_err(|error| {
            let hint =
                format!("`folkmoot mcp prompts {server}` lists its prompts and their arguments");
            document.locate(
                &TeamError::new(path, error.message()).or_hint(error.hint().unwrap_or(&hint)),
            )
        })?);
    }
    Ok(texts)
}

/// Puts the result of [`get_prompts`] before the agents' instructions.
pub(super) fn add_prompts(table: &mut TeamTable, texts: &[String]) {
    let agents = table.agents.iter_mut().chain(&mut table.subagents);
    for (agent, text) in iter::zip(agents.filter(|agent| agent.prompt.is_some()), texts) {
        agent.instructions = format!("{text}\n\n{}", agent.instructions).trim().into();
    }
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

fn unknown(path: ConfigPath, name: &str, tables: &BTreeMap<String, ServerTable>) -> TeamError {
    TeamError::unknown(path, "MCP server", name, tables.keys().map(String::as_str))
}

fn team_error(server: &str, error: &McpError) -> TeamError {
    TeamError::new(path_of(server).key(error.key()), error.message())
        .maybe(error.hint(), TeamError::or_hint)
}

fn path_of(server: &str) -> ConfigPath {
    ConfigPath::top("mcp").key(server)
}
