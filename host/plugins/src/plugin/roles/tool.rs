//! The tools that a plugin declares through the `tools` interface.

use std::sync::Arc;

use async_trait::async_trait;
use folkmoot_core::{
    role::{Tool, ToolContext, TurnError},
    types::{Content, ToolOutput, ToolSpec},
};
use serde_json::Value;

use super::call_handle;
use crate::{
    guest::{CallInput, bindings::tools, convert},
    plugin::{Plugin, host_calls::CallContext},
};

struct PluginTool {
    plugin: Plugin,
    export: tools::GuestIndices,
    spec: ToolSpec,
}

/// Asks the plugin which tools it has.
pub(crate) async fn declared_tools(
    plugin: &Plugin,
    export: tools::GuestIndices,
) -> Result<Vec<Arc<dyn Tool>>, TurnError> {
    let input = CallInput::default();
    let definitions =
        plugin.call(CallContext::Loading, input, &export, |export, store, instance| {
            Box::pin(async move {
                export.load(&mut *store, &instance)?.call_definitions(store).await.map(Ok)
            })
        });
    let mut tools: Vec<Arc<dyn Tool>> = Vec::new();
    for definition in definitions.await? {
        let spec = convert::spec(definition).map_err(TurnError::Failed)?;
        tools.push(Arc::new(PluginTool { plugin: plugin.clone(), export: export.clone(), spec }));
    }
    Ok(tools)
}

#[async_trait]
impl Tool for PluginTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        match self.run(arguments, context).await {
            Ok(content) => ToolOutput::ok(content),
            Err(error) => ToolOutput::error(error.to_string()),
        }
    }
}

impl PluginTool {
    async fn run(&self, arguments: Value, context: &ToolContext) -> Result<Content, TurnError> {
        let input = CallInput {
            member: context.caller().into(),
            user: context.user().map(Into::into),
            session: context.session().map(Into::into),
            tool: self.spec.name().into(),
            arguments: arguments.to_string(),
            idempotency_key: context.idempotency_key(),
            ..CallInput::default()
        };
        let context = CallContext::Tool(context);
        let parts = self.plugin.call(context, input, &self.export, |export, store, instance| {
            Box::pin(async move {
                export.load(&mut *store, &instance)?.call_run(store, call_handle()).await
            })
        });
        convert::content(parts.await?).map_err(TurnError::Failed)
    }
}
