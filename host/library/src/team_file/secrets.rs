//! The secrets that a team file holds, and its text without them.

use std::ops::Range;

use folkmoot_core::types::secrets::{
    MASK, find, looks_random, name_arguments, values_in, words_of,
};
use toml::{Table, Value};

use super::variables::is_reference;

/// The tables that say how things are reached. The rest of a file is told to models or steers the
/// chat, and a replay needs it as it is.
const SETTINGS: [&str; 6] = ["models", "mcp", "a2a", "memory", "code", "plugins"];

/// What a run must mask if anything echoes it.
pub(super) fn values(mut file: Table) -> Vec<String> {
    let mut secrets = Vec::new();
    visit_settings(&mut file, &mut |setting, text| {
        // A replay leaves a variable that is not set as it was written.
        let found = values_in(setting.name, text).filter(|secret| !is_reference(secret));
        secrets.extend(found.map(String::from));
    });
    secrets
}

/// Masks what is, or may be, a secret that the file spells out. The file's hash is made of this,
/// so that a new key is no change to a team, and a password cannot be guessed from the hash.
pub(super) fn mask(file: &mut Table) {
    visit_settings(file, &mut |setting, text| {
        // No name says which header or variable is harmless.
        if ["headers", "env"].contains(&setting.table) && !is_reference(text) {
            *text = MASK.into();
            return;
        }
        let mut places = find(setting.name, text);
        if setting.name.ends_with("url") || setting.name == "registry" {
            places.extend(words_of(text).filter(|word| looks_random(&text[word.clone()])));
        }
        places.retain(|place| !is_reference(&text[place.clone()]));
        *text = masked(text, places);
    });
}

/// Masks the arguments of MCP commands, any of which may be a key. A replay does not read them.
pub(super) fn mask_arguments(file: &mut Table) {
    let servers = file.get_mut("mcp").and_then(Value::as_table_mut).into_iter().flatten();
    let lists = servers.filter_map(|(_, server)| server.get_mut("args")?.as_array_mut());
    for argument in lists.flatten() {
        if !argument.as_str().is_some_and(is_reference) {
            *argument = MASK.into();
        }
    }
}

/// Where a string stands in the file.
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
        if SETTINGS.contains(&name.as_str()) {
            visit(Setting { table: "", name }, value, visitor);
        }
    }
}

fn visit(setting: Setting, value: &mut Value, visitor: &mut Visitor) {
    match value {
        // A plugin's `secrets` call theirs `value`.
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
        // The keys of these are tools and paths, which say nothing of their values.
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

fn masked(text: &str, mut places: Vec<Range<usize>>) -> String {
    places.sort_by_key(|place| place.start);
    let mut masked = String::new();
    let mut copied = 0;
    for place in places {
        if place.start >= copied {
            masked.extend([&text[copied..place.start], MASK]);
        }
        copied = copied.max(place.end);
    }
    masked + &text[copied..]
}
