//! Puts a reply's tool calls together from their fragments, which servers mark in many ways.

use folkmoot_core::types::ToolCall;
use serde::Deserialize;
use serde_json::{Deserializer, Map, Value};

use crate::{
    assembly::{self, check_calls},
    transport::Failure,
};

/// Servers leave out or null any of these fields.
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
pub(super) struct Calls(Vec<Call>);

#[derive(Default)]
struct Call {
    id: String,
    index: Option<u64>,
    name: String,
    /// How often the name came again with no id. Each time may have begun another call.
    repeats: usize,
    arguments: String,
    extra: Option<Value>,
}

impl Calls {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// With `is_whole`, it is no fragment, but a call of an unstreamed reply.
    pub(super) fn add(&mut self, part: CallDelta, is_whole: bool) -> Result<(), Failure> {
        // Mistral has the text `null` for no id.
        let id = part.id.filter(|id| id != "null").unwrap_or_default();
        let function = part.function.unwrap_or_default();
        let name = function.name.unwrap_or_default();
        let continued = if is_whole { None } else { self.continued(&id, part.index, &name) };
        let position = continued.unwrap_or_else(|| {
            self.0.push(Call { index: part.index, ..Call::default() });
            self.0.len() - 1
        });
        check_calls(self.0.len())?;
        let call = &mut self.0[position];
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
        call.extra = part.extra_content.or(call.extra.take());
        Ok(())
    }

    pub(super) fn finish(self) -> Result<Vec<ToolCall>, Failure> {
        let calls: Vec<_> = self.0.into_iter().flat_map(Call::finish).collect();
        check_calls(calls.len())?;
        Ok(calls)
    }

    /// A new index or name opens a new call, and so does a new id that comes with a name.
    /// Otherwise the latest goes on.
    fn continued(&self, id: &str, index: Option<u64>, name: &str) -> Option<usize> {
        let agrees = |call: &Call| {
            (index.is_none() || call.index.is_none() || call.index == index)
                && (name.is_empty() || call.name.is_empty() || call.name == name)
        };
        let by_id =
            self.0.iter().rposition(|call| agrees(call) && (id.is_empty() || call.id == id));
        match by_id {
            None if name.is_empty() => self.0.iter().rposition(agrees),
            found => found,
        }
    }
}

impl Call {
    fn finish(self) -> Vec<ToolCall> {
        // Some servers open a call that nothing ever fills.
        if self.name.is_empty() && ["", "{}"].contains(&self.arguments.trim()) {
            return Vec::new();
        }
        let each = self.objects().unwrap_or_else(|| vec![self.arguments.as_str().into()]);
        let mut calls: Vec<_> =
            each.iter().map(|arguments| assembly::call("", &self.name, arguments)).collect();
        if let Some(first) = calls.first_mut() {
            first.id = self.id;
            first.opaque = self.extra;
        }
        calls
    }

    /// The arguments of each call, if they are whole objects in a row and only one reading fits.
    fn objects(&self) -> Option<Vec<Value>> {
        let objects = Deserializer::from_str(&self.arguments).into_iter::<Map<String, Value>>();
        let mut objects: Vec<_> = objects.collect::<Result<_, _>>().ok()?;
        // Beside real arguments, `{}` is a placeholder.
        if objects.iter().any(|object| !object.is_empty()) {
            objects.retain(|object| !object.is_empty());
        }
        // The same arguments twice are two calls only if nothing else could have marked them so.
        if !self.id.is_empty() || self.repeats == 0 {
            objects.dedup();
        }
        let is_clear = (1..=self.repeats + 1).contains(&objects.len());
        is_clear.then(|| objects.into_iter().map(Value::Object).collect())
    }
}
