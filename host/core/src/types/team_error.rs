//! A problem in a team's description, and where it is.

use std::fmt;

use super::text::suggest;

/// Why a team cannot be built, and where in its description.
#[derive(Clone, Debug, thiserror::Error)]
pub struct TeamError {
    path: ConfigPath,
    message: String,
    hint: Option<String>,
}

impl TeamError {
    /// An error at this place in the description.
    pub fn new(path: ConfigPath, message: impl Into<String>) -> Self {
        Self { path, message: message.into(), hint: None }
    }

    /// An error about a name that is not among `known`. Its hint is the name that was probably meant.
    pub fn unknown<'a>(
        path: ConfigPath,
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        Self { path, message: format!("there is no {what} `{name}`"), hint: suggest(name, known) }
    }

    /// An error about one key of the table at `path`. Its message is the key and then `problem`.
    pub(crate) fn of_key(path: &ConfigPath, key: &str, problem: impl fmt::Display) -> Self {
        Self::new(path.key(key), format!("`{key}` {problem}"))
    }

    /// Gives it a hint, unless it has one.
    #[must_use]
    pub fn or_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint.get_or_insert(hint.into());
        self
    }

    /// Replaces the `agents[0]` at the start of its path with `member`.
    ///
    /// A subagent is checked as a team of one, and may have been described elsewhere.
    #[must_use]
    pub fn moved_to(self, member: &ConfigPath) -> Self {
        let rest = self.path.0.into_iter().skip(2);
        Self { path: ConfigPath(member.0.iter().cloned().chain(rest).collect()), ..self }
    }

    /// Where the problem is, in terms of a team file.
    pub fn path(&self) -> &ConfigPath {
        &self.path
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What to do about it.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }
}

impl fmt::Display for TeamError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)?;
        if let Some(hint) = &self.hint {
            write!(formatter, "; {hint}")?;
        }
        Ok(())
    }
}

/// A path into a team file, such as `agents[1].tools[0]`, by which a loader finds the line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ConfigPath(Vec<PathSegment>);

/// One segment of a [`ConfigPath`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PathSegment {
    /// A key of a table.
    Key(String),
    /// An item of a list.
    Index(usize),
}

impl ConfigPath {
    /// A key at the top of the file.
    pub fn top(key: &str) -> Self {
        Self::default().key(key)
    }

    /// A key of the table at this path.
    #[must_use]
    pub fn key(&self, key: &str) -> Self {
        Self([&self.0[..], &[PathSegment::Key(key.into())]].concat())
    }

    /// An item of the list at this path.
    #[must_use]
    pub fn index(&self, index: usize) -> Self {
        Self([&self.0[..], &[PathSegment::Index(index)]].concat())
    }

    /// Its segments, from the top of the file.
    pub fn segments(&self) -> &[PathSegment] {
        &self.0
    }
}

impl fmt::Display for ConfigPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, segment) in self.0.iter().enumerate() {
            match segment {
                PathSegment::Key(key) if position == 0 => formatter.write_str(key)?,
                PathSegment::Key(key) => write!(formatter, ".{key}")?,
                PathSegment::Index(index) => write!(formatter, "[{index}]")?,
            }
        }
        Ok(())
    }
}
