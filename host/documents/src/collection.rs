//! Some folders and their index.

use std::{path::Path, sync::Arc};

use folkmoot_core::types::ModelError;
use folkmoot_models::Embeddings;
use futures_util::future::try_join;

use crate::{
    error::{Error, Warning},
    folder::Folder,
    index::{Hit, Index, PassageId},
    ranking,
    services::Services,
    update,
};

/// How many passages each ranking offers when two are merged.
const CANDIDATES: usize = 50;

/// Some folders of documents, and their index.
#[derive(Clone)]
pub struct Collection {
    folders: Vec<Folder>,
    index: Index,
    /// The search by meaning reads this, while the search by words reads the other.
    vector_index: Index,
    embeddings: Option<Arc<Embeddings>>,
    services: Arc<dyn Services>,
}

/// The result of a search.
#[derive(Debug)]
pub struct Found {
    /// The passages, best first.
    pub hits: Vec<Hit>,
    /// Why they were ranked by words alone, although there is an embedding model.
    pub warning: Option<Warning>,
}

impl Collection {
    /// Describes a collection whose index is a file in the folder `cache`. Nothing is read yet.
    pub fn new(folders: Vec<Folder>, cache: &Path, services: Arc<dyn Services>) -> Self {
        let index = Index::new(cache, &folders);
        Self {
            vector_index: index.with_own_connection(),
            index,
            folders,
            embeddings: None,
            services,
        }
    }

    /// Ranks passages by meaning as well as by words.
    #[must_use]
    pub fn with_embeddings(self, embeddings: Embeddings) -> Self {
        Self { embeddings: Some(Arc::new(embeddings)), ..self }
    }

    /// Brings the index up to date, and returns all that is left out of it.
    ///
    /// # Errors
    ///
    /// If a folder is gone, or the index or the sandbox cannot be used.
    pub async fn update(&self) -> Result<Vec<Warning>, Error> {
        let mut warnings = update::passages(&self.index, &self.folders, &self.services).await?;
        if let Some(embeddings) = &self.embeddings {
            warnings.extend(update::vectors(&self.index, embeddings, &*self.services).await?);
        }
        Ok(warnings)
    }

    /// Searches the documents as they were at the last update.
    ///
    /// # Errors
    ///
    /// If the index cannot be used.
    pub async fn search(&self, query: &str, limit: usize) -> Result<Found, Error> {
        let candidates = limit.max(CANDIDATES);
        let by_words = self.index.by_words(query, candidates);
        let (mut ranking, nearest) = try_join(by_words, self.nearest(query, candidates)).await?;
        let mut warning = None;
        match nearest {
            Ok(nearest) => ranking = ranking::fuse([nearest, ranking], |id| *id),
            Err(error) => warning = Some(Warning::Embeddings(error)),
        }
        ranking.truncate(limit);
        Ok(Found { hits: self.index.passages(ranking).await?, warning })
    }

    /// Ranks passages by meaning. With no embedding model, it finds none.
    async fn nearest(
        &self,
        query: &str,
        limit: usize,
    ) -> Result<Result<Vec<PassageId>, ModelError>, Error> {
        let Some(embeddings) = &self.embeddings else { return Ok(Ok(Vec::new())) };
        let vector = match embeddings.embed(&[query]).await {
            Ok(vectors) => vectors.concat(),
            Err(error) => return Ok(Err(error)),
        };
        Ok(Ok(self.vector_index.by_meaning(embeddings.model(), &vector, limit).await?))
    }
}
