//! Names for files, tables and variables, made from names that may be any text.

use std::collections::HashMap;

const MAX_SLUG_LENGTH: usize = 48;

/// Hands out names, and never the same one twice. Each name maps to the last number tried after it.
#[derive(Default)]
pub(crate) struct UniqueNames(HashMap<String, u32>);

impl UniqueNames {
    pub(crate) fn with_reserved(reserved: &[&str]) -> Self {
        Self(reserved.iter().map(|name| ((*name).into(), 1)).collect())
    }

    /// Returns the name itself if it is free, or else the name with a number.
    pub(crate) fn allocate(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.0.contains_key(&name) {
            let uses = self.0.entry(wanted.into()).or_default();
            *uses += 1;
            name = format!("{wanted}_{uses}");
        }
        self.0.insert(name.clone(), 1);
        name
    }
}

/// Returns the ASCII words of a text, in lower case and joined by `_`, which every file system
/// accepts. `fallback` is returned if the text has no such words.
pub(crate) fn slug(text: &str, fallback: &str) -> String {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric());
    let mut slug = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    slug.truncate(MAX_SLUG_LENGTH);
    if slug.is_empty() { fallback.into() } else { slug.to_ascii_lowercase() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_is_given_twice() {
        let mut names = UniqueNames::with_reserved(&["team"]);
        let given = ["team", "a", "a_2", "a", "a"].map(|name| names.allocate(name));
        assert_eq!(given, ["team_2", "a", "a_2", "a_3", "a_4"]);
    }

    #[test]
    fn a_slug_cannot_leave_its_folder() {
        assert_eq!(slug("../../Etc/pass wd", "tool"), "etc_pass_wd");
        assert_eq!(slug("搜索", "tool"), "tool");
        assert_eq!(slug(&"a".repeat(999), "tool").len(), MAX_SLUG_LENGTH);
    }
}
