//! Errors and warnings, each about one place in the JSON.

use std::{
    cell::RefCell,
    collections::{HashMap, hash_map::Entry},
    fmt,
};

use folkmoot_core::types::text::counted;

/// Something that is wrong, lost or different. It never quotes a value that may be a key.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The path in the JSON, such as `config.participants[0]`. It is empty for the file as a whole.
    pub place: String,
    /// What was found.
    pub message: String,
    /// What to do about it.
    pub hint: Option<String>,
    /// The table that the hint asks for a grant in, such as `plugins.weather`, if it does.
    pub grant_table: Option<String>,
    /// At how many other places it was found.
    repeats: u32,
}

impl Diagnostic {
    pub(crate) fn new(place: &str, message: impl Into<String>) -> Self {
        Self {
            place: place.into(),
            message: message.into(),
            hint: None,
            grant_table: None,
            repeats: 0,
        }
    }

    pub(crate) fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

/// Shows the place and the message, without the hint.
impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { place, message, .. } = self;
        if place.is_empty() {
            return formatter.write_str(message);
        }
        match self.repeats {
            0 => write!(formatter, "{place}: {message}"),
            count => write!(formatter, "{place} and {}: {message}", counted(count, "other place")),
        }
    }
}

/// The diagnostics that do not stop a translation. `Translation` describes the three kinds.
#[derive(Default)]
pub(crate) struct Diagnostics {
    pub(crate) warnings: DiagnosticList,
    pub(crate) remarks: DiagnosticList,
    pub(crate) notes: DiagnosticList,
}

#[derive(Default)]
pub(crate) struct DiagnosticList(RefCell<Vec<Diagnostic>>);

impl DiagnosticList {
    pub(crate) fn push(&self, diagnostic: Diagnostic) {
        self.0.borrow_mut().push(diagnostic);
    }

    /// Returns each distinct diagnostic once, because an export repeats a shared model or tool for
    /// every agent that has it.
    pub(crate) fn take_distinct(&self) -> Vec<Diagnostic> {
        let mut distinct = Vec::<Diagnostic>::new();
        let mut indices = HashMap::<_, usize>::new();
        for diagnostic in self.0.take() {
            match indices.entry((diagnostic.message.clone(), diagnostic.hint.clone())) {
                Entry::Occupied(index) => distinct[*index.get()].repeats += 1,
                Entry::Vacant(index) => {
                    index.insert(distinct.len());
                    distinct.push(diagnostic);
                }
            }
        }
        distinct
    }
}
