//! The tool `search_documents`, which finds passages in folders of text, Markdown, HTML, PDF, Word and
//! PowerPoint.
//!
//! ```no_run
//! use folkmoot_host::{Host, Member};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), folkmoot_host::Error> {
//! let documents = Host::new()?.documents(["handbook"])?;
//! for warning in documents.update().await? {
//!     eprintln!("{warning}");
//! }
//! let clerk = Member::new("Clerk").with_tool(documents.search_documents());
//! # Ok(())
//! # }
//! ```

mod services;

use std::{
    fmt,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use folkmoot_core::{
    role::{Tool, ToolContext},
    types::{Level, ToolOutput, ToolSpec},
};
use folkmoot_documents::{Collection, Folder, Hit};
use folkmoot_models::Embeddings;
use serde_json::Value;
use tokio::sync::Mutex;

use crate::{error::Error, host::Host, search_request::SearchRequest};
use services::HostServices;

pub(crate) const SEARCH_DOCUMENTS: &str = "search_documents";
const DEFAULT_UPDATE_INTERVAL: Duration = Duration::from_secs(60);

/// Some folders of documents, and their index in the host's cache. [`Host::documents`] makes one.
#[derive(Clone)]
#[must_use]
pub struct Documents {
    collection: Collection,
    update_interval: Duration,
    /// It is locked during an update, so that there is only one at a time.
    last_update: Arc<Mutex<Option<Update>>>,
}

struct Update {
    finished: Instant,
    warnings: Vec<String>,
}

impl Host {
    /// Describes the documents in these folders. Nothing is read yet.
    ///
    /// # Errors
    ///
    /// If one of the folders does not exist, or the host has no cache.
    pub fn documents(
        &self,
        folders: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<Documents, Error> {
        let folders = folders.into_iter().map(|path| Folder::new(path.as_ref(), path.as_ref()));
        Documents::new(self, folders.collect::<Result<_, _>>().map_err(convert)?)
    }
}

impl Documents {
    pub(crate) fn new(host: &Host, folders: Vec<Folder>) -> Result<Self, Error> {
        let cache = host.cache()?.join("documents");
        let collection = Collection::new(folders, &cache, Arc::new(HostServices(host.clone())));
        Ok(Self {
            collection,
            update_interval: DEFAULT_UPDATE_INTERVAL,
            last_update: Arc::default(),
        })
    }

    /// Searches by meaning as well as by words. Every passage is sent to this model once.
    pub fn with_embeddings(self, embeddings: Embeddings) -> Self {
        Self {
            collection: self.collection.with_embeddings(embeddings),
            last_update: Arc::default(),
            ..self
        }
    }

    /// Has a search look for changed files first if the last update is older than this. The default
    /// is a minute.
    pub fn update_every(self, interval: Duration) -> Self {
        Self { update_interval: interval, ..self }
    }

    /// Reads the new and changed documents, and forgets those that are gone. Returns a warning for
    /// each thing that cannot be searched, such as a damaged document.
    ///
    /// The tool also does this before its first search, and then [at intervals](Self::update_every).
    ///
    /// # Errors
    ///
    /// If a folder is gone, or the cache or the sandbox cannot be used.
    pub async fn update(&self) -> Result<Vec<String>, Error> {
        let mut last = self.last_update.lock().await;
        Ok(last.insert(self.run_update().await?).warnings.clone())
    }

    /// Returns the tool `search_documents`.
    pub fn search_documents(&self) -> impl Tool + use<> {
        let parameters = SearchRequest::parameters("passage", 20);
        let description = "Searches the team's documents, and gives the passages that fit best. \
                           Each comes with its file and its page or heading, which you can cite.";
        let spec = ToolSpec::new(SEARCH_DOCUMENTS, description, parameters);
        SearchDocuments { documents: self.clone(), spec }
    }

    async fn run_update(&self) -> Result<Update, Error> {
        let warnings = self.collection.update().await.map_err(convert)?;
        let warnings = warnings.iter().map(ToString::to_string).collect();
        Ok(Update { finished: Instant::now(), warnings })
    }

    /// Returns only the warnings that the last update did not have.
    async fn update_if_stale(&self) -> Result<Vec<String>, Error> {
        let mut last = self.last_update.lock().await;
        if last.as_ref().is_some_and(|last| last.finished.elapsed() < self.update_interval) {
            return Ok(Vec::new());
        }
        let update = self.run_update().await?;
        let mut warnings = update.warnings.clone();
        if let Some(previous) = last.replace(update) {
            warnings.retain(|warning| !previous.warnings.contains(warning));
        }
        Ok(warnings)
    }

    async fn search(
        &self,
        query: &str,
        limit: usize,
        context: &ToolContext,
    ) -> Result<Vec<Hit>, Error> {
        for warning in self.update_if_stale().await? {
            context.log(Level::Warn, &warning).await;
        }
        let found = self.collection.search(query, limit).await.map_err(convert)?;
        if let Some(warning) = found.warning.map(|warning| warning.to_string()) {
            context.log(Level::Warn, &warning).await;
        }
        Ok(found.hits)
    }
}

impl fmt::Debug for Documents {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Documents").finish_non_exhaustive()
    }
}

fn convert(error: folkmoot_documents::Error) -> Error {
    match error {
        folkmoot_documents::Error::NoFolder(_) => Error::Usage(error.to_string()),
        _ => Error::Environment(error.to_string()),
    }
}

struct SearchDocuments {
    documents: Documents,
    spec: ToolSpec,
}

#[async_trait]
impl Tool for SearchDocuments {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn is_repeatable(&self) -> bool {
        true
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        let SearchRequest { query, limit } = match SearchRequest::parse(&arguments) {
            Ok(request) => request,
            Err(reason) => return ToolOutput::error(reason),
        };
        match self.documents.search(query, limit as usize, context).await {
            Ok(hits) if hits.is_empty() => {
                ToolOutput::ok("No passage fits. Other words may find one.")
            }
            Ok(hits) => ToolOutput::ok(Vec::from_iter(hits.iter().map(cited)).join("\n\n")),
            Err(error) => ToolOutput::error(error.to_string()),
        }
    }
}

fn cited(hit: &Hit) -> String {
    let mut source = vec![&*hit.document, &hit.page, &hit.heading];
    source.retain(|part| !part.is_empty());
    format!("[{}]\n{}", source.join(", "), hit.text)
}
