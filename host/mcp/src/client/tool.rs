//! Makes a server's tools into Folkmoot tools.

use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use folkmoot_core::{
    engine::StandaloneTool,
    role::{Tool, ToolContext},
    types::{Level, ToolOutput, ToolSpec},
};
use rmcp::model::CallToolRequestParams;
use serde_json::{Map, Value};

use super::{connection::Connection, result::content};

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
        let Value::Object(arguments) = arguments else {
            return ToolOutput::error("The arguments must be a JSON object.");
        };
        let mut request =
            CallToolRequestParams::new(self.spec.name().to_owned()).with_arguments(arguments);
        request.meta = caller_meta(context).map(Into::into);
        let mut warnings = Vec::new();
        let response = self.connection.call(request, &mut warnings).await;
        for warning in warnings {
            context.log(Level::Warn, &warning).await;
        }
        match response {
            Ok(result) if result.is_error == Some(true) => {
                ToolOutput::error(self.connection.error_secrets.redact(content(result).text()))
            }
            Ok(result) => {
                ToolOutput::ok(self.connection.result_secrets.redact_content(content(result)))
            }
            Err(message) => ToolOutput::error(message),
        }
    }
}

/// Whom the run is for, as a request's `_meta`. A model writes only the arguments, so it cannot forge
/// this.
fn caller_meta(context: &ToolContext) -> Option<Map<String, Value>> {
    let fields = [("folkmoot/user", context.user()), ("folkmoot/session", context.session())];
    let known = fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?.into())));
    Some(known.collect::<Map<_, _>>()).filter(|meta| !meta.is_empty())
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
