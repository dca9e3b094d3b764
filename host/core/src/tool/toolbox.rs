//! One member's tools.

use std::sync::Arc;

use serde_json::Value;

use super::{Tool, ToolSpec, arguments::Checker};
use crate::text::{shorten, suggest};

/// Tools with their schemas compiled, found by either of their names.
pub(crate) struct Toolbox {
    tools: Vec<(Arc<dyn Tool>, Checker)>,
    specs: Arc<[ToolSpec]>,
}

impl Toolbox {
    /// Fails with the index of the tool at fault, and the reason.
    pub(crate) fn new(tools: &[Arc<dyn Tool>]) -> Result<Self, (usize, String)> {
        let specs: Arc<[ToolSpec]> = tools.iter().map(|tool| tool.spec().clone()).collect();
        let compile = |(index, tool): (usize, &Arc<dyn Tool>)| {
            let (spec, name) = (&specs[index], specs[index].name());
            if specs[..index].iter().any(|earlier| earlier.wire_name() == spec.wire_name()) {
                return Err((index, format!("two tools are called `{name}`")));
            }
            let checker = Checker::new(spec.parameters()).map_err(|reason| {
                (index, format!("the schema of the tool `{name}` is invalid: {reason}"))
            })?;
            Ok((Arc::clone(tool), checker))
        };
        let tools = tools.iter().enumerate().map(compile).collect::<Result<_, _>>()?;
        Ok(Self { tools, specs })
    }

    pub(crate) fn specs(&self) -> &Arc<[ToolSpec]> {
        &self.specs
    }

    /// The tools that code may call.
    pub(crate) fn for_code(&self) -> impl Iterator<Item = &ToolSpec> {
        self.tools.iter().filter(|(tool, _)| !tool.runs_code()).map(|(tool, _)| tool.spec())
    }

    /// The name to show for a call.
    pub(crate) fn display_name<'a>(&'a self, called: &'a str) -> &'a str {
        self.position(called).map_or(called, |index| self.specs[index].name())
    }

    /// The tool and the arguments to give it, or what to tell the model.
    pub(crate) fn prepare(
        &self,
        called: &str,
        arguments: &Value,
    ) -> Result<(&dyn Tool, Value), String> {
        let Some(index) = self.position(called) else {
            let hint = suggest(called, self.specs.iter().map(ToolSpec::wire_name));
            let hint = hint.as_deref().unwrap_or("you have no tools");
            return Err(format!("There is no tool `{}`; {hint}", shorten(called, 100)));
        };
        let (tool, checker) = &self.tools[index];
        let arguments = checker
            .check(arguments)
            .map_err(|reason| format!("Invalid arguments for `{called}`: {reason}"))?;
        Ok((&**tool, arguments))
    }

    fn position(&self, called: &str) -> Option<usize> {
        self.specs.iter().position(|spec| spec.wire_name() == called || spec.name() == called)
    }
}
