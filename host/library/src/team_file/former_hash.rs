//! The hash that runs of revision 0 stored for a team file.
//!
//! New runs never store it. It is computed only to check that an old run's team is unchanged, so its
//! result must never change, and neither may the list of names.

use std::collections::BTreeMap;

use folkmoot_autogen::INLINE_PREFIX;
use toml::{Table, Value};

use super::variables::is_reference;

const MASK: &str = "[redacted]";
const SECRET_WORDS: &str = "KEY APIKEY TOKEN SECRET PASSWORD PASSWD PASS CREDENTIAL CREDENTIALS";

/// `autogen_secrets` has the variables of the AutoGen file that the team comes from, if any.
pub(super) fn of(
    mut file: Table,
    autogen_secrets: Option<&BTreeMap<String, String>>,
) -> Option<String> {
    for (name, value) in &mut file {
        if let Some(variables) = autogen_secrets {
            revert_translation(name, value, variables);
        }
        if !["agents", "subagents", "state"].contains(&name.as_str()) {
            redact(name, value);
        }
    }
    Some(blake3::hash(toml::to_string(&file).ok()?.as_bytes()).to_string())
}

/// Undoes the ways in which the translation of an AutoGen file has changed since revision 0.
fn revert_translation(section: &str, value: &mut Value, variables: &BTreeMap<String, String>) {
    match value {
        Value::Table(table) => {
            if section == "stop"
                && let Some(tool) = table.remove("call")
            {
                table.insert("tool".into(), tool);
            }
            table.iter_mut().for_each(|(_, value)| revert_translation(section, value, variables));
        }
        Value::Array(items) => {
            items.iter_mut().for_each(|item| revert_translation(section, item, variables))
        }
        Value::String(text) => {
            let name = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
            let name = name.filter(|name| name.starts_with(INLINE_PREFIX));
            if let Some(written) = name.and_then(|name| variables.get(name)) {
                *text = written.replace("${", "$${");
            }
        }
        _ => {}
    }
}

fn redact(name: &str, value: &mut Value) {
    match value {
        Value::Table(table) if ["headers", "env"].contains(&name) => {
            let written_out =
                table.iter_mut().filter(|(_, value)| !value.as_str().is_some_and(is_reference));
            written_out.for_each(|(_, value)| *value = MASK.into());
        }
        Value::Table(table) => table.iter_mut().for_each(|(name, value)| redact(name, value)),
        Value::Array(items) => items.iter_mut().for_each(|item| redact(name, item)),
        Value::String(text)
            if (is_secret(name) || ["value", "proxy"].contains(&name)) && !is_reference(text) =>
        {
            *text = MASK.into()
        }
        Value::String(url) if name.ends_with("url") => {
            *url = url.split_inclusive(['?', '&']).map(redact_parameter).collect()
        }
        _ => {}
    }
}

fn redact_parameter(piece: &str) -> String {
    match piece.split_once('=') {
        Some((name, value)) if is_secret(name) && !is_reference(value.trim_end_matches('&')) => {
            format!("{name}={MASK}{}", if value.ends_with('&') { "&" } else { "" })
        }
        _ => piece.into(),
    }
}

fn is_secret(name: &str) -> bool {
    name.to_uppercase()
        .split(['_', '-'])
        .any(|word| SECRET_WORDS.split(' ').any(|known| known == word))
}
