//! Builds a reply's tool calls from their fragments. Servers differ in how they mark which call a
//! fragment belongs to.

use folkmoot_core::types::ToolCall;
use serde::Deserialize;
use serde_json::{Deserializer, Map, Value};

use crate::{
    attempt_error::AttemptError,
    reply::{check_call_count, tool_call},
};

/// One fragment of a call. Any of these fields may be missing or null.
#[derive(Deserialize)]
pub(super) struct CallDelta {
    index: Option<u64>,
    id: Option<String>,
    function: Option<FunctionDelta>,
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
struct FunctionDelta {
    name: Option<String>,
    arguments: Option<Value>,
}

#[derive(Default)]
pub(super) struct ToolCallParser {
    calls: Vec<PartialCall>,
}

#[derive(Default)]
struct PartialCall {
    id: String,
    index: Option<u64>,
    name: String,
    /// How often the name was sent again with no id. Each repeat may have started another call.
    repeats: usize,
    arguments: String,
    extra_content: Option<Value>,
}

impl ToolCallParser {
    pub(super) fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    /// Adds a fragment. If `is_whole` is set, `part` is a whole call from an unstreamed reply.
    pub(super) fn add(&mut self, part: CallDelta, is_whole: bool) -> Result<(), AttemptError> {
        // Mistral sends the string `null` for a missing id.
        let id = part.id.filter(|id| id != "null").unwrap_or_default();
        let function = part.function.unwrap_or_default();
        let name = function.name.unwrap_or_default();
        let continued = if is_whole { None } else { self.continued_call(&id, part.index, &name) };
        let position = match continued {
            Some(position) => position,
            None => {
                self.calls.push(PartialCall { index: part.index, ..PartialCall::default() });
                self.calls.len() - 1
            }
        };
        check_call_count(self.calls.len())?;
        let call = &mut self.calls[position];
        if call.name.is_empty() {
            call.name = name;
        } else if id.is_empty() && !name.is_empty() {
            call.repeats += 1;
        }
        if call.id.is_empty() {
            call.id = id;
        }
        match function.arguments {
            Some(Value::String(fragment)) => call.arguments += &fragment,
            Some(whole) => call.arguments += &whole.to_string(),
            None => {}
        }
        if part.extra_content.is_some() {
            call.extra_content = part.extra_content;
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Result<Vec<ToolCall>, AttemptError> {
        let calls: Vec<_> = self.calls.into_iter().flat_map(PartialCall::finish).collect();
        check_call_count(calls.len())?;
        Ok(calls)
    }

    /// Returns the position of the call that a fragment continues. A new index or a new name starts
    /// a new call, and so does a new id that comes with a name. Any other fragment continues the
    /// latest matching call.
    fn continued_call(&self, id: &str, index: Option<u64>, name: &str) -> Option<usize> {
        let matches = |call: &PartialCall| {
            (index.is_none() || call.index.is_none() || call.index == index)
                && (name.is_empty() || call.name.is_empty() || call.name == name)
        };
        let by_id =
            self.calls.iter().rposition(|call| matches(call) && (id.is_empty() || call.id == id));
        match by_id {
            None if name.is_empty() => self.calls.iter().rposition(matches),
            found => found,
        }
    }
}

impl PartialCall {
    fn finish(self) -> Vec<ToolCall> {
        // Some servers start a call and never send its name or its arguments.
        if self.name.is_empty() && ["", "{}"].contains(&self.arguments.trim()) {
            return Vec::new();
        }
        let arguments =
            self.split_arguments().unwrap_or_else(|| vec![self.arguments.as_str().into()]);
        let mut calls: Vec<_> =
            arguments.iter().map(|arguments| tool_call("", &self.name, arguments)).collect();
        if let Some(first) = calls.first_mut() {
            first.id = self.id;
            first.opaque = self.extra_content;
        }
        calls
    }

    /// Splits the arguments into one object for each call. Returns `None` unless they are a
    /// sequence of whole objects, and no more of them than the name was sent.
    fn split_arguments(&self) -> Option<Vec<Value>> {
        let objects = Deserializer::from_str(&self.arguments).into_iter::<Map<String, Value>>();
        let mut objects: Vec<_> = objects.collect::<Result<_, _>>().ok()?;
        // Some servers send `{}` as a placeholder before or after the real arguments.
        if objects.iter().any(|object| !object.is_empty()) {
            objects.retain(|object| !object.is_empty());
        }
        // Repeated arguments are two calls only if the name was repeated too, and the server sends
        // no ids to distinguish them.
        if !self.id.is_empty() || self.repeats == 0 {
            objects.dedup();
        }
        if objects.is_empty() || objects.len() > self.repeats + 1 {
            return None;
        }
        Some(objects.into_iter().map(Value::Object).collect())
    }
}
