//! A server's resources, and the two tools with which an agent lists and reads them.

use std::sync::Arc;

use async_trait::async_trait;
use folkmoot_core::{
    role::{Tool, ToolContext},
    types::{Content, ToolOutput, ToolSpec},
};
use rmcp::model::{ContentBlock, ReadResourceResult};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{McpError, connection::Connection, exchange::Exchange, listing::List, result};

const RESOURCES: List = List { method: "resources/list", field: "resources" };
const TEMPLATES: List = List { method: "resources/templates/list", field: "resourceTemplates" };

/// Something that can be read from a server.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Resource {
    /// Its URI, or a template for URIs such as `notes://{title}`.
    #[serde(alias = "uriTemplate")]
    pub uri: String,
    /// Its name, which may be empty.
    #[serde(default)]
    pub name: String,
    /// What it holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Its media type.
    #[serde(alias = "mimeType", skip_serializing_if = "Option::is_none")]
    pub mime_type: Option<String>,
}

/// Entries with no URI are left out.
pub(super) async fn list(exchange: &Exchange<'_>) -> Result<Vec<Resource>, McpError> {
    let mut items = exchange.list(RESOURCES).await?;
    items.extend(exchange.list(TEMPLATES).await?);
    let items = items.into_iter().map(|item| exchange.connection.result_secrets.redact_json(item));
    Ok(items.filter_map(|item| serde_json::from_value(item).ok()).collect())
}

async fn read(exchange: &Exchange<'_>, uri: &Value) -> Result<Content, McpError> {
    let result = exchange.request("resources/read", json!({ "uri": uri })).await?;
    let result: ReadResourceResult =
        serde_json::from_value(result).map_err(|error| exchange.unusable(error))?;
    let blocks = result.contents.into_iter().map(ContentBlock::resource).collect();
    Ok(exchange.connection.result_secrets.redact_content(result::of_blocks(blocks, "\n")))
}

pub(super) fn tools(connection: &Arc<Connection>) -> [Arc<dyn Tool>; 2] {
    let server = &connection.name;
    let list = ToolSpec::new(
        format!("list_{server}_resources"),
        format!(
            "Lists what can be read from the MCP server `{server}`. A URI with braces is a template, \
             which you fill in."
        ),
        json!({}),
    );
    let read = ToolSpec::new(
        format!("read_{server}_resource"),
        format!("Reads one resource from the MCP server `{server}`."),
        json!({ "properties": { "uri": { "type": "string" } }, "required": ["uri"] }),
    );
    [(list, Action::List), (read, Action::Read)].map(|(spec, action)| {
        Arc::new(ResourceTool { spec, action, connection: Arc::clone(connection) }) as _
    })
}

struct ResourceTool {
    spec: ToolSpec,
    action: Action,
    connection: Arc<Connection>,
}

enum Action {
    List,
    Read,
}

#[async_trait]
impl Tool for ResourceTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn instructions(&self) -> Option<&str> {
        self.connection.instructions.as_deref()
    }

    fn is_repeatable(&self) -> bool {
        true
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        let exchange = Exchange::new(&self.connection, Some(context));
        let content = match self.action {
            Action::List => list(&exchange).await.map(|resources| one_on_each_line(&resources)),
            Action::Read => read(&exchange, &arguments["uri"]).await,
        };
        content.map_or_else(|error| ToolOutput::error(error.to_string()), ToolOutput::ok)
    }
}

fn one_on_each_line(resources: &[Resource]) -> Content {
    if resources.is_empty() {
        return "There are no resources.".into();
    }
    let lines: Vec<_> = resources.iter().map(|resource| json!(resource).to_string()).collect();
    lines.join("\n").into()
}
