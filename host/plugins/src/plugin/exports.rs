//! Makes tools of any component's exported functions, so that a plugin needs no SDK.

mod docs;
mod schema;
mod values;

use std::sync::Arc;

use async_trait::async_trait;
use folkmoot_core::{
    role::{Tool, ToolContext},
    types::{ToolOutput, ToolSpec},
};
use serde_json::Value;
use wasmtime::{
    component::{
        Component, ComponentExportIndex, Type, Val,
        types::{ComponentFunc, ComponentItem},
    },
    error::Context as _,
};

pub(super) use docs::Docs;

use super::{Plugin, host_calls::CallContext};
use crate::guest::CallInput;

/// An exported function.
pub(super) struct Export {
    /// The full name of its interface, if it is in one.
    interface: Option<String>,
    name: String,
    signature: ComponentFunc,
}

/// An exported function that cannot be a tool.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the export `{name}` is skipped: {reason}")]
pub struct SkippedExport {
    name: String,
    reason: String,
}

/// Returns the component's own functions, leaving out those of a role or of its toolchain.
pub(super) fn find(component: &Component) -> Vec<Export> {
    let engine = component.engine();
    let mut exports = Vec::new();
    let mut add = |interface: Option<&str>, name: &str, item| {
        if let ComponentItem::ComponentFunc(signature) = item {
            exports.push(Export {
                interface: interface.map(Into::into),
                name: name.into(),
                signature,
            });
        }
    };
    for (name, export) in component.component_type().exports(engine) {
        match export.ty {
            // componentize-py initialises its interpreter through `exports`.
            _ if name.starts_with("folkmoot:plugin/")
                || name.starts_with("wasi:")
                || name == "exports" => {}
            ComponentItem::ComponentInstance(instance) => {
                for (function, export) in instance.exports(engine) {
                    add(Some(name), function, export.ty);
                }
            }
            item => add(None, name, item),
        }
    }
    exports
}

/// Makes a tool of each of the plugin's own functions.
pub(super) fn tools(plugin: &Plugin) -> impl Iterator<Item = Result<Arc<dyn Tool>, SkippedExport>> {
    let exports = &plugin.0.exports;
    exports.iter().map(move |export| {
        let is_ambiguous = exports.iter().filter(|other| other.name == export.name).count() > 1;
        let name = match export.short_interface() {
            Some(interface) if is_ambiguous => format!("{interface}-{}", export.name),
            _ => export.name.clone(),
        };
        match export.to_tool(plugin, snake_case(&name)) {
            Ok(tool) => Ok(Arc::new(tool) as Arc<dyn Tool>),
            Err(reason) => Err(SkippedExport { name: export.name.clone(), reason }),
        }
    })
}

impl Export {
    /// Returns `maths` for the interface `example:calculator/maths@1.0.0`.
    fn short_interface(&self) -> Option<&str> {
        self.interface.as_deref()?.split('@').next()?.rsplit(['/', ':']).next()
    }

    fn to_tool(&self, plugin: &Plugin, name: String) -> Result<ExportTool, String> {
        if self.name.starts_with('[') {
            return Err("it belongs to a resource, which a model cannot hold".into());
        }
        let docs = &plugin.0.docs;
        let parameters: Vec<(String, Type)> =
            self.signature.params().map(|(name, kind)| (name.into(), kind)).collect();
        let schema = schema::object(
            parameters.iter().map(|(name, kind)| schema::Field {
                name,
                kind: kind.clone(),
                description: None,
            }),
            docs,
        )?;
        self.signature.results().try_for_each(|kind| schema::of(&kind, docs).map(drop))?;

        let component = plugin.0.linked.component();
        let parent = self
            .interface
            .as_ref()
            .and_then(|interface| component.get_export_index(None, interface));
        let index =
            component.get_export_index(parent.as_ref(), &self.name).ok_or("it cannot be found")?;
        let spec = ToolSpec::new(name, docs.function(self.short_interface(), &self.name), schema);
        Ok(ExportTool {
            plugin: plugin.clone(),
            spec,
            index,
            parameters,
            result_count: self.signature.results().len(),
        })
    }
}

struct ExportTool {
    plugin: Plugin,
    spec: ToolSpec,
    index: ComponentExportIndex,
    parameters: Vec<(String, Type)>,
    result_count: usize,
}

#[async_trait]
impl Tool for ExportTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        let convert =
            |(name, kind): &(String, Type)| values::field_from_json(&arguments, name, kind);
        let arguments = match self.parameters.iter().map(convert).collect::<Result<Vec<_>, _>>() {
            Ok(arguments) => arguments,
            Err(reason) => return ToolOutput::error(format!("Invalid arguments: {reason}")),
        };
        let result = self.plugin.call(
            CallContext::Tool(context),
            CallInput::default(),
            self,
            move |tool, store, instance| {
                Box::pin(async move {
                    let mut results = vec![Val::Bool(false); tool.result_count];
                    let function = instance
                        .get_func(&mut *store, tool.index)
                        .context("the export is not a function")?;
                    function.call_async(store, &arguments, &mut results).await?;
                    Ok(match results.pop() {
                        Some(Val::Result(Ok(Some(value)))) => Ok(values::to_text(*value)),
                        Some(Val::Result(Err(Some(error)))) => Err(values::to_text(*error)),
                        Some(Val::Result(Err(None))) => Err("It failed.".into()),
                        Some(Val::Result(Ok(None))) | None => Ok("null".into()),
                        Some(value) => Ok(values::to_text(value)),
                    })
                })
            },
        );
        match result.await {
            Ok(text) => ToolOutput::ok(text),
            Err(error) => ToolOutput::error(error.to_string()),
        }
    }
}

fn snake_case(name: &str) -> String {
    name.replace('-', "_")
}
