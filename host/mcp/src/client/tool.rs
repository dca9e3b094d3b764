//! A server's tool behind the tool role.

use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use folkmoot_core::{
    Content, Image, Level, StandaloneTool, Tool, ToolContext, ToolOutput, ToolSpec,
};
use rmcp::model::{CallToolRequestParams, CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;

use super::connection::Connection;

struct McpTool {
    spec: ToolSpec,
    connection: Arc<Connection>,
}

#[async_trait]
impl Tool for McpTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn call(&self, arguments: Value, context: &ToolContext<'_>) -> ToolOutput {
        let Value::Object(arguments) = arguments else {
            return ToolOutput::error("The arguments must be a JSON object.");
        };
        let request =
            CallToolRequestParams::new(self.spec.name().to_owned()).with_arguments(arguments);
        let mut warnings = Vec::new();
        let answer = self.connection.call(request, &mut warnings).await;
        for warning in warnings {
            context.log(Level::Warn, &warning).await;
        }
        match answer {
            Ok(result) if result.is_error == Some(true) => {
                ToolOutput::error(self.connection.in_errors.scrub(content(result).text()))
            }
            Ok(result) => ToolOutput::ok(self.connection.in_results.scrub_content(content(result))),
            Err(fault) => ToolOutput::error(fault),
        }
    }
}

/// The listed tools that a model can be offered, and a warning for each of the others.
pub(super) fn usable(
    connection: &Arc<Connection>,
    listed: Vec<Value>,
) -> (Vec<Arc<dyn Tool>>, Vec<String>) {
    let (mut tools, mut warnings, mut seen) = (Vec::new(), Vec::new(), HashMap::new());
    for entry in &listed {
        let Some(name) = entry["name"].as_str() else {
            warnings.push("has a tool with no name, which is left out".into());
            continue;
        };
        if let Some(earlier) = seen.insert(name, entry) {
            // Pages may overlap.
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
            Err(fault) => warnings.push(format!("has a tool that is left out: {fault}")),
        }
    }
    (tools, warnings)
}

/// What is neither text nor an image is named, so that the model knows of it.
fn content(result: CallToolResult) -> Content {
    let mut images = Vec::new();
    let has_text = result.content.iter().any(|block| matches!(block, ContentBlock::Text(_)));
    // Beside text, it only says the same again.
    let structured = result.structured_content.filter(|_| !has_text).map(|value| value.to_string());
    let parts = result.content.into_iter().map(|block| match block {
        ContentBlock::Text(part) => part.text,
        ContentBlock::Image(part) => match Image::from_base64(&part.data) {
            Ok(image) => {
                images.push(image);
                "[An image.]".into()
            }
            Err(_) => format!("[{} left out]", part.mime_type),
        },
        ContentBlock::Audio(part) => format!("[{} left out]", part.mime_type),
        ContentBlock::ResourceLink(link) => format!("[link to {}]", link.uri),
        ContentBlock::Resource(part) => match part.resource {
            ResourceContents::TextResourceContents { text, .. } => text,
            _ => "[binary resource left out]".into(),
        },
        _ => "[content of an unknown kind left out]".into(),
    });
    Content::from(parts.chain(structured).collect::<Vec<_>>().join("\n")).with_images(images)
}
