//! The `[memory]` table.

use folkmoot_core::types::ConfigPath;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{document::Document, model, values::Maybe as _, variables::Variables};
use crate::{Embeddings, FileError, Host, Memory, Provider};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a [memory] table")]
#[schemars(rename = "Memory")]
pub(super) struct Table {
    /// Whether each user has their own facts.
    scope: Scope,
    /// Teams whose memories have one name share them.
    name: Option<String>,
    /// An endpoint like OpenAI's, to search by meaning.
    embeddings: Option<Endpoint>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Scope {
    #[default]
    User,
    Team,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a [memory.embeddings] table")]
#[schemars(rename = "Embeddings")]
struct Endpoint {
    model: String,
    base_url: Option<String>,
    api_key: Option<String>,
}

impl Table {
    pub(super) fn memory(
        &self,
        host: &Host,
        document: &Document,
        variables: &mut Variables,
    ) -> Result<Memory, FileError> {
        let memory = host.memory().maybe(self.name.as_ref(), Memory::named);
        let memory = match self.scope {
            Scope::User => memory,
            Scope::Team => memory.for_team(),
        };
        let Some(Endpoint { model, base_url, api_key }) = &self.embeddings else {
            return Ok(memory);
        };
        let place = ConfigPath::top("memory").key("embeddings");
        let key =
            model::key(Provider::OpenAi, api_key.as_deref(), base_url.is_some(), &place, variables);
        let (key, base_url) = (
            key.map_err(|fault| fault.in_file(document))?,
            base_url.as_deref().or(Provider::OpenAi.base_url()),
        );
        let embeddings = Embeddings::new(model, base_url.unwrap_or_default(), key.as_deref());
        Ok(memory.with_embeddings(
            embeddings.map_err(|error| document.problem(&model::mistake(&place, &error)))?,
        ))
    }
}
