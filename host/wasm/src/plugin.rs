//! A compiled component, and the roles that it can play.

mod call;
mod exports;
mod hook;
mod load;
mod roles;

use std::sync::Arc;

use folkmoot_core::{
    model::{Model, View},
    role::{Agent, Selector, Tool},
};
use wasmtime::component::{InstancePre, types::ComponentItem};

pub use hook::PluginHook;
pub use load::LoadError;

use crate::{
    Grants, Limits, Runtime,
    guest::{Guest, bindings},
    network::Network,
};

/// A plugin, ready to be called. Cloning it copies nothing.
#[derive(Clone)]
pub struct Plugin(Arc<Compiled>);

pub(crate) struct Compiled {
    name: String,
    hash: blake3::Hash,
    pub(crate) limits: Limits,
    pub(crate) grants: Arc<Grants>,
    pub(crate) network: Arc<Network>,
    pub(crate) runtime: Arc<Runtime>,
    linked: InstancePre<Guest>,
    /// Its functions that belong to no role.
    exports: Vec<exports::Export>,
    docs: exports::Docs,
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

    /// Each of its tools, or why an export could not be one.
    ///
    /// # Errors
    ///
    /// If it fails to list them.
    pub async fn tools(&self) -> Result<Vec<Result<Arc<dyn Tool>, String>>, LoadError> {
        let declared = match bindings::tools::GuestIndices::new(&self.0.linked) {
            Ok(export) => roles::tools(self, export)
                .await
                .map_err(|error| LoadError::Start(error.to_string()))?,
            Err(_) => Vec::new(),
        };
        Ok(declared
            .into_iter()
            .map(Ok)
            .chain(exports::tools(self, &self.0.exports, &self.0.docs))
            .collect())
    }

    /// The plugin as a hook, if it is one.
    ///
    /// # Errors
    ///
    /// If it fails to say what it watches.
    pub async fn hook(&self) -> Result<Option<PluginHook>, LoadError> {
        let Ok(export) = bindings::hook::GuestIndices::new(&self.0.linked) else { return Ok(None) };
        PluginHook::new(self, export)
            .await
            .map(Some)
            .map_err(|error| LoadError::Start(error.to_string()))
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
        Some(roles::Role { plugin: self.clone(), export })
    }
}
