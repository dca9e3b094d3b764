//! Keeps keys out of the files, by putting a variable in the place of each.

use std::collections::{BTreeMap, HashMap};

use folkmoot_core::types::{
    secrets::{find, looks_random, may_be_secret_name, words_of},
    text::{is_variable, split_scheme},
};

use crate::{
    json::Node,
    names::{Names, slug},
    writer::escape,
};

/// Begins the variable for a text that has a secret inside it, such as a shell's command line.
pub const INLINE_PREFIX: &str = "TEAM_INLINE_";

#[derive(Default)]
pub(crate) struct Secrets {
    names: Names,
    variables: HashMap<String, String>,
}

impl Secrets {
    /// The `${NAME}` that stands for a value. Its name is none that the environment is likely to
    /// have already, and has a word by which a team file masks it.
    pub(crate) fn hide(&mut self, node: &Node, purpose: &str, value: &str) -> String {
        // No key looks like `${NAME}`, so whoever wrote that in the place of one meant the variable.
        if is_variable(value) {
            return value.into();
        }
        let name = self.variables.entry(value.into()).or_insert_with(|| {
            let purpose = slug(purpose, "key");
            let is_masked = purpose.split('_').any(|word| matches!(word, "key" | "token"));
            let wanted = format!("team_{purpose}{}", if is_masked { "" } else { "_secret" });
            let name = self.names.claim(&wanted).to_ascii_uppercase();
            node.note(
                format!("${{{name}}} stands for what may be a secret"),
                "its value is in .env, which belongs in no repository",
            );
            name
        });
        format!("${{{name}}}")
    }

    /// A header, a variable, an argument or a URL: as it is, unless it may be a secret.
    pub(crate) fn screen(&mut self, node: &Node, name: &str, value: &str) -> String {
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

pub(crate) fn dotenv_line(name: &str, value: &str) -> String {
    let escapes = [("\\", r"\\"), ("\"", r#"\""#), ("$", r"\$"), ("\n", r"\n"), ("\r", r"\r")];
    let value = escapes.iter().fold(value.to_owned(), |value, (from, to)| value.replace(from, to));
    format!("{name}=\"{value}\"\n")
}

/// Whether a text has a URL's password, a telling name with a value, or a long random word.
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
    fn any_value_comes_back_from_a_dotenv_as_it_was() {
        for value in ["plain", " a b # c ", r#"'"\n\"#, "$HOME ${HOME}", "one\r\ntwo", "你好"] {
            let read = adotenv::parse_values(&dotenv_line("A", value)).ok();
            assert_eq!(read, Some([("A".into(), value.into())].into()));
        }
    }

    #[test]
    fn a_secret_is_told_by_its_shape() {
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
