//! What there is to tell of a place in the JSON.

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
    /// Such as `config.participants[0]`. It is empty for the file as a whole.
    pub place: String,
    /// What was found.
    pub message: String,
    /// What to do about it.
    pub hint: Option<String>,
    /// At how many other places it was found.
    repeats: u32,
}

impl Diagnostic {
    pub(crate) fn new(place: &str, message: impl Into<String>) -> Self {
        Self { place: place.into(), message: message.into(), hint: None, repeats: 0 }
    }

    pub(crate) fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

/// The place and the message, without the hint.
impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { place, message, .. } = self;
        match self.repeats {
            _ if place.is_empty() => formatter.write_str(message),
            0 => write!(formatter, "{place}: {message}"),
            count => write!(formatter, "{place} and {}: {message}", counted(count, "other place")),
        }
    }
}

/// All that does not stop a translation.
#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) warnings: List,
    pub(crate) remarks: List,
    pub(crate) notes: List,
}

#[derive(Default)]
pub(crate) struct List(RefCell<Vec<Diagnostic>>);

impl List {
    pub(crate) fn push(&self, finding: Diagnostic) {
        self.0.borrow_mut().push(finding);
    }

    /// Says each thing once. An export repeats a shared model or tool for every agent that has it.
    pub(crate) fn take(&self) -> Vec<Diagnostic> {
        let (mut kept, mut indices) = (Vec::<Diagnostic>::new(), HashMap::<_, usize>::new());
        for finding in self.0.take() {
            match indices.entry((finding.message.clone(), finding.hint.clone())) {
                Entry::Occupied(index) => kept[*index.get()].repeats += 1,
                Entry::Vacant(index) => {
                    index.insert(kept.len());
                    kept.push(finding);
                }
            }
        }
        kept
    }
}
