//! A function of the app as a tool.

use async_trait::async_trait;
use folkmoot_host::{Content, Tool, ToolContext, ToolOutput, ToolSpec};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Function, content::CheckedContent};
use crate::{
    app::{Callback, Reply, parse_result},
    message::parse,
};

#[derive(Deserialize)]
pub(crate) struct ToolDefinition {
    description: String,
    parameters: Value,
}

pub(crate) struct AppTool {
    function: Function,
    spec: ToolSpec,
}

#[derive(Deserialize)]
#[serde(tag = "operation", rename_all = "snake_case")]
enum Operation {
    SetShared { key: String, value: Value },
}

impl AppTool {
    pub(super) fn new(function: Function, definition: ToolDefinition) -> Self {
        let spec = ToolSpec::new(function.name(), definition.description, definition.parameters);
        Self { function, spec }
    }

    async fn run(&self, arguments: Value, context: &ToolContext) -> Result<Content, String> {
        let params = json!({
            "key": self.function.key(),
            "arguments": arguments,
            "caller": context.caller(),
            "user": context.user(),
            "session": context.session(),
            "idempotency_key": context.idempotency_key(),
            "shared": context.all_shared(),
        });
        let callback = self.function.request(context.run_id())?.call("tool", params);
        self.function.in_time(follow(callback, context)).await
    }
}

async fn follow(mut callback: Callback, context: &ToolContext) -> Result<Content, String> {
    loop {
        match callback.next().await {
            Reply::Operation { params, .. } => {
                let Operation::SetShared { key, value } =
                    parse(params.as_deref()).map_err(|error| error.to_string())?;
                context.set_shared(&key, value).map_err(|error| error.to_string())?;
            }
            Reply::Returned(result) => return Ok(parse_result::<CheckedContent>(result)?.0),
            Reply::Raised(error) => return Err(error),
        }
    }
}

#[async_trait]
impl Tool for AppTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        self.run(arguments, context).await.map_or_else(ToolOutput::error, ToolOutput::ok)
    }
}
