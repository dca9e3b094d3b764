//! JSON that knows its place in the file, and reports the keys that nobody read.

use std::time::Duration;

use serde_json::{Map, Value};

use crate::finding::{Diagnostic, Findings};

pub(crate) type Result<T, Error = Diagnostic> = std::result::Result<T, Error>;

/// A value, and the way to it.
#[derive(Clone)]
pub(crate) struct Node<'a> {
    pub(crate) value: &'a Value,
    pub(crate) place: String,
    findings: &'a Findings,
}

impl<'a> Node<'a> {
    pub(crate) fn root(value: &'a Value, findings: &'a Findings) -> Self {
        Self { value, place: String::new(), findings }
    }

    /// Looks at a key, and does not count it as read. Python's `None` is no value.
    pub(crate) fn peek(&self, key: &str) -> Option<Self> {
        self.value.get(key).filter(|value| !value.is_null()).map(|value| self.field(key, value))
    }

    fn field(&self, key: &str, value: &'a Value) -> Self {
        let dot = if self.place.is_empty() { "" } else { "." };
        // Cut, since every place below repeats it.
        Self { value, place: format!("{}{dot}{key:.100}", self.place), findings: self.findings }
    }

    pub(crate) fn fault(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(&self.place, message)
    }

    /// Tells everyone who loads the file that this works otherwise here.
    pub(crate) fn warn(&self, message: impl Into<String>, hint: impl Into<String>) {
        self.findings.warnings.push(self.fault(message).hint(hint));
    }

    /// Tells only whoever imports the file, since it is about the files that are written.
    pub(crate) fn note(&self, message: impl Into<String>, hint: impl Into<String>) {
        self.findings.notes.push(self.fault(message).hint(hint));
    }

    /// Tells everyone who loads the file of what its export may have lost.
    pub(crate) fn remark(&self, message: impl Into<String>, hint: impl Into<String>) {
        self.findings.remarks.push(self.fault(message).hint(hint));
    }

    fn expect<T>(&self, read: Option<T>, wanted: &str) -> Result<T> {
        read.ok_or_else(|| self.fault(format!("expected {wanted}")))
    }

    pub(crate) fn text(&self) -> Result<&'a str> {
        self.expect(self.value.as_str(), "text")
    }

    pub(crate) fn count(&self) -> Result<u32> {
        let whole = self.value.as_f64().filter(|number| number.fract() == 0.0);
        let count = whole.filter(|number| (0.0..=u32::MAX.into()).contains(number));
        self.expect(count.map(|number| number as u32), "a whole number from 0 to 4294967295")
    }

    pub(crate) fn seconds(&self) -> Result<Duration> {
        let seconds = self.value.as_f64().filter(|seconds| *seconds > 0.0);
        let milliseconds = seconds.map(|seconds| (seconds * 1000.0).ceil() as u64);
        self.expect(milliseconds.map(Duration::from_millis), "a number of seconds above 0")
    }

    pub(crate) fn items(&self) -> Result<Vec<Self>> {
        let item = |(index, value)| Self {
            value,
            place: format!("{}[{index}]", self.place),
            findings: self.findings,
        };
        Ok(self.expect(self.value.as_array(), "a list")?.iter().enumerate().map(item).collect())
    }

    pub(crate) fn texts(&self) -> Result<Vec<&'a str>> {
        self.items()?.iter().map(Self::text).collect()
    }

    /// An object whose keys are the user's own.
    pub(crate) fn entries(&self) -> Result<Vec<(&'a str, Self)>> {
        let fields = self.expect(self.value.as_object(), "an object")?;
        Ok(fields.iter().map(|(key, value)| (key.as_str(), self.field(key, value))).collect())
    }

    /// An object whose keys are AutoGen's.
    pub(crate) fn object(&self) -> Result<Object<'a>> {
        let fields = self.expect(self.value.as_object(), "an object")?;
        Ok(Object { node: self.clone(), fields, read: Vec::new() })
    }

    /// The class that a component names, and its `config`. A class that is not AutoGen's own keeps
    /// its module's name, so that it is not taken for its namesake.
    pub(crate) fn component(&self) -> Result<(&'a str, Object<'a>)> {
        let mut component = self.object()?;
        component.skip(&["component_type", "version", "component_version", "description", "label"]);
        let provider = component.need("provider")?.text()?;
        let class = match provider.split_once('.') {
            Some(("autogen_agentchat" | "autogen_core" | "autogen_ext", path)) => {
                path.rsplit_once('.').map_or(path, |(_, class)| class)
            }
            _ => provider,
        };
        Ok((class, component.need("config")?.object()?))
    }

    /// Refuses a component that has no counterpart here.
    pub(crate) fn unsupported(&self, what: &str, hint: &str) -> Diagnostic {
        let provider = self.value["provider"].as_str().unwrap_or_default();
        self.fault(format!("the {what} `{provider}` is not supported")).hint(hint)
    }
}

/// When it is dropped, it warns of each key that was not asked for. So nothing is lost silently,
/// whatever a later AutoGen adds.
pub(crate) struct Object<'a> {
    pub(crate) node: Node<'a>,
    fields: &'a Map<String, Value>,
    read: Vec<&'static str>,
}

impl<'a> Object<'a> {
    /// For keys that make no difference to a run.
    pub(crate) fn skip(&mut self, keys: &[&'static str]) {
        self.read.extend(keys);
    }

    pub(crate) fn get(&mut self, key: &'static str) -> Option<Node<'a>> {
        self.read.push(key);
        self.node.peek(key)
    }

    /// Like `get`, but what is empty counts as absent.
    pub(crate) fn filled(&mut self, key: &'static str) -> Option<Node<'a>> {
        self.get(key).filter(|node| !is_empty(node.value))
    }

    pub(crate) fn need(&mut self, key: &'static str) -> Result<Node<'a>> {
        self.get(key).ok_or_else(|| self.node.fault(format!("missing key `{key}`")))
    }

    pub(crate) fn text(&mut self, key: &'static str) -> Result<Option<&'a str>> {
        self.filled(key).map(|node| node.text()).transpose()
    }

    pub(crate) fn count(&mut self, key: &'static str) -> Result<Option<u32>> {
        self.get(key).map(|node| node.count()).transpose()
    }

    pub(crate) fn seconds(&mut self, key: &'static str) -> Result<Option<Duration>> {
        self.get(key).map(|node| node.seconds()).transpose()
    }

    /// Absent is false.
    pub(crate) fn flag(&mut self, key: &'static str) -> Result<bool> {
        self.get(key).map_or(Ok(false), |node| node.expect(node.value.as_bool(), "true or false"))
    }

    /// Absent is empty.
    pub(crate) fn items(&mut self, key: &'static str) -> Result<Vec<Node<'a>>> {
        self.get(key).map_or(Ok(Vec::new()), |node| node.items())
    }

    /// Absent is empty.
    pub(crate) fn entries(&mut self, key: &'static str) -> Result<Vec<(&'a str, Node<'a>)>> {
        self.get(key).map_or(Ok(Vec::new()), |node| node.entries())
    }
}

impl Drop for Object<'_> {
    fn drop(&mut self) {
        for (key, value) in self.fields {
            if !self.read.contains(&key.as_str()) && !is_empty(value) {
                let message = format!("the key `{key}` is unknown, and has no effect");
                let finding = self.node.field(key, value).fault(message);
                self.node.findings.warnings.push(finding);
            }
        }
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}
