//! A table of JSON values that a turn may change.

use std::collections::BTreeMap;

use rpds::RedBlackTreeMapSync;
use serde_json::Value;

use super::{is_too_deep, secrets::Secrets};

/// The most that one table may hold, as JSON.
const LIMIT: usize = 1 << 20;

/// New values by key. Null removes a key.
pub type Changes = BTreeMap<String, Value>;

/// Why a value cannot be kept in a run's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StateError {
    /// It could not be read back from the store.
    #[error("its state is nested more than 64 deep")]
    TooDeep,
    /// The state would be too large with it.
    #[error("its state would pass the limit of 1 MiB")]
    TooLarge,
}

/// A table, and what has been done to it since it was forked.
///
/// Forks share their entries, so a change costs the same however much the table holds.
#[derive(Clone, Debug, Default)]
pub(crate) struct State {
    table: Table,
    /// The table as it was when it was forked.
    base: Table,
    /// The sum of the entries' sizes.
    size: usize,
    /// Only the removal of a key of `base` is listed, so removals cannot grow without bound.
    pub(crate) changes: Changes,
}

type Table = RedBlackTreeMapSync<String, SizedValue>;

#[derive(Debug)]
struct SizedValue {
    value: Value,
    /// In bytes, with its key.
    size: usize,
}

impl State {
    /// The same values, with no changes yet.
    pub(crate) fn fork(&self) -> Self {
        let table = self.table.clone();
        Self { base: table.clone(), table, size: self.size, changes: Changes::new() }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.table.iter().map(|(key, entry)| (key, &entry.value))
    }

    /// A copy of all its values.
    pub(crate) fn values(&self) -> Changes {
        self.iter().map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Value> {
        self.table.get(key).map(|entry| &entry.value)
    }

    /// Sets a value that comes from a model or a plugin. Null removes the key.
    pub(crate) fn set(
        &mut self,
        key: &str,
        value: Value,
        secrets: &Secrets,
    ) -> Result<(), StateError> {
        if is_too_deep(&value) {
            return Err(StateError::TooDeep);
        }
        self.try_apply(Changes::from([(secrets.redact(key), secrets.redact_json(value))]))
    }

    /// Makes all of these changes, or none if they would take the table past its limit.
    pub(crate) fn try_apply(&mut self, changes: Changes) -> Result<(), StateError> {
        let added: usize = changes.iter().map(|(key, value)| size_of_entry(key, value)).sum();
        let freed: usize = changes.keys().map(|key| self.size_of(key)).sum();
        if added > freed && self.size + added - freed > LIMIT {
            return Err(StateError::TooLarge);
        }
        self.apply(changes);
        Ok(())
    }

    /// Makes changes that have been checked already.
    pub(crate) fn apply(&mut self, changes: impl IntoIterator<Item = (String, Value)>) {
        for (key, value) in changes {
            let size = size_of_entry(&key, &value);
            self.size = self.size - self.size_of(&key) + size;
            if value.is_null() {
                self.table.remove_mut(&key);
            } else {
                self.table.insert_mut(key.clone(), SizedValue { value: value.clone(), size });
            }
            if value.is_null() && !self.base.contains_key(&key) {
                self.changes.remove(&key);
            } else {
                self.changes.insert(key, value);
            }
        }
    }

    fn size_of(&self, key: &str) -> usize {
        self.table.get(key).map_or(0, |entry| entry.size)
    }
}

fn size_of_entry(key: &str, value: &Value) -> usize {
    if value.is_null() { 0 } else { key.len() + value.to_string().len() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn removing_a_key_is_a_change_only_if_the_key_was_there_before() -> Result<(), StateError> {
        let secrets = Secrets::default();
        let mut before = State::default();
        before.set("old", json!(1), &secrets)?;
        let mut state = before.fork();
        state.set("new", json!(2), &secrets)?;
        for key in ["old", "new", "never"] {
            state.set(key, Value::Null, &secrets)?;
        }
        assert_eq!(json!(state.changes), json!({ "old": null }));
        assert_eq!(state.size, 0);
        assert_eq!(before.get("old"), Some(&json!(1)));
        Ok(())
    }

    #[test]
    fn changes_may_use_the_room_that_they_free() -> Result<(), StateError> {
        let large = json!("x".repeat(LIMIT * 2 / 3));
        let mut state = State::default();
        state.try_apply([("a".into(), large.clone())].into())?;
        assert!(state.try_apply([("b".into(), large.clone())].into()).is_err());
        state.try_apply([("a".into(), Value::Null), ("b".into(), large)].into())?;
        assert_eq!(Vec::from_iter(state.values().into_keys()), ["b"]);
        Ok(())
    }
}
