//! The tables `[memory.embeddings]` and `[documents.embeddings]`.

use std::path::PathBuf;

use folkmoot_core::types::{ConfigPath, TeamError};
use folkmoot_models::{Embeddings, LocalModel, Provider};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    document::Document,
    model::{self, LoadError},
    values::Maybe as _,
    variables::Variables,
};
use crate::host::Host;

/// A model for searching by meaning. Give one of `model`, `hub` and `folder`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table with a `model`, a `hub` or a `folder`")]
#[schemars(rename = "Embeddings")]
pub(super) struct EmbeddingsTable {
    /// The name of a model at an OpenAI-compatible endpoint.
    model: Option<String>,
    /// With `model`, the server's URL, if it is not OpenAI's.
    base_url: Option<String>,
    /// With `model`, the API key.
    api_key: Option<String>,
    /// A model to download from the Hugging Face hub and run here, such as `Xenova/all-MiniLM-L6-v2`.
    hub: Option<String>,
    /// The folder of a model to run here.
    folder: Option<PathBuf>,
    /// With `hub` or `folder`, the model's ONNX file. The default is `onnx/model.onnx`.
    file: Option<String>,
}

impl EmbeddingsTable {
    /// `path` is the table's place in the file.
    pub(super) fn build(
        &self,
        path: &ConfigPath,
        host: &Host,
        document: &Document,
        variables: &mut Variables,
    ) -> Result<Embeddings, LoadError> {
        self.refuse_unused_keys(path)?;
        let embeddings = match (&self.model, &self.hub, &self.folder) {
            (Some(name), None, None) => {
                let provider = Provider::OpenAi;
                let base_url = self.base_url.as_deref();
                let given_key = self.api_key.as_deref();
                let key = model::api_key(provider, given_key, base_url, path, variables)?;
                let base_url = base_url.or(provider.base_url()).unwrap_or_default();
                Embeddings::new(name, base_url, key.as_deref())
            }
            (None, Some(name), None) => {
                let mut model = host
                    .hub_model(name)
                    .map_err(|error| TeamError::new(path.key("hub"), error.to_string()))?;
                for name in LocalModel::VARIABLES {
                    model = model.variable(name, variables.get(name)?.unwrap_or_default());
                }
                Embeddings::local(model.maybe(self.file.as_ref(), LocalModel::file))
            }
            (None, None, Some(folder)) => {
                let model = LocalModel::in_folder(document.resolve(folder));
                Embeddings::local(model.maybe(self.file.as_ref(), LocalModel::file))
            }
            _ => {
                let message = "give exactly one of `model`, `hub` and `folder`";
                return Err(TeamError::new(path.clone(), message).into());
            }
        };
        embeddings.map_err(|error| model::setting_error(path, &error).into())
    }

    fn refuse_unused_keys(&self, path: &ConfigPath) -> Result<(), TeamError> {
        let is_local = self.hub.is_some() || self.folder.is_some();
        for (key, is_unused, needed) in [
            ("base_url", self.base_url.is_some() && self.model.is_none(), "`model`"),
            ("api_key", self.api_key.is_some() && self.model.is_none(), "`model`"),
            ("file", self.file.is_some() && !is_local, "`hub` or `folder`"),
        ] {
            if is_unused {
                return Err(TeamError::new(path.key(key), format!("`{key}` goes with {needed}")));
            }
        }
        Ok(())
    }
}
