//! The `[memory]` table.

use folkmoot_core::types::ConfigPath;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    document::Document, embeddings::EmbeddingsTable, values::Maybe as _, variables::Variables,
};
use crate::{error::FileError, host::Host, memory::Memory};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a [memory] table")]
#[schemars(rename = "Memory")]
pub(super) struct MemoryTable {
    /// Whether each user has their own facts, or the whole team shares them.
    scope: Scope,
    /// Teams share their facts if their memories have the same name.
    name: Option<String>,
    /// An embedding model, for searching by meaning.
    embeddings: Option<EmbeddingsTable>,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Scope {
    #[default]
    User,
    Team,
}

impl MemoryTable {
    pub(super) fn build(
        &self,
        host: &Host,
        document: &Document,
        variables: &mut Variables,
    ) -> Result<Memory, FileError> {
        let mut memory = host.memory().maybe(self.name.as_ref(), Memory::named);
        if self.scope == Scope::Team {
            memory = memory.for_team();
        }
        if let Some(table) = &self.embeddings {
            let path = ConfigPath::top("memory").key("embeddings");
            let embeddings = table
                .build(&path, host, document, variables)
                .map_err(|error| error.locate(document))?;
            memory = memory.with_embeddings(embeddings);
        }
        Ok(memory)
    }
}
