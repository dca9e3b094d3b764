//! A plugin as an agent.

use async_trait::async_trait;
use folkmoot_core::{
    role::{Agent, Turn, TurnError},
    types::Content,
};

use super::{call_handle, chat_input};
use crate::{
    guest::{CallInput, bindings::agent, convert},
    plugin::{Plugin, host_calls::CallContext},
};

pub(crate) struct PluginAgent {
    pub(crate) plugin: Plugin,
    pub(crate) export: agent::GuestIndices,
}

#[async_trait]
impl Agent for PluginAgent {
    async fn take_turn(&self, turn: &mut Turn) -> Result<Content, TurnError> {
        let input = CallInput {
            member: turn.member().name().into(),
            instructions: turn.member().instructions().into(),
            tools: turn.tools().iter().map(convert::definition).collect(),
            ..chat_input(turn.context())
        };
        let context = CallContext::Agent(turn);
        let parts = self.plugin.call(context, input, &self.export, |export, store, instance| {
            Box::pin(async move {
                export.load(&mut *store, &instance)?.call_take_turn(store, call_handle()).await
            })
        });
        convert::content(parts.await?).map_err(TurnError::Failed)
    }
}
