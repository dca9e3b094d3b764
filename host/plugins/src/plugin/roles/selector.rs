//! A plugin as a selector.

use std::sync::Arc;

use async_trait::async_trait;
use folkmoot_core::{
    model::{Model, View},
    role::{Choice, Selection, Selector, TurnError},
};

use super::{call_handle, chat_input};
use crate::{
    guest::{CallInput, bindings::selector, convert},
    plugin::{Plugin, host_calls::CallContext},
};

pub(crate) struct PluginSelector {
    pub(crate) plugin: Plugin,
    pub(crate) export: selector::GuestIndices,
    pub(crate) model: Option<Arc<dyn Model>>,
    pub(crate) view: View,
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
        let input = CallInput { candidates, ..chat_input(selection.context()) };
        let context = CallContext::Selector(selection);
        let choice = self.plugin.call(context, input, &self.export, |export, store, instance| {
            Box::pin(async move {
                export.load(&mut *store, &instance)?.call_select(store, call_handle()).await
            })
        });
        convert::choice(choice.await?).map_err(TurnError::Failed)
    }
}
