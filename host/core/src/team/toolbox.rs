//! One member's tools.

use std::sync::Arc;

use serde_json::Value;

use super::{Handoff, Subagent};
use crate::{
    builtin::SearchTools,
    role::Tool,
    types::{
        ArgumentValidator, Content, ToolSpec,
        text::{shorten, suggest},
    },
};

/// Tools with their schemas compiled, found by either of their names.
pub(crate) struct Toolbox {
    entries: Vec<Entry>,
    /// Those of the entries that are listed.
    specs: Arc<[ToolSpec]>,
}

struct Entry {
    spec: ToolSpec,
    action: ToolAction,
    validator: ArgumentValidator,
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
            entries.push(Entry { spec: spec.clone(), action, validator });
            specs.push(spec);
        }
        Ok(Self { entries, specs: specs.into() })
    }

    /// Adds a built-in tool that can be called, and is not among the [`specs`](Self::specs). Any
    /// other tool of its name takes priority.
    pub(crate) fn add_unlisted(&mut self, tool: impl Tool + 'static) {
        let spec = tool.spec().clone();
        let validator = ArgumentValidator::new(spec.parameters()).expect("our own schema is valid");
        self.entries.push(Entry { spec, action: ToolAction::Tool(Arc::new(tool)), validator });
    }

    pub(crate) fn spec(&self, called: &str) -> Option<&ToolSpec> {
        self.find(called).map(|entry| &entry.spec)
    }

    pub(crate) fn specs(&self) -> &Arc<[ToolSpec]> {
        &self.specs
    }

    /// The name to show for a call.
    pub(crate) fn display_name<'a>(&'a self, called: &'a str) -> &'a str {
        self.spec(called).map_or(called, ToolSpec::name)
    }

    pub(crate) fn action(&self, called: &str) -> Option<&ToolAction> {
        self.find(called).map(|entry| &entry.action)
    }

    /// Checks a call. Returns its action and its coerced arguments, or what to tell the model.
    pub(crate) fn validate(
        &self,
        called: &str,
        arguments: &Value,
    ) -> Result<(&ToolAction, Value), String> {
        let Some(Entry { action, validator, .. }) = self.find(called) else {
            let hint = self.hint_for_unknown(called);
            return Err(format!("There is no tool `{}`; {hint}", shorten(called, 100)));
        };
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

    fn hint_for_unknown(&self, called: &str) -> String {
        // A list of all its tools is what a member that searches for them is to be spared.
        if self.find(SearchTools::NAME).is_some() {
            return format!("look for one with `{}`", SearchTools::NAME);
        }
        let hint = suggest(called, self.specs.iter().map(ToolSpec::wire_name));
        hint.unwrap_or_else(|| "you have no tools".into())
    }

    fn find(&self, called: &str) -> Option<&Entry> {
        let is_called = |spec: &ToolSpec| spec.wire_name() == called || spec.name() == called;
        self.entries.iter().find(|entry| is_called(&entry.spec))
    }
}
