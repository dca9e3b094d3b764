//! Finds the secrets in a team file, and redacts them in the copy that a run stores.

use std::ops::Range;

use folkmoot_core::types::secrets::{
    MASK, find, looks_random, name_arguments, values_in, words_of,
};
use toml::{Table, Value};

use super::variables::is_reference;

/// The tables that say how to reach a service, and so may hold secrets. The rest of a file is sent to
/// models or steers the chat, so a replay needs it unchanged.
const SETTING_TABLES: [&str; 7] =
    ["models", "mcp", "a2a", "memory", "documents", "code", "plugins"];

/// Returns the secrets that a run must redact wherever they appear.
pub(super) fn values(mut file: Table) -> Vec<String> {
    let mut secrets = Vec::new();
    visit_settings(&mut file, &mut |setting, text| {
        // In a replay an unset variable stays as `${NAME}`, which is no secret.
        let found = values_in(setting.name, text).filter(|secret| !is_reference(secret));
        secrets.extend(found.map(String::from));
    });
    secrets
}

/// Redacts everything in the file that is, or may be, a secret. The file's hash is taken after this, so
/// a new key does not count as a change of the team, and a password cannot be guessed from the hash.
pub(super) fn redact(file: &mut Table) {
    visit_settings(file, &mut |setting, text| {
        // A header's or variable's name does not show whether it is harmless, so all are redacted.
        if ["headers", "env"].contains(&setting.table) && !is_reference(text) {
            *text = MASK.into();
            return;
        }
        let mut ranges = find(setting.name, text);
        if setting.name.ends_with("url") || setting.name == "registry" {
            ranges.extend(words_of(text).filter(|word| looks_random(&text[word.clone()])));
        }
        ranges.retain(|range| !is_reference(&text[range.clone()]));
        *text = redacted(text, ranges);
    });
}

/// Redacts the arguments of MCP commands, any of which may be a key. A replay does not read them.
pub(super) fn redact_arguments(file: &mut Table) {
    let servers = file.get_mut("mcp").and_then(Value::as_table_mut).into_iter().flatten();
    let lists = servers.filter_map(|(_, server)| server.get_mut("args")?.as_array_mut());
    for argument in lists.flatten() {
        if !argument.as_str().is_some_and(is_reference) {
            *argument = MASK.into();
        }
    }
}

/// Where a string is in the file.
#[derive(Clone, Copy)]
struct Setting<'a> {
    /// The key of the table or the list that holds it.
    table: &'a str,
    /// Its key, or for a command's argument the flag before it.
    name: &'a str,
}

type Visitor<'a> = dyn FnMut(Setting, &mut String) + 'a;

fn visit_settings(file: &mut Table, visitor: &mut Visitor) {
    for (name, value) in file {
        if SETTING_TABLES.contains(&name.as_str()) {
            visit(Setting { table: "", name }, value, visitor);
        }
    }
}

fn visit(setting: Setting, value: &mut Value, visitor: &mut Visitor) {
    match value {
        // In a plugin's `secrets`, the secret is under the innocent key `value`.
        Value::String(text) if setting.table == "secrets" && setting.name == "value" => {
            visitor(Setting { name: "secret", ..setting }, text)
        }
        Value::String(text) => visitor(setting, text),
        Value::Array(items) if setting.name == "args" => {
            let texts = items.iter().map(|item| item.as_str().unwrap_or_default());
            let flags: Vec<_> = name_arguments(texts).map(|(flag, _)| flag.to_owned()).collect();
            for (flag, item) in flags.iter().zip(items) {
                visit(Setting { table: "args", name: flag }, item, visitor);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| visit(setting, item, visitor)),
        // The keys of these tables are tools' names and paths, which say nothing about the values.
        Value::Table(_)
            if ["descriptions", "mounts", "writable_mounts"].contains(&setting.name) => {}
        Value::Table(table) => {
            for (name, value) in table {
                visit(Setting { table: setting.name, name }, value, visitor);
            }
        }
        _ => {}
    }
}

fn redacted(text: &str, mut ranges: Vec<Range<usize>>) -> String {
    ranges.sort_by_key(|range| range.start);
    let mut redacted = String::new();
    let mut copied = 0;
    for range in ranges {
        if range.start >= copied {
            redacted.extend([&text[copied..range.start], MASK]);
        }
        copied = copied.max(range.end);
    }
    redacted + &text[copied..]
}
