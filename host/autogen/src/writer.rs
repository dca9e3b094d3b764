//! Writes TOML as a person would, and remembers where in the JSON each line came from.

use std::time::Duration;

use serde_json::Value;
use toml_writer::{ToTomlKey as _, ToTomlValue as _, TomlStringBuilder};

use crate::file::{File, Section};

const WIDTH: usize = 100;

/// A TOML table, whose keys keep the order in which they were set.
pub(crate) struct Table {
    place: String,
    entries: Vec<Entry>,
}

struct Entry {
    key: &'static str,
    value: Value,
    place: Option<String>,
}

impl Table {
    pub(crate) fn new(place: &str) -> Self {
        Self { place: place.into(), entries: Vec::new() }
    }

    /// `None` sets nothing. A `${` in the value is escaped, so that it is not read as a variable.
    pub(crate) fn set(&mut self, key: &'static str, value: impl Into<Value>) {
        self.push(key, escape_all(value.into()), None);
    }

    /// Like `set`, for a value that came from another place than its table.
    pub(crate) fn set_from(&mut self, place: &str, key: &'static str, value: impl Into<Value>) {
        self.push(key, escape_all(value.into()), Some(place.into()));
    }

    /// Sets a value that may name variables. The rest of its text must have been [`escape`]d.
    pub(crate) fn set_template(&mut self, key: &'static str, value: impl Into<Value>) {
        self.push(key, value.into(), None);
    }

    fn push(&mut self, key: &'static str, value: Value, place: Option<String>) {
        if !value.is_null() {
            self.entries.push(Entry { key, value, place });
        }
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.entries.extend(other.entries);
    }

    pub(crate) fn place(&self) -> &str {
        &self.place
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Returns a text that is equal for tables with the same contents, wherever they came from.
    pub(crate) fn identity(&self) -> String {
        self.entries.iter().map(|entry| format!("{}={};", entry.key, entry.value)).collect()
    }
}

/// Keeps a team file from reading `${` as a variable.
pub(crate) fn escape(text: &str) -> String {
    text.replace("${", "$${")
}

fn escape_all(value: Value) -> Value {
    match value {
        Value::String(text) => escape(&text).into(),
        Value::Array(items) => items.into_iter().map(escape_all).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, value)| (key, escape_all(value))).collect()
        }
        other => other,
    }
}

/// Returns a duration as a team file writes it.
pub(crate) fn duration_text(duration: Duration) -> String {
    humantime::format_duration(duration).to_string()
}

#[derive(Default)]
pub(crate) struct Writer {
    text: String,
    lines: usize,
    sections: Vec<Section>,
}

impl Writer {
    pub(crate) fn comment(&mut self, text: &str) {
        self.line(comment(text).trim_end());
    }

    /// `header` is empty for the keys at the top of the file.
    pub(crate) fn table(&mut self, header: &str, table: &Table) {
        if !self.text.is_empty() {
            self.line("");
        }
        if !header.is_empty() {
            self.begin_section(&table.place);
            self.line(header);
        }
        for Entry { key, value, place } in &table.entries {
            self.begin_section(place.as_ref().unwrap_or(&table.place));
            self.entry(key, value);
        }
    }

    fn begin_section(&mut self, place: &str) {
        if self.sections.last().is_none_or(|last| last.place != place) {
            self.sections.push(Section { first_line: self.lines + 1, place: place.into() });
        }
    }

    /// A text, a list, or the list in `{ any = [...] }` is folded if it is too long for one line.
    fn entry(&mut self, key: &str, value: &Value) {
        let line = format!("{key} = {}", inline(value));
        if line.len() <= WIDTH {
            return self.line(&line);
        }
        match value {
            Value::String(text) if !text.contains('\n') => {
                self.line(&format!("{key} = {}", folded(text)));
            }
            Value::Array(items) => self.folded_list(&format!("{key} = ["), items, "]"),
            Value::Object(fields) if fields.len() == 1 => match fields.iter().next() {
                Some((name, Value::Array(items))) => {
                    let open = format!("{key} = {{ {} = [", name.to_toml_key());
                    self.folded_list(&open, items, "] }");
                }
                _ => self.line(&line),
            },
            _ => self.line(&line),
        }
    }

    fn folded_list(&mut self, open: &str, items: &[Value], close: &str) {
        self.line(open);
        for item in items.iter().filter(|item| !item.is_null()) {
            self.line(&format!("    {},", inline(item)));
        }
        self.line(close);
    }

    fn line(&mut self, line: &str) {
        self.text.extend([line, "\n"]);
        self.lines += 1 + line.matches('\n').count();
    }

    pub(crate) fn finish(self, path: String) -> File {
        File { path, text: self.text, sections: self.sections }
    }
}

/// Returns a text as one wrapped comment, which ends with a newline.
pub(crate) fn comment(text: &str) -> String {
    let words = text.split(|letter: char| letter.is_whitespace() || letter.is_control());
    let text = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    wrap(&text).iter().map(|line| format!("# {}\n", line.trim_end())).collect()
}

/// Writes a one-line text on several lines, each of which is continued by a backslash.
fn folded(text: &str) -> String {
    let quoted = TomlStringBuilder::new(text).as_basic().to_toml_value();
    format!("\"\"\"\n{}\"\"\"", wrap(&quoted[1..quoted.len() - 1]).join("\\\n"))
}

/// Breaks lines after spaces and never before one, because TOML drops a space that starts a line.
fn wrap(text: &str) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for word in text.split_inclusive(' ') {
        match lines.last_mut() {
            Some(line) if word == " " || line.len() + word.len() < WIDTH - 2 => *line += word,
            _ => lines.push(word.into()),
        }
    }
    lines
}

/// Returns a value as inline TOML. TOML has no null, so a key or an item that is null is left out.
pub(crate) fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => text.to_toml_value(),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().filter(|item| !item.is_null()).map(inline).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Object(fields) => {
            let fields = fields.iter().filter(|(_, value)| !value.is_null());
            let pairs: Vec<_> = fields
                .map(|(key, value)| format!("{} = {}", key.to_toml_key(), inline(value)))
                .collect();
            if pairs.is_empty() { "{}".into() } else { format!("{{ {} }}", pairs.join(", ")) }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn any_text_comes_back_as_it_was() -> Result<(), toml::de::Error> {
        let long = r#" a "word"  \ "#.repeat(40);
        for text in
            ["\nfirst\r\nsecond\\", "'''\"\"\"\n'", "\0\u{7f}\u{1b}\t", "你好\u{2028}", "", &long]
        {
            let mut writer = Writer::default();
            let mut table = Table::new("");
            table.set("plain", text);
            table.set("inner", json!([{ text: text, "absent": null }]));
            writer.comment(text);
            writer.table("", &table);
            let read: Value = toml::from_str(&writer.text)?;
            assert_eq!(read, json!({ "plain": text, "inner": [{ text: text }] }));
        }
        Ok(())
    }

    #[test]
    fn each_line_knows_its_place() {
        let mut writer = Writer::default();
        let mut table = Table::new("agent");
        table.set("instructions", "one\ntwo");
        table.set_from("tool", "tools", ["add"]);
        table.set("name", "ann");
        writer.table("[[agents]]", &table);
        let file = writer.finish("team.toml".into());
        let places: Vec<_> = (1..=6).map(|line| file.place(line)).collect();
        assert_eq!(places, ["agent", "agent", "agent", "agent", "tool", "agent"], "{}", file.text);
    }
}
