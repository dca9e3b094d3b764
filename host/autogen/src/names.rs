//! Names for files, tables and variables, made from names that may be any text.

use std::collections::HashMap;

const LONGEST: usize = 48;

/// Gives out no name twice.
#[derive(Default)]
pub(crate) struct Names(HashMap<String, u32>);

impl Names {
    pub(crate) fn without(reserved: &[&str]) -> Self {
        Self(reserved.iter().map(|name| ((*name).into(), 1)).collect())
    }

    /// The name itself, or else the name with a number.
    pub(crate) fn claim(&mut self, wanted: &str) -> String {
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

/// Lower-case ASCII words joined by `_`, which every file system takes. `otherwise` is for a text
/// that has none.
pub(crate) fn slug(text: &str, otherwise: &str) -> String {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric());
    let mut slug = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    slug.truncate(LONGEST);
    if slug.is_empty() { otherwise.into() } else { slug.to_ascii_lowercase() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_is_given_twice() {
        let mut names = Names::without(&["team"]);
        let given = ["team", "a", "a_2", "a", "a"].map(|name| names.claim(name));
        assert_eq!(given, ["team_2", "a", "a_2", "a_3", "a_4"]);
    }

    #[test]
    fn a_slug_cannot_leave_its_folder() {
        assert_eq!(slug("../../Etc/pass wd", "tool"), "etc_pass_wd");
        assert_eq!(slug("搜索", "tool"), "tool");
        assert_eq!(slug(&"a".repeat(999), "tool").len(), LONGEST);
    }
}
