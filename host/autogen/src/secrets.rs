//! Keeps keys out of the files, by replacing each with a variable.

use std::collections::{BTreeMap, HashMap};

use folkmoot_core::types::{
    secrets::{find, looks_random, may_be_secret_name, words_of},
    text::{is_variable, split_scheme},
};

use crate::{
    json::Node,
    names::{UniqueNames, slug},
    writer::escape,
};

/// The prefix of the variable that replaces a text that has a secret inside it, such as a shell's command line.
pub const INLINE_PREFIX: &str = "TEAM_INLINE_";

#[derive(Default)]
pub(crate) struct Secrets {
    names: UniqueNames,
    /// The name of each variable, by its value.
    variables: HashMap<String, String>,
}

impl Secrets {
    /// Returns the `${NAME}` that replaces a value. The name is unlikely to be set in the environment
    /// already, and it includes a word such as `KEY`, which makes a team file redact the value.
    pub(crate) fn hide(&mut self, node: &Node, purpose: &str, value: &str) -> String {
        // No key looks like `${NAME}`, so whoever wrote that instead of a key meant the variable.
        if is_variable(value) {
            return value.into();
        }
        let name = self.variables.entry(value.into()).or_insert_with(|| {
            let purpose = slug(purpose, "key");
            let is_redacted = purpose.split('_').any(|word| matches!(word, "key" | "token"));
            let wanted = format!("team_{purpose}{}", if is_redacted { "" } else { "_secret" });
            let name = self.names.allocate(&wanted).to_ascii_uppercase();
            node.note(
                format!("${{{name}}} stands for what may be a secret"),
                "its value is in .env, which belongs in no repository",
            );
            name
        });
        format!("${{{name}}}")
    }

    /// Returns a header, a variable, an argument or a URL for a team file. It is replaced by a
    /// variable if it may hold a secret, and is otherwise only escaped.
    pub(crate) fn hide_if_secret(&mut self, node: &Node, name: &str, value: &str) -> String {
        let (scheme, rest) = split_scheme(value);
        if !rest.is_empty()
            && (may_be_secret_name(name) || !scheme.is_empty() || holds_secret(value))
        {
            format!("{scheme}{}", self.hide(node, name, rest))
        } else if !find("", value).is_empty() {
            self.hide(node, "inline", value)
        } else {
            escape(value)
        }
    }

    pub(crate) fn into_values(self) -> BTreeMap<String, String> {
        self.variables.into_iter().map(|(value, name)| (name, value)).collect()
    }
}

/// Whether a text has a URL's password, a value under a name such as `token`, or a long random word.
fn holds_secret(text: &str) -> bool {
    let authority = text.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    let mut pairs = text.split(['?', '&', ';', ',']).filter_map(|pair| {
        pair.split_once('=').or_else(|| pair.split_once(": ")).or_else(|| pair.split_once("\":"))
    });
    authority.is_some_and(|authority| authority.contains('@'))
        || pairs.any(|(name, _)| may_be_secret_name(name))
        || words_of(text).any(|word| looks_random(&text[word]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_recognised_by_its_shape() {
        let secret = [
            "postgres://ann:pw@db/shop",
            "https://example.com/mcp?page=1&apiKey=abc",
            "--access-token=abc",
            "Authorization: Bearer abc",
            r#"{"token":"abc"}"#,
            "ghp_a1b2c3d4e5f6g7h8i9j0k1",
        ];
        let harmless = ["@scope/server-files", "https://example.com/@ann?page=1", "--port=80", ""];
        assert_eq!(secret.map(holds_secret), [true; 6]);
        assert_eq!(harmless.map(holds_secret), [false; 4]);
    }
}
