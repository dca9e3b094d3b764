//! The packages that a user or a script asks for.

use std::{collections::BTreeSet, str::FromStr};

use serde::Deserialize;

/// A package's name, with any extras and versions, such as `python-pptx` or `rich[jupyter]>=13`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Requirement(String);

/// Why the packages that are wanted cannot be understood.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RequirementError {
    /// This text is not a [`Requirement`].
    #[error("`{0}` is not a package's name and versions, such as python-pptx or rich>=13")]
    Invalid(String),
    /// A script's own list of its packages is malformed.
    #[error("its `# /// script` block cannot be read: {0}")]
    Metadata(String),
}

/// Which packages a script may install. By default it may install none.
#[derive(Clone, Debug)]
pub enum Installable {
    /// Those with these [names](Requirement::name), and their dependencies.
    Only(BTreeSet<String>),
    /// Any that the index has.
    Any,
}

/// What PEP 723 lets a script say of itself.
#[derive(Deserialize)]
struct ScriptMetadata {
    #[serde(default)]
    dependencies: Vec<String>,
}

impl Requirement {
    /// Returns the packages that a script declares in a `# /// script` block, as in PEP 723.
    ///
    /// # Errors
    ///
    /// If it has such a block, and that is malformed.
    pub fn declared_in(source: &str) -> Result<Vec<Self>, RequirementError> {
        let Some(block) = script_metadata(source) else { return Ok(Vec::new()) };
        let metadata: ScriptMetadata = toml::from_str(&block)
            .map_err(|error| RequirementError::Metadata(error.message().into()))?;
        metadata.dependencies.iter().map(|text| text.parse()).collect()
    }

    /// The package's name, in the one spelling that stands for all its others.
    pub fn name(&self) -> String {
        let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
        normalize(self.0.split(|letter| !is_in_name(letter)).next().unwrap_or_default())
    }

    /// Whether it is only a name, with no extras or versions.
    pub fn is_name(&self) -> bool {
        normalize(&self.0) == self.name()
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

/// Returns the TOML in a script's `# /// script` block, as in PEP 723.
pub fn script_metadata(source: &str) -> Option<String> {
    let mut lines = source.lines().map(str::trim_end);
    lines.find(|line| *line == "# /// script")?;
    let comments: Vec<_> = lines.map_while(|line| line.strip_prefix('#')).collect();
    // The PEP says that a block with no end is only a comment.
    let end = comments.iter().rposition(|comment| *comment == " ///")?;
    Some(comments[..end].join("\n"))
}

/// Spells a package's name as an index does.
pub(crate) fn normalize(name: &str) -> String {
    let words: Vec<_> = name.split(['.', '_', '-']).filter(|word| !word.is_empty()).collect();
    words.join("-").to_ascii_lowercase()
}

impl FromStr for Requirement {
    type Err = RequirementError;

    /// Refuses URLs, paths and options, which could make the installer run a package's own code on
    /// the host.
    fn from_str(text: &str) -> Result<Self, RequirementError> {
        let text = text.trim();
        let (package, marker) = text.split_at(text.find(';').unwrap_or(text.len()));
        let compact = package.replace(' ', "");
        let consists_of = |text: &str, signs: &str| {
            text.chars().all(|letter| letter.is_ascii_alphanumeric() || signs.contains(letter))
        };
        let starts_with_name = text.starts_with(|letter: char| letter.is_ascii_alphanumeric());
        let is_two_words =
            package.split(' ').skip(1).any(|word| word.starts_with(char::is_alphabetic))
                && !package.contains('[');
        // An installer takes a name with one of these endings for a file.
        let is_file = [".whl", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz"]
            .iter()
            .any(|ending| compact.to_ascii_lowercase().ends_with(ending));
        if starts_with_name
            && consists_of(&compact, "._-[],<>=!~*")
            && consists_of(marker, "; ._<>=!~()'\"")
            && !is_two_words
            && !is_file
        {
            Ok(Self(compact + marker))
        } else {
            Err(RequirementError::Invalid(text.into()))
        }
    }
}

impl Installable {
    pub(crate) fn allows(&self, requirement: &Requirement) -> bool {
        match self {
            Self::Only(names) => names.contains(&requirement.name()),
            Self::Any => true,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        matches!(self, Self::Only(names) if names.is_empty())
    }
}

impl Default for Installable {
    fn default() -> Self {
        Self::Only(BTreeSet::new())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_requirement_cannot_be_a_url_a_path_or_an_option() {
        let marked = "tomli; python_version < '3.11'";
        for good in ["python-pptx", " rich[jupyter, x] >= 13, <15 ", "a==1.*", marked] {
            assert!(good.parse::<Requirement>().is_ok(), "{good}");
        }
        for bad in [
            "",
            "--index-url=x",
            "./here",
            "here.tar.gz",
            "a @ https://example.com/a.tar.gz",
            "a\n-e .",
            "a --pre b",
            "a; os_name == 'x' --config-settings=a",
            "a b",
        ] {
            assert!(bad.parse::<Requirement>().is_err(), "{bad}");
        }
    }

    #[test]
    fn a_list_allows_its_names_in_any_spelling_and_no_others() -> Result<(), RequirementError> {
        let list = Installable::Only(["ruamel-yaml".into()].into());
        assert!(list.allows(&"Ruamel.YAML[jinja2]>=0.18".parse()?));
        assert!(!list.allows(&"ruamel-yaml-clib".parse()?));
        Ok(())
    }

    #[test]
    fn a_scripts_own_list_is_read_however_its_lines_end() -> Result<(), RequirementError> {
        let source = "#!/usr/bin/env python\n# /// script\n# requires-python = '>=3.11'\n#\n\
                      # dependencies = [\n#   'rich>=13',\n# ]\n# ///\n# A comment.\nimport rich\n";
        for source in [source.into(), source.replace('\n', " \r\n")] {
            assert_eq!(Requirement::declared_in(&source)?, ["rich>=13".parse()?]);
        }
        assert_eq!(Requirement::declared_in(&source.replace("# ///\n", ""))?, []);
        let malformed = Requirement::declared_in(&source.replace("# ]\n", ""));
        assert!(matches!(malformed, Err(RequirementError::Metadata(_))));
        Ok(())
    }
}
