//! One member's tools.

use std::sync::Arc;

use serde_json::Value;

use super::{Handoff, Subagent};
use crate::{
    role::Tool,
    types::{
        ArgumentValidator, Content, ToolSpec,
        text::{shorten, suggest},
    },
};

/// Tools with their schemas compiled, found by either of their names.
pub(crate) struct Toolbox {
    entries: Vec<(ToolAction, ArgumentValidator)>,
    specs: Arc<[ToolSpec]>,
}

/// What a call does.
#[derive(Clone)]
pub(crate) enum ToolAction {
    Tool(Arc<dyn Tool>),
    Subagent(Subagent),
    Handoff(Handoff),
}

/// A tool that cannot go into a [`Toolbox`].
pub(crate) struct InvalidTool {
    pub(crate) index: usize,
    pub(crate) reason: String,
}

impl Toolbox {
    pub(crate) fn new(tools: Vec<(ToolSpec, ToolAction)>) -> Result<Self, InvalidTool> {
        let mut specs = Vec::<ToolSpec>::new();
        let mut entries = Vec::new();
        for (index, (spec, action)) in tools.into_iter().enumerate() {
            let name = spec.name();
            let invalid = |reason| InvalidTool { index, reason };
            if specs.iter().any(|earlier| earlier.wire_name() == spec.wire_name()) {
                return Err(invalid(format!("two tools are called `{name}`")));
            }
            let validator = ArgumentValidator::new(spec.parameters()).map_err(|reason| {
                invalid(format!("the schema of the tool `{name}` is invalid: {reason}"))
            })?;
            entries.push((action, validator));
            specs.push(spec);
        }
        Ok(Self { entries, specs: specs.into() })
    }

    pub(crate) fn specs(&self) -> &Arc<[ToolSpec]> {
        &self.specs
    }

    /// The name to show for a call.
    pub(crate) fn display_name<'a>(&'a self, called: &'a str) -> &'a str {
        self.position(called).map_or(called, |index| self.specs[index].name())
    }

    pub(crate) fn action(&self, called: &str) -> Option<&ToolAction> {
        self.position(called).map(|index| &self.entries[index].0)
    }

    /// Checks a call. Returns its action and its coerced arguments, or what to tell the model.
    pub(crate) fn validate(
        &self,
        called: &str,
        arguments: &Value,
    ) -> Result<(&ToolAction, Value), String> {
        let Some(index) = self.position(called) else {
            let hint = suggest(called, self.specs.iter().map(ToolSpec::wire_name));
            let hint = hint.as_deref().unwrap_or("you have no tools");
            return Err(format!("There is no tool `{}`; {hint}", shorten(called, 100)));
        };
        let (action, validator) = &self.entries[index];
        let arguments = validator
            .check(arguments)
            .map_err(|reason| format!("Invalid arguments for `{called}`: {reason}"))?;
        Ok((action, arguments))
    }

    /// The message of a turn that ended in a handoff, given what was said with it.
    pub(crate) fn handoff_message(&self, called: &str, remark: Content, to: &str) -> Content {
        match self.action(called) {
            Some(ToolAction::Handoff(Handoff { message: Some(message), .. })) => message.clone(),
            _ if remark.is_blank() => format!("Over to {to}.").into(),
            _ => remark,
        }
    }

    fn position(&self, called: &str) -> Option<usize> {
        self.specs.iter().position(|spec| spec.wire_name() == called || spec.name() == called)
    }
}
