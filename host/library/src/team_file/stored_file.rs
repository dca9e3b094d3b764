//! The copy of a team file that each run stores.

use std::collections::BTreeMap;

use super::{document::Document, former_hash, secrets};
use crate::error::FileError;

pub(super) struct StoredFile {
    /// The file with its variables unexpanded and its secrets redacted. Its comments are dropped,
    /// because people leave old keys in them.
    pub(super) text: String,
    pub(super) hash: String,
    /// See [`former_hash`].
    pub(super) former_hash: Option<String>,
}

impl StoredFile {
    /// `autogen_secrets` has the variables of the AutoGen file that `document` comes from, if any.
    pub(super) fn new(
        document: &Document,
        autogen_secrets: Option<&BTreeMap<String, String>>,
    ) -> Result<Self, FileError> {
        let to_text = |table: &toml::Table| {
            toml::to_string(table).map_err(|error| FileError::new(document.path(), error))
        };
        let mut table: toml::Table = document.parse()?;
        // Who may use a team changes nothing in a run, and is not for all who can read that run.
        table.retain(|key, _| key != "users");
        let former_hash = former_hash::of(table.clone(), autogen_secrets);
        secrets::redact(&mut table);
        // The hash is taken before all arguments are redacted, so that a change in one is noticed.
        let hash = blake3::hash(to_text(&table)?.as_bytes()).to_string();
        secrets::redact_arguments(&mut table);
        Ok(Self { text: to_text(&table)?, hash, former_hash })
    }
}
