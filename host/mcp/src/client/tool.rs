//! Makes a server's tools into Folkmoot tools.

use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use folkmoot_core::{
    engine::StandaloneTool,
    role::{Tool, ToolContext},
    types::{ToolOutput, ToolSpec},
};
use rmcp::model::CallToolResult;
use serde_json::{Value, json};

use super::{McpError, connection::Connection, exchange::Exchange, result::content};

struct McpTool {
    spec: ToolSpec,
    connection: Arc<Connection>,
}

#[async_trait]
impl Tool for McpTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn instructions(&self) -> Option<&str> {
        self.connection.instructions.as_deref()
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        match self.request(arguments, context).await {
            Ok(result) if result.is_error == Some(true) => {
                ToolOutput::error(self.connection.error_secrets.redact(content(result).text()))
            }
            Ok(result) => {
                ToolOutput::ok(self.connection.result_secrets.redact_content(content(result)))
            }
            Err(error) => ToolOutput::error(error.to_string()),
        }
    }
}

impl McpTool {
    async fn request(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<CallToolResult, McpError> {
        let exchange = Exchange::new(&self.connection, Some(context));
        let params = json!({ "name": self.spec.name(), "arguments": arguments });
        let result = exchange.request("tools/call", params).await?;
        // Some servers leave out `content` when a tool returns nothing.
        let is_about_result = |name: &String| name == "_meta" || name == "resultType";
        if result.as_object().is_some_and(|fields| fields.keys().all(is_about_result)) {
            return Ok(CallToolResult::default());
        }
        serde_json::from_value(result).map_err(|error| exchange.unusable(error))
    }
}

/// Returns the listed tools that a model can be offered, and adds a warning for each of the others.
pub(super) fn usable_tools(
    connection: &Arc<Connection>,
    listed: &[Value],
    warnings: &mut Vec<String>,
) -> Vec<Arc<dyn Tool>> {
    let mut tools = Vec::new();
    let mut seen = HashMap::new();
    for entry in listed {
        let Some(name) = entry["name"].as_str() else {
            warnings.push("has a tool with no name, which is left out".into());
            continue;
        };
        if let Some(earlier) = seen.insert(name, entry) {
            // Pages may overlap, so an identical entry needs no warning.
            if earlier != entry {
                warnings.push(format!("has several tools called `{name}`; the first is offered"));
            }
            continue;
        }
        let description = entry["description"].as_str().unwrap_or_default();
        let spec = ToolSpec::new(name, description, entry["inputSchema"].clone());
        let tool: Arc<dyn Tool> = Arc::new(McpTool { spec, connection: Arc::clone(connection) });
        match StandaloneTool::new(Arc::clone(&tool)) {
            Ok(_) => tools.push(tool),
            Err(message) => warnings.push(format!("has a tool that is left out: {message}")),
        }
    }
    tools
}
