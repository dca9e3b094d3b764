//! A plugin's exports behind the role traits.

use std::sync::Arc;

use async_trait::async_trait;
use folkmoot_core::{
    model::{Model, View},
    role::{Agent, Choice, Context, Selection, Selector, Tool, ToolContext, Turn, TurnError},
    types::{Content, ToolOutput, ToolSpec},
};
use serde_json::Value;
use wasmtime::component::Resource;

use super::{Plugin, call::Subject};
use crate::guest::{
    Briefing,
    bindings::{agent, selector, tools},
    convert,
};

/// A plugin with one of its exported interfaces.
pub(super) struct Role<Export> {
    pub(super) plugin: Plugin,
    pub(super) export: Export,
}

struct PluginTool {
    role: Role<tools::GuestIndices>,
    spec: ToolSpec,
}

pub(super) async fn tools(
    plugin: &Plugin,
    export: tools::GuestIndices,
) -> Result<Vec<Arc<dyn Tool>>, TurnError> {
    let list =
        plugin.call(Subject::Nothing, Briefing::default(), &export, |export, store, instance| {
            Box::pin(async move {
                export.load(&mut *store, &instance)?.call_definitions(store).await.map(Ok)
            })
        });
    let tool = |definition| {
        let role = Role { plugin: plugin.clone(), export: export.clone() };
        Ok(Arc::new(PluginTool {
            role,
            spec: convert::spec(definition).map_err(TurnError::Failed)?,
        }) as _)
    };
    list.await?.into_iter().map(tool).collect()
}

#[async_trait]
impl Tool for PluginTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        let briefing = Briefing {
            member: context.caller().into(),
            tool: self.spec.name().into(),
            arguments: arguments.to_string(),
            idempotency_key: context.idempotency_key(),
            ..Briefing::default()
        };
        let Role { plugin, export } = &self.role;
        let result =
            plugin.call(Subject::Tool(context), briefing, export, |export, store, instance| {
                Box::pin(async move {
                    export.load(&mut *store, &instance)?.call_run(store, Resource::new_own(0)).await
                })
            });
        tool_output(
            result.await.and_then(|parts| convert::content(parts).map_err(TurnError::Failed)),
        )
    }
}

pub(super) fn tool_output(result: Result<Content, TurnError>) -> ToolOutput {
    result.map_or_else(|error| ToolOutput::error(error.to_string()), ToolOutput::ok)
}

pub(super) struct PluginSelector {
    pub(super) plugin: Plugin,
    pub(super) export: selector::GuestIndices,
    pub(super) model: Option<Arc<dyn Model>>,
    pub(super) view: View,
}

#[async_trait]
impl Selector for PluginSelector {
    fn name(&self) -> &str {
        self.plugin.name()
    }

    fn model(&self) -> Option<&Arc<dyn Model>> {
        self.model.as_ref()
    }

    fn model_view(&self) -> View {
        self.view.clone()
    }

    async fn select(&self, selection: &mut Selection) -> Result<Choice, TurnError> {
        let candidates = selection.candidates().map(Into::into).collect();
        let briefing = Briefing { candidates, ..chat(selection.context()) };
        let result = self.plugin.call(
            Subject::Selection(selection),
            briefing,
            &self.export,
            |export, store, instance| {
                Box::pin(async move {
                    export
                        .load(&mut *store, &instance)?
                        .call_select(store, Resource::new_own(0))
                        .await
                })
            },
        );
        convert::choice(result.await?).map_err(TurnError::Failed)
    }
}

#[async_trait]
impl Agent for Role<agent::GuestIndices> {
    async fn take_turn(&self, turn: &mut Turn) -> Result<Content, TurnError> {
        let briefing = Briefing {
            member: turn.member().name().into(),
            instructions: turn.member().instructions().into(),
            tools: turn.tools().iter().map(convert::definition).collect(),
            ..chat(turn.context())
        };
        let result = self.plugin.call(
            Subject::Turn(turn),
            briefing,
            &self.export,
            |export, store, instance| {
                Box::pin(async move {
                    export
                        .load(&mut *store, &instance)?
                        .call_take_turn(store, Resource::new_own(0))
                        .await
                })
            },
        );
        convert::content(result.await?).map_err(TurnError::Failed)
    }
}

fn chat(context: &Context) -> Briefing {
    let members = context.members().map(convert::member).collect();
    Briefing { transcript: Some(context.transcript()), members, ..Briefing::default() }
}
