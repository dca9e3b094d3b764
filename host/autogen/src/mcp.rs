//! MCP servers, as a team's `[mcp]` tables.

use std::{collections::HashMap, iter, time::Duration};

use folkmoot_core::types::secrets::{self as core_secrets, name_arguments, values_in};
use serde_json::{Map, Value};
use url::Url;

use crate::{
    folder::Folder,
    json::{Node, Object, Result},
    names::slug,
    secrets::{INLINE_PREFIX, Secrets},
    writer::{Table, Writer, span},
};

/// Our default, for a call and for the start.
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Servers {
    by_identity: HashMap<String, String>,
    tables: Vec<(String, Table)>,
}

impl Servers {
    /// The name of the server's table. Agents that describe a server alike share it.
    pub(crate) fn add(&mut self, node: &Node, folder: &mut Folder) -> Result<String> {
        let (mut config, mut table) = (node.object()?, Table::new(&node.place));
        let secrets = &mut folder.secrets;
        let (wanted, timeout) = match (config.text("type")?, node.peek("command")) {
            (Some("StdioServerParams"), _) | (None, Some(_)) => (
                command(&mut config, &mut table, secrets)?,
                config.seconds("read_timeout_seconds")?,
            ),
            (Some("StreamableHttpServerParams"), _) => {
                (http(&mut config, &mut table, secrets)?, config.seconds("sse_read_timeout")?)
            }
            // Before there was a `type`, a URL meant SSE.
            (kind, _) => {
                let kind = kind.unwrap_or("SseServerParams");
                return Err(node
                    .fault(format!("the MCP transport `{kind}` is not supported"))
                    .hint("use StreamableHttpServerParams or StdioServerParams"));
            }
        };
        table.set("timeout", timeout.filter(|limit| *limit != TIMEOUT).map(span));
        table.set("start_timeout", timeout.filter(|limit| *limit > TIMEOUT).map(span));
        let name = self.by_identity.entry(table.identity()).or_insert_with(|| {
            let name = folder.sources.claim(&slug(&wanted, "server"));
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

/// Gives a name for the server: that of the script or package that the command starts.
fn command(config: &mut Object, table: &mut Table, secrets: &mut Secrets) -> Result<String> {
    let program = config.need("command")?.text()?;
    table.set("command", program);
    let nodes = config.items("args")?;
    let texts = nodes.iter().map(Node::text).collect::<Result<Vec<_>>>()?;
    let mut arguments = Vec::new();
    for (node, (flag, text)) in nodes.iter().zip(name_arguments(texts.iter().copied())) {
        arguments.push(secrets.screen(node, if flag.is_empty() { "argument" } else { flag }, text));
    }
    let named = iter::zip(texts, &arguments).find(|(text, screened)| {
        !text.starts_with(['-', '$'])
            && (!screened.starts_with('$') || screened.contains(INLINE_PREFIX))
    });
    let named = named.map_or(program, |(text, _)| text);
    // A shell's command line names the server too, and may hold a secret.
    let named = core_secrets::Secrets::exactly(values_in("", named)).redact(named);
    let file = named.rsplit(['/', '\\']).next().unwrap_or_default();
    let name = file.split(['.', '@']).next().unwrap_or_default().to_owned();

    table.set_template("args", Some(arguments).filter(|arguments| !arguments.is_empty()));
    table.set_template("env", pairs(config.entries("env")?, secrets));
    table.set("folder", config.text("cwd")?);
    config.node.remark(
        "this command runs outside the sandbox, and its relative paths start at the team file's folder",
        "copy the files that it needs, or give its table a `folder`",
    );
    config.skip(&["encoding_error_handler"]);
    if let Some(encoding) = config.filled("encoding")
        && !matches!(&*encoding.text()?.to_lowercase(), "utf-8" | "utf8")
    {
        encoding.warn("only UTF-8 is spoken", "set the server to UTF-8");
    }
    Ok(name)
}

/// Gives a name for the server: its host.
fn http(config: &mut Object, table: &mut Table, secrets: &mut Secrets) -> Result<String> {
    let url = config.need("url")?;
    table.set_template("url", secrets.screen(&url, "url", url.text()?));
    let mut headers = config.entries("headers")?;
    // Studio fills these in, and the transport sets them itself.
    headers.retain(|(name, _)| !matches!(&*name.to_lowercase(), "content-type" | "accept"));
    table.set_template("headers", pairs(headers, secrets));
    // One limit covers the whole of a call here, and a session is always ended.
    config.skip(&["timeout", "terminate_on_close"]);
    let url = Url::parse(url.text()?).ok();
    Ok(url.as_ref().and_then(Url::domain).unwrap_or_default().into())
}

fn pairs(entries: Vec<(&str, Node)>, secrets: &mut Secrets) -> Option<Map<String, Value>> {
    let pair = |(name, node): (&str, Node)| {
        let text = node.value.as_str().map_or_else(|| node.value.to_string(), Into::into);
        (name.to_owned(), secrets.screen(&node, name, &text).into())
    };
    (!entries.is_empty()).then(|| entries.into_iter().map(pair).collect())
}
