//! A loaded component, and the roles that it can play.

mod backtrace;
mod call;
mod exports;
mod failure;
mod host_calls;
mod load;
mod roles;

use std::{fmt, sync::Arc};

use folkmoot_core::{
    model::{Model, View},
    role::{Agent, Selector, Tool},
};
use folkmoot_wasm::SourceLines;
use wasmtime::component::{InstancePre, types::ComponentItem};

pub use exports::SkippedExport;
pub use load::LoadError;
pub use roles::PluginHook;

use crate::guest::{Guest, GuestConfig, bindings};

/// A plugin, ready to be called. Clones share the compiled code.
#[derive(Clone)]
pub struct Plugin(Arc<PluginInner>);

struct PluginInner {
    name: String,
    hash: blake3::Hash,
    config: GuestConfig,
    linked: InstancePre<Guest>,
    /// Its exported functions that belong to no role.
    exports: Vec<exports::Export>,
    docs: exports::Docs,
    source_lines: Option<SourceLines>,
}

impl Plugin {
    /// Its name in the team file.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The BLAKE3 hash of its file, in hexadecimal.
    pub fn hash(&self) -> String {
        self.0.hash.to_string()
    }

    /// The interfaces that it imports.
    pub fn imports(&self) -> Vec<String> {
        let component = self.0.linked.component();
        component
            .component_type()
            .imports(component.engine())
            .map(|(name, _)| name.into())
            .collect()
    }

    /// Returns the tools that it declares, followed by its other exported functions as tools.
    ///
    /// # Errors
    ///
    /// If the plugin fails when it is asked to list its tools.
    pub async fn tools(&self) -> Result<Vec<Result<Arc<dyn Tool>, SkippedExport>>, LoadError> {
        let mut tools = Vec::new();
        if let Ok(export) = bindings::tools::GuestIndices::new(&self.0.linked) {
            let declared = roles::declared_tools(self, export).await.map_err(LoadError::start)?;
            tools.extend(declared.into_iter().map(Ok));
        }
        tools.extend(exports::tools(self));
        Ok(tools)
    }

    /// The plugin as a hook, if it is one.
    ///
    /// # Errors
    ///
    /// If the plugin fails when it is asked which points it watches.
    pub async fn hook(&self) -> Result<Option<PluginHook>, LoadError> {
        let Ok(export) = bindings::hook::GuestIndices::new(&self.0.linked) else { return Ok(None) };
        let hook = PluginHook::new(self, export).await.map_err(LoadError::start)?;
        Ok(Some(hook))
    }

    /// The plugin as a selector, if it is one.
    ///
    /// `selection.ask` calls `model`, which sees the chat through `view`.
    pub fn selector(
        &self,
        model: Option<Arc<dyn Model>>,
        view: View,
    ) -> Option<impl Selector + use<>> {
        let export = bindings::selector::GuestIndices::new(&self.0.linked).ok()?;
        Some(roles::PluginSelector { plugin: self.clone(), export, model, view })
    }

    /// Whether it is a selector that imports `selection.ask`.
    pub fn selector_can_ask_model(&self) -> bool {
        if bindings::selector::GuestIndices::new(&self.0.linked).is_err() {
            return false;
        }
        let component = self.0.linked.component();
        let engine = component.engine();
        component.component_type().imports(engine).any(|(name, import)| {
            let ComponentItem::ComponentInstance(interface) = import.ty else { return false };
            name.starts_with("folkmoot:plugin/host@")
                && interface.get_export(engine, "[method]selection.ask").is_some()
        })
    }

    /// The plugin as an agent, if it is one.
    pub fn agent(&self) -> Option<impl Agent + use<>> {
        let export = bindings::agent::GuestIndices::new(&self.0.linked).ok()?;
        Some(roles::PluginAgent { plugin: self.clone(), export })
    }
}

impl fmt::Debug for Plugin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Plugin").field("name", &self.0.name).finish_non_exhaustive()
    }
}
