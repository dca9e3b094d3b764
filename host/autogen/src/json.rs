//! JSON that knows its place in the file, and reports the keys that nobody read.

use std::time::Duration;

use serde_json::{Map, Value};

use crate::diagnostic::{Diagnostic, Diagnostics};

pub(crate) type Result<T, Error = Diagnostic> = std::result::Result<T, Error>;

/// A JSON value with its place in the file.
#[derive(Clone)]
pub(crate) struct Node<'a> {
    pub(crate) value: &'a Value,
    /// The path to the value, such as `config.participants[0]`.
    pub(crate) place: String,
    diagnostics: &'a Diagnostics,
}

impl<'a> Node<'a> {
    pub(crate) fn root(value: &'a Value, diagnostics: &'a Diagnostics) -> Self {
        Self { value, place: String::new(), diagnostics }
    }

    /// Returns a key's value without marking it as read. A null counts as absent.
    pub(crate) fn peek(&self, key: &str) -> Option<Self> {
        self.value.get(key).filter(|value| !value.is_null()).map(|value| self.field(key, value))
    }

    fn field(&self, key: &str, value: &'a Value) -> Self {
        let dot = if self.place.is_empty() { "" } else { "." };
        // A long key is cut, because the place of everything below it repeats the key.
        Self {
            value,
            place: format!("{}{dot}{key:.100}", self.place),
            diagnostics: self.diagnostics,
        }
    }

    pub(crate) fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(&self.place, message)
    }

    /// Reports that this works differently in Folkmoot. It is shown whenever the file is loaded.
    pub(crate) fn warn(&self, message: impl Into<String>, hint: impl Into<String>) {
        self.diagnostics.warnings.push(self.error(message).hint(hint));
    }

    /// Warns of something that a grant in this table, such as `plugins.weather`, would put right.
    pub(crate) fn warn_of_grant(&self, message: String, hint: String, table: String) {
        let mut diagnostic = self.error(message).hint(hint);
        diagnostic.grant_table = Some(table);
        self.diagnostics.warnings.push(diagnostic);
    }

    /// Reports something about the files that are written. Only `import` shows it.
    pub(crate) fn note(&self, message: impl Into<String>, hint: impl Into<String>) {
        self.diagnostics.notes.push(self.error(message).hint(hint));
    }

    /// Reports what the export may have lost. It is shown whenever the file is loaded.
    pub(crate) fn remark(&self, message: impl Into<String>, hint: impl Into<String>) {
        self.diagnostics.remarks.push(self.error(message).hint(hint));
    }

    fn expect<T>(&self, read: Option<T>, wanted: &str) -> Result<T> {
        read.ok_or_else(|| self.error(format!("expected {wanted}")))
    }

    pub(crate) fn text(&self) -> Result<&'a str> {
        self.expect(self.value.as_str(), "text")
    }

    /// Returns a string as it is, and any other value as JSON.
    pub(crate) fn text_or_json(&self) -> String {
        match self.value {
            Value::String(text) => text.clone(),
            other => other.to_string(),
        }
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
            diagnostics: self.diagnostics,
        };
        Ok(self.expect(self.value.as_array(), "a list")?.iter().enumerate().map(item).collect())
    }

    pub(crate) fn texts(&self) -> Result<Vec<&'a str>> {
        self.items()?.iter().map(Self::text).collect()
    }

    /// Reads an object whose keys the user has chosen.
    pub(crate) fn entries(&self) -> Result<Vec<(&'a str, Self)>> {
        let fields = self.expect(self.value.as_object(), "an object")?;
        Ok(fields.iter().map(|(key, value)| (key.as_str(), self.field(key, value))).collect())
    }

    /// Reads an object whose keys AutoGen defines.
    pub(crate) fn object(&self) -> Result<Object<'a>> {
        let fields = self.expect(self.value.as_object(), "an object")?;
        Ok(Object { node: self.clone(), fields, read: Vec::new() })
    }

    /// Returns a component's class and its `config`. A class that is not AutoGen's own keeps its
    /// module's name, so that it is not mistaken for an AutoGen class of the same name.
    pub(crate) fn component(&self) -> Result<(&'a str, Object<'a>)> {
        let mut component = self.object()?;
        component.skip(&["component_type", "version", "component_version", "description", "label"]);
        let provider = component.require("provider")?.text()?;
        let class = match provider.split_once('.') {
            Some(("autogen_agentchat" | "autogen_core" | "autogen_ext", path)) => {
                path.rsplit_once('.').map_or(path, |(_, class)| class)
            }
            _ => provider,
        };
        Ok((class, component.require("config")?.object()?))
    }

    /// Returns the error for a component that has no counterpart in Folkmoot.
    pub(crate) fn unsupported(&self, what: &str, hint: &str) -> Diagnostic {
        let provider = self.value["provider"].as_str().unwrap_or_default();
        self.error(format!("the {what} `{provider}` is not supported")).hint(hint)
    }
}

/// A JSON object that warns, when it is dropped, about each key that was never read. So no setting is
/// lost silently, whatever a later AutoGen adds.
pub(crate) struct Object<'a> {
    pub(crate) node: Node<'a>,
    fields: &'a Map<String, Value>,
    read: Vec<&'static str>,
}

impl<'a> Object<'a> {
    /// Marks keys as read, because they make no difference to a run.
    pub(crate) fn skip(&mut self, keys: &[&'static str]) {
        self.read.extend(keys);
    }

    pub(crate) fn get(&mut self, key: &'static str) -> Option<Node<'a>> {
        self.read.push(key);
        self.node.peek(key)
    }

    /// Like `get`, but an empty text, list or object counts as absent.
    pub(crate) fn non_empty(&mut self, key: &'static str) -> Option<Node<'a>> {
        self.get(key).filter(|node| !is_empty(node.value))
    }

    pub(crate) fn require(&mut self, key: &'static str) -> Result<Node<'a>> {
        self.get(key).ok_or_else(|| self.node.error(format!("missing key `{key}`")))
    }

    pub(crate) fn text(&mut self, key: &'static str) -> Result<Option<&'a str>> {
        self.non_empty(key).map(|node| node.text()).transpose()
    }

    pub(crate) fn count(&mut self, key: &'static str) -> Result<Option<u32>> {
        self.get(key).map(|node| node.count()).transpose()
    }

    pub(crate) fn seconds(&mut self, key: &'static str) -> Result<Option<Duration>> {
        self.get(key).map(|node| node.seconds()).transpose()
    }

    /// An absent key counts as false.
    pub(crate) fn flag(&mut self, key: &'static str) -> Result<bool> {
        let Some(node) = self.get(key) else { return Ok(false) };
        node.expect(node.value.as_bool(), "true or false")
    }

    /// An absent key counts as empty.
    pub(crate) fn items(&mut self, key: &'static str) -> Result<Vec<Node<'a>>> {
        self.get(key).map_or(Ok(Vec::new()), |node| node.items())
    }

    /// An absent key counts as empty.
    pub(crate) fn entries(&mut self, key: &'static str) -> Result<Vec<(&'a str, Node<'a>)>> {
        self.get(key).map_or(Ok(Vec::new()), |node| node.entries())
    }
}

impl Drop for Object<'_> {
    fn drop(&mut self) {
        for (key, value) in self.fields {
            if !self.read.contains(&key.as_str()) && !is_empty(value) {
                let message = format!("the key `{key}` is unknown, and has no effect");
                let diagnostic = self.node.field(key, value).error(message);
                self.node.diagnostics.warnings.push(diagnostic);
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
