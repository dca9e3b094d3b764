//! The `[skills]` table.

use std::path::PathBuf;

use folkmoot_core::types::{ConfigPath, TeamError};
use schemars::JsonSchema;
use serde::Deserialize;

use super::document::Document;
use crate::{error::FileError, host::Host, skills::Skills};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a [skills] table")]
#[schemars(rename = "Skills")]
pub(super) struct SkillsTable {
    /// The folder that holds a folder for each skill.
    path: PathBuf,
}

impl SkillsTable {
    pub(super) fn build(&self, host: &Host, document: &Document) -> Result<Skills, FileError> {
        host.skills(document.resolve(&self.path)).map_err(|error| {
            document
                .locate(&TeamError::new(ConfigPath::top("skills").key("path"), error.to_string()))
        })
    }
}
