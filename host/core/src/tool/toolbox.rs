//! One member's tools.

use std::sync::Arc;

use serde_json::Value;

use super::{Handoff, Subagent, Tool, ToolSpec, arguments::Checker};
use crate::{
    Content,
    text::{shorten, suggest},
};

/// Tools with their schemas compiled, found by either of their names.
pub(crate) struct Toolbox {
    entries: Vec<(Action, Checker)>,
    specs: Arc<[ToolSpec]>,
}

/// What a call does.
#[derive(Clone)]
pub(crate) enum Action {
    Tool(Arc<dyn Tool>),
    Subagent(Subagent),
    Handoff(Handoff),
}

impl Toolbox {
    /// Fails with the index of the tool at fault, and the reason.
    pub(crate) fn new(tools: Vec<(ToolSpec, Action)>) -> Result<Self, (usize, String)> {
        let (specs, actions): (Vec<_>, Vec<_>) = tools.into_iter().unzip();
        let compile = |(index, action): (usize, Action)| {
            let (spec, name) = (&specs[index], specs[index].name());
            if specs[..index].iter().any(|earlier| earlier.wire_name() == spec.wire_name()) {
                return Err((index, format!("two tools are called `{name}`")));
            }
            let checker = Checker::new(spec.parameters()).map_err(|reason| {
                (index, format!("the schema of the tool `{name}` is invalid: {reason}"))
            })?;
            Ok((action, checker))
        };
        let entries = actions.into_iter().enumerate().map(compile).collect::<Result<_, _>>()?;
        Ok(Self { entries, specs: specs.into() })
    }

    pub(crate) fn specs(&self) -> &Arc<[ToolSpec]> {
        &self.specs
    }

    /// The ordinary tools that run no code themselves.
    pub(crate) fn plain(&self) -> impl Iterator<Item = &ToolSpec> {
        self.entries.iter().filter_map(|(action, _)| match action {
            Action::Tool(tool) if !tool.runs_code() => Some(tool.spec()),
            _ => None,
        })
    }

    /// The name to show for a call.
    pub(crate) fn display_name<'a>(&'a self, called: &'a str) -> &'a str {
        self.position(called).map_or(called, |index| self.specs[index].name())
    }

    pub(crate) fn action(&self, called: &str) -> Option<&Action> {
        self.position(called).map(|index| &self.entries[index].0)
    }

    /// What to do and the arguments to do it with, or what to tell the model.
    pub(crate) fn prepare(
        &self,
        called: &str,
        arguments: &Value,
    ) -> Result<(&Action, Value), String> {
        let Some(index) = self.position(called) else {
            let hint = suggest(called, self.specs.iter().map(ToolSpec::wire_name));
            let hint = hint.as_deref().unwrap_or("you have no tools");
            return Err(format!("There is no tool `{}`; {hint}", shorten(called, 100)));
        };
        let (action, checker) = &self.entries[index];
        let arguments = checker
            .check(arguments)
            .map_err(|reason| format!("Invalid arguments for `{called}`: {reason}"))?;
        Ok((action, arguments))
    }

    /// The message of a turn that ended in a handoff, given what was said with it.
    pub(crate) fn handoff_message(&self, called: &str, remark: Content, to: &str) -> Content {
        match self.action(called) {
            Some(Action::Handoff(Handoff { message: Some(message), .. })) => message.clone(),
            _ if remark.is_blank() => format!("Over to {to}.").into(),
            _ => remark,
        }
    }

    fn position(&self, called: &str) -> Option<usize> {
        self.specs.iter().position(|spec| spec.wire_name() == called || spec.name() == called)
    }
}
