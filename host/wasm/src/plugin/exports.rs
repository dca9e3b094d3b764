//! Any component's exported functions as tools, with no SDK.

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

use super::{Plugin, call::Subject, roles};
use crate::guest::Briefing;

/// An exported function.
pub(super) struct Export {
    /// The full name of its interface, if it is in one.
    interface: Option<String>,
    name: String,
    signature: ComponentFunc,
}

/// The functions that are the component's own, and not part of a role or of a toolchain's plumbing.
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
                instance
                    .exports(engine)
                    .for_each(|(inner, export)| add(Some(name), inner, export.ty));
            }
            item => add(None, name, item),
        }
    }
    exports
}

/// Each export as a tool, or why it is skipped.
pub(super) fn tools<'a>(
    plugin: &'a Plugin,
    exports: &'a [Export],
    docs: &'a Docs,
) -> impl Iterator<Item = Result<Arc<dyn Tool>, String>> {
    exports.iter().map(move |export| {
        let is_shared = exports.iter().filter(|other| other.name == export.name).count() > 1;
        let name = match export.short_interface().filter(|_| is_shared) {
            Some(interface) => format!("{interface}-{}", export.name),
            None => export.name.clone(),
        };
        let tool = export.tool(plugin, snake(&name), docs);
        tool.map(|tool| Arc::new(tool) as _)
            .map_err(|reason| format!("the export `{}` is skipped: {reason}", export.name))
    })
}

impl Export {
    /// `maths` of `example:calculator/maths@1.0.0`.
    fn short_interface(&self) -> Option<&str> {
        self.interface.as_deref()?.split('@').next()?.rsplit(['/', ':']).next()
    }

    fn tool(&self, plugin: &Plugin, name: String, docs: &Docs) -> Result<ExportTool, String> {
        if self.name.starts_with('[') {
            return Err("it belongs to a resource, which a model cannot hold".into());
        }
        let parameters: Vec<(String, Type)> =
            self.signature.params().map(|(name, kind)| (name.into(), kind)).collect();
        let schema = schema::object(
            parameters.iter().map(|(name, kind)| (name.as_str(), kind.clone(), None)),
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
            results: self.signature.results().len(),
        })
    }
}

struct ExportTool {
    plugin: Plugin,
    spec: ToolSpec,
    index: ComponentExportIndex,
    parameters: Vec<(String, Type)>,
    results: usize,
}

#[async_trait]
impl Tool for ExportTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        let lower = |(name, kind): &(String, Type)| values::field(&arguments, name, kind);
        let arguments = match self.parameters.iter().map(lower).collect::<Result<Vec<_>, _>>() {
            Ok(arguments) => arguments,
            Err(reason) => return ToolOutput::error(format!("Invalid arguments: {reason}")),
        };
        let result = self.plugin.call(
            Subject::Tool(context),
            Briefing::default(),
            self,
            move |tool, store, instance| {
                Box::pin(async move {
                    let mut results = vec![Val::Bool(false); tool.results];
                    let function = instance
                        .get_func(&mut *store, tool.index)
                        .context("the export is not a function")?;
                    function.call_async(store, &arguments, &mut results).await?;
                    Ok(match results.pop() {
                        Some(Val::Result(result)) => result
                            .map(|ok| text(ok.map(|ok| *ok), "null"))
                            .map_err(|error| text(error.map(|error| *error), "It failed.")),
                        other => Ok(text(other, "null")),
                    })
                })
            },
        );
        roles::tool_output(result.await.map(Into::into))
    }
}

fn text(value: Option<Val>, nothing: &str) -> String {
    match value {
        Some(Val::String(text)) => text,
        Some(other) => values::lift(other).to_string(),
        None => nothing.into(),
    }
}

fn snake(name: &str) -> String {
    name.replace('-', "_")
}
