//! A table of JSON values that a turn may change.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::Value;

use crate::{
    TurnError,
    journal::{Changes, is_too_deep},
    secrets::Secrets,
};

/// The most that one table may hold, as JSON.
const LIMIT: usize = 1 << 20;

/// A table, and what has been done to it since it was forked. It is copied on its first change.
#[derive(Clone, Debug, Default)]
pub(crate) struct State {
    values: Arc<BTreeMap<String, Value>>,
    pub(crate) changes: Changes,
}

impl State {
    /// The same values, with no changes yet.
    pub(crate) fn fork(&self) -> Self {
        Self { values: Arc::clone(&self.values), changes: Changes::new() }
    }

    pub(crate) fn values(&self) -> &BTreeMap<String, Value> {
        &self.values
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Value> {
        self.values.get(key)
    }

    /// Sets a value that comes from a model or a plugin. Null removes the key.
    pub(crate) fn set(
        &mut self,
        key: &str,
        value: Value,
        secrets: &Secrets,
    ) -> Result<(), TurnError> {
        if is_too_deep(&value) {
            return Err(TurnError::failed("its state is nested more than 64 deep"));
        }
        let (key, value) = (secrets.scrub(key), secrets.scrub_json(value));
        let others = self.values.iter().filter(|(other, _)| **other != key);
        let size = |(key, value): (&String, &Value)| key.len() + value.to_string().len();
        if !value.is_null() && others.chain([(&key, &value)]).map(size).sum::<usize>() > LIMIT {
            return Err(TurnError::failed("its state would pass the limit of 1 MiB"));
        }
        self.apply([(key, value)]);
        Ok(())
    }

    /// Makes changes that have been checked already.
    pub(crate) fn apply(&mut self, changes: impl IntoIterator<Item = (String, Value)>) {
        for (key, value) in changes {
            let values = Arc::make_mut(&mut self.values);
            match &value {
                Value::Null => values.remove(&key),
                value => values.insert(key.clone(), value.clone()),
            };
            self.changes.insert(key, value);
        }
    }
}
