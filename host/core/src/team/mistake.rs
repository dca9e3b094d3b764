//! A fault in a team's description.

use std::fmt;

use crate::text::suggest;

/// Why a team cannot be built, and where in its description.
#[derive(Clone, Debug, thiserror::Error)]
pub struct Mistake {
    place: Place,
    message: String,
    hint: Option<String>,
}

impl Mistake {
    #[doc(hidden)]
    pub fn new(place: Place, message: impl Into<String>) -> Self {
        Self { place, message: message.into(), hint: None }
    }

    /// A name that is not among `known`, with the one that was probably meant as its hint.
    #[doc(hidden)]
    pub fn unknown<'a>(
        place: Place,
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        Self { place, message: format!("there is no {what} `{name}`"), hint: suggest(name, known) }
    }

    /// Gives it a hint, unless it has one.
    #[doc(hidden)]
    #[must_use]
    pub fn or_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint.get_or_insert(hint.into());
        self
    }

    /// Moves a mistake in a team's only member to where that member was described.
    #[doc(hidden)]
    #[must_use]
    pub fn moved_to(self, member: &Place) -> Self {
        let rest = self.place.0.into_iter().skip(2);
        Self { place: Place(member.0.iter().cloned().chain(rest).collect()), ..self }
    }

    #[doc(hidden)]
    pub fn place(&self) -> &Place {
        &self.place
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

impl fmt::Display for Mistake {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(formatter, "; {hint}"))
    }
}

/// A path into a team file, such as `agents[1].tools[0]`, by which a loader finds the line.
#[derive(Clone, Debug, Default)]
pub struct Place(Vec<Step>);

/// One step of a [`Place`].
#[derive(Clone, Debug)]
pub enum Step {
    /// Into a table.
    Key(String),
    /// Into a list.
    Index(usize),
}

impl Place {
    /// A key at the top of the file.
    pub fn top(key: &str) -> Self {
        Self::default().key(key)
    }

    /// A key of the table at this place.
    #[must_use]
    pub fn key(&self, key: &str) -> Self {
        Self([&self.0[..], &[Step::Key(key.into())]].concat())
    }

    /// An item of the list at this place.
    #[must_use]
    pub fn index(&self, index: usize) -> Self {
        Self([&self.0[..], &[Step::Index(index)]].concat())
    }

    /// The steps from the top.
    pub fn steps(&self) -> &[Step] {
        &self.0
    }
}
