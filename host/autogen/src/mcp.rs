//! MCP servers, as a team's `[mcp]` tables.

use std::{collections::HashMap, iter, time::Duration};

use folkmoot_core::types::secrets::{self as core_secrets, name_arguments, values_in};
use serde_json::Map;
use url::Url;

use crate::{
    json::{Node, Object, Result},
    names::{UniqueNames, slug},
    secrets::{INLINE_PREFIX, Secrets},
    writer::{Table, Writer, duration_text},
};

/// Folkmoot's default time limit, both for a call and for a server's start.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Servers {
    /// Each table's name, by its [`Table::identity`].
    by_identity: HashMap<String, String>,
    tables: Vec<(String, Table)>,
}

impl Servers {
    /// Returns the name of the server's table. Agents with identical servers share one table.
    pub(crate) fn add(
        &mut self,
        node: &Node,
        secrets: &mut Secrets,
        tool_sources: &mut UniqueNames,
    ) -> Result<String> {
        let mut config = node.object()?;
        let mut table = Table::new(&node.place);
        let kind = match config.text("type")? {
            Some(kind) => kind,
            None if node.peek("command").is_some() => "StdioServerParams",
            // In exports from before the key `type`, a URL meant SSE.
            None => "SseServerParams",
        };
        let wanted_name = match kind {
            "StdioServerParams" => stdio(&mut config, &mut table, secrets)?,
            "StreamableHttpServerParams" => http(&mut config, &mut table, secrets)?,
            "SseServerParams" => {
                let name = http(&mut config, &mut table, secrets)?;
                table.set("transport", "sse");
                name
            }
            _ => {
                return Err(node
                    .error(format!("the MCP transport `{kind}` is not supported"))
                    .hint("use StreamableHttpServerParams, SseServerParams or StdioServerParams"));
            }
        };
        let name = self.by_identity.entry(table.identity()).or_insert_with(|| {
            let name = tool_sources.allocate(&slug(&wanted_name, "server"));
            self.tables.push((name.clone(), table));
            name
        });
        Ok(name.clone())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.tables.is_empty()
    }

    pub(crate) fn write(&self, writer: &mut Writer) {
        for (name, table) in &self.tables {
            writer.table(&format!("[mcp.{name}]"), table);
        }
    }
}

/// Fills in the table of a server that is started by a command, and returns a name for the server.
fn stdio(config: &mut Object, table: &mut Table, secrets: &mut Secrets) -> Result<String> {
    let program = config.require("command")?.text()?;
    table.set("command", program);
    let nodes = config.items("args")?;
    let arguments = nodes.iter().map(Node::text).collect::<Result<Vec<_>>>()?;
    let mut templates = Vec::new();
    for (node, (flag, text)) in nodes.iter().zip(name_arguments(arguments.iter().copied())) {
        let purpose = if flag.is_empty() { "argument" } else { flag };
        templates.push(secrets.hide_if_secret(node, purpose, text));
    }
    let name = name_from_command(program, &arguments, &templates);
    if !templates.is_empty() {
        table.set_template("args", templates);
    }
    set_string_map(table, "env", config.entries("env")?, secrets);
    table.set("folder", config.text("cwd")?);
    config.node.remark(
        "this command runs outside the sandbox, and its relative paths start at the team file's folder",
        "copy the files that it needs, or give its table a `folder`",
    );
    config.skip(&["encoding_error_handler"]);
    if let Some(encoding) = config.non_empty("encoding")
        && !matches!(&*encoding.text()?.to_lowercase(), "utf-8" | "utf8")
    {
        encoding.warn("only UTF-8 is spoken", "set the server to UTF-8");
    }
    set_timeouts(table, config.seconds("read_timeout_seconds")?);
    Ok(name)
}

/// Returns the name of the script or package that a command starts. `templates` are the arguments
/// with their secrets replaced by variables.
fn name_from_command(program: &str, arguments: &[&str], templates: &[String]) -> String {
    let target = iter::zip(arguments, templates).find(|(argument, template)| {
        let is_secret = template.starts_with('$') && !template.contains(INLINE_PREFIX);
        !argument.starts_with(['-', '$']) && !is_secret
    });
    let target = target.map_or(program, |(argument, _)| argument);
    // The target may be a whole command line for a shell, with a secret inside it.
    let target = core_secrets::Secrets::exactly(values_in("", target)).redact(target);
    let file = target.rsplit(['/', '\\']).next().unwrap_or_default();
    file.split(['.', '@']).next().unwrap_or_default().to_owned()
}

/// Fills in the table of a server that has a URL, and returns its host as a name for the server.
fn http(config: &mut Object, table: &mut Table, secrets: &mut Secrets) -> Result<String> {
    let url = config.require("url")?;
    table.set_template("url", secrets.hide_if_secret(&url, "url", url.text()?));
    let mut headers = config.entries("headers")?;
    // Studio fills these in, and the transport sets them itself.
    headers.retain(|(name, _)| !matches!(&*name.to_lowercase(), "content-type" | "accept"));
    set_string_map(table, "headers", headers, secrets);
    // Here one time limit covers a whole call, and the MCP session is always ended.
    config.skip(&["timeout", "terminate_on_close"]);
    set_timeouts(table, config.seconds("sse_read_timeout")?);
    let url = Url::parse(url.text()?).ok();
    Ok(url.as_ref().and_then(Url::domain).unwrap_or_default().into())
}

fn set_timeouts(table: &mut Table, timeout: Option<Duration>) {
    let Some(timeout) = timeout else { return };
    if timeout != DEFAULT_TIMEOUT {
        table.set("timeout", duration_text(timeout));
    }
    if timeout > DEFAULT_TIMEOUT {
        table.set("start_timeout", duration_text(timeout));
    }
}

/// Sets `env` or `headers`, with each secret replaced by a variable.
fn set_string_map(
    table: &mut Table,
    key: &'static str,
    entries: Vec<(&str, Node)>,
    secrets: &mut Secrets,
) {
    let mut map = Map::new();
    for (name, node) in entries {
        map.insert(name.into(), secrets.hide_if_secret(&node, name, &node.text_or_json()).into());
    }
    if !map.is_empty() {
        table.set_template(key, map);
    }
}
