//! The environment variables that configure a cloud or a model hub.

use std::{collections::BTreeMap, env};

/// The process's environment, with overrides such as those of a `.env` file.
#[derive(Clone, Default)]
pub(crate) struct Variables {
    overrides: BTreeMap<String, String>,
}

impl Variables {
    pub(crate) fn set(&mut self, name: String, value: String) {
        self.overrides.insert(name, value);
    }

    /// Returns a variable's trimmed value. A blank value counts as unset.
    pub(crate) fn get(&self, name: &str) -> Option<String> {
        let value = self.overrides.get(name).cloned().or_else(|| env::var(name).ok())?;
        match value.trim() {
            "" => None,
            value => Some(value.into()),
        }
    }

    /// Returns the value of the first of these variables that is set.
    pub(crate) fn first(&self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| self.get(name))
    }
}
