//! The `[memory]` table.

use folkmoot_core::types::ConfigPath;
use folkmoot_models::{Embeddings, Provider};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    document::Document,
    model::{self, LoadError},
    values::Maybe as _,
    variables::Variables,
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
    /// An OpenAI-compatible embeddings endpoint, for searching by meaning.
    embeddings: Option<EmbeddingsTable>,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Scope {
    #[default]
    User,
    Team,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table with an embedding `model`")]
#[schemars(rename = "Embeddings")]
pub(super) struct EmbeddingsTable {
    model: String,
    base_url: Option<String>,
    api_key: Option<String>,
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
            let embeddings =
                table.build(&path, variables).map_err(|error| error.locate(document))?;
            memory = memory.with_embeddings(embeddings);
        }
        Ok(memory)
    }
}

impl EmbeddingsTable {
    /// `path` is the table's place in the file.
    pub(super) fn build(
        &self,
        path: &ConfigPath,
        variables: &mut Variables,
    ) -> Result<Embeddings, LoadError> {
        let provider = Provider::OpenAi;
        let base_url = self.base_url.as_deref();
        let key = model::api_key(provider, self.api_key.as_deref(), base_url, path, variables)?;
        let base_url = base_url.or(provider.base_url()).unwrap_or_default();
        Embeddings::new(&self.model, base_url, key.as_deref())
            .map_err(|error| model::setting_error(path, &error).into())
    }
}
