//! The tables `[documents]` and `[web]`, which say what a team may read.

use std::path::PathBuf;

use folkmoot_core::types::{ConfigPath, TeamError};
use folkmoot_documents::Folder;
use folkmoot_wasm::network::HostPattern;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{document::Document, embeddings::EmbeddingsTable, variables::Variables};
use crate::{documents::Documents, error::Error, host::Host};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a [documents] table")]
#[schemars(rename = "Documents")]
pub(super) struct DocumentsTable {
    /// The folders to search, with all the folders inside them.
    paths: Vec<PathBuf>,
    /// An embedding model, for searching by meaning.
    embeddings: Option<EmbeddingsTable>,
}

impl DocumentsTable {
    pub(super) fn build(
        &self,
        host: &Host,
        document: &Document,
        variables: &mut Variables,
    ) -> Result<Documents, Error> {
        let key = |key| ConfigPath::top("documents").key(key);
        if self.paths.is_empty() {
            let error = TeamError::new(key("paths"), "`paths` must name at least one folder");
            return Err(document.locate(&error).into());
        }
        let mut folders = Vec::new();
        for (index, written) in self.paths.iter().enumerate() {
            folders.push(Folder::new(written, &document.resolve(written)).map_err(|error| {
                document.locate(&TeamError::new(key("paths").index(index), error.to_string()))
            })?);
        }
        let mut documents = Documents::new(host, folders)?;
        if let Some(table) = &self.embeddings {
            let embeddings = table.build(&key("embeddings"), host, document, variables);
            documents =
                documents.with_embeddings(embeddings.map_err(|error| error.locate(document))?);
        }
        Ok(documents)
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a [web] table")]
#[schemars(rename = "Web")]
pub(super) struct WebTable {
    /// The hosts whose pages `fetch_page` may read.
    http: Vec<String>,
}

impl WebTable {
    pub(super) fn hosts(&self) -> Result<Vec<HostPattern>, TeamError> {
        let parse = |(index, host): (usize, &String)| {
            host.parse::<HostPattern>().map_err(|error| {
                TeamError::new(ConfigPath::top("web").key("http").index(index), error.to_string())
            })
        };
        self.http.iter().enumerate().map(parse).collect()
    }
}
