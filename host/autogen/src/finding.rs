//! What there is to tell of a place in the JSON.

use std::{
    cell::RefCell,
    collections::{HashMap, hash_map::Entry},
    fmt,
};

use folkmoot_core::text::counted;

/// Something that is wrong, lost or different. It never quotes a value that may be a key.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub struct Finding {
    /// Such as `config.participants[0]`. It is empty for the file as a whole.
    pub place: String,
    /// What was found.
    pub message: String,
    /// What to do about it.
    pub hint: Option<String>,
}

impl Finding {
    pub(crate) fn new(place: &str, message: impl Into<String>) -> Self {
        Self { place: place.into(), message: message.into(), hint: None }
    }

    pub(crate) fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

/// The place and the message, without the hint.
impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place.as_str() {
            "" => formatter.write_str(&self.message),
            place => write!(formatter, "{place}: {}", self.message),
        }
    }
}

/// All that does not stop a translation.
#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) warnings: List,
    pub(crate) remarks: List,
}

#[derive(Default)]
pub(crate) struct List(RefCell<Vec<Finding>>);

impl List {
    pub(crate) fn push(&self, finding: Finding) {
        self.0.borrow_mut().push(finding);
    }

    /// Says each thing once. An export repeats a shared model or tool for every agent that has it.
    pub(crate) fn take(&self) -> Vec<Finding> {
        let (mut kept, mut indices) = (Vec::<(Finding, u32)>::new(), HashMap::<_, usize>::new());
        for finding in self.0.take() {
            match indices.entry((finding.message.clone(), finding.hint.clone())) {
                Entry::Occupied(index) => kept[*index.get()].1 += 1,
                Entry::Vacant(index) => {
                    index.insert(kept.len());
                    kept.push((finding, 0));
                }
            }
        }
        let with_count = |(mut finding, repeats): (Finding, u32)| {
            if repeats > 0 {
                finding.place += &format!(" and {}", counted(repeats, "other place"));
            }
            finding
        };
        kept.into_iter().map(with_count).collect()
    }
}
