//! OpenAI's embeddings API, which many other servers also implement.

use std::{
    fmt,
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use folkmoot_core::types::{ModelError, ModelErrorKind};
use serde::Deserialize;
use serde_json::json;

use crate::{
    base_url::route,
    error::SettingError,
    provider::Provider,
    transport::{ConnectionSettings, Endpoint},
};

/// A model that turns texts into vectors, which lets memory be searched by meaning.
///
/// ```
/// # use folkmoot_models::Embeddings;
/// let embeddings = Embeddings::new("nomic-embed-text", "http://localhost:11434/v1", None)?;
/// assert_eq!(embeddings.model(), "nomic-embed-text");
/// # Ok::<(), folkmoot_models::SettingError>(())
/// ```
pub struct Embeddings {
    model: String,
    endpoint: Endpoint,
    /// How many texts go in one request. It is lowered once the server has refused more.
    batch_size: AtomicUsize,
}

#[derive(Deserialize)]
struct Response {
    data: Vec<Embedding>,
}

#[derive(Deserialize)]
struct Embedding {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl Embeddings {
    /// Describes a model at a server such as `https://api.openai.com/v1`. Nothing is sent yet.
    ///
    /// # Errors
    ///
    /// If `base_url` or `api_key` is invalid.
    pub fn new(
        model: impl Into<String>,
        base_url: &str,
        api_key: Option<&str>,
    ) -> Result<Self, SettingError> {
        let mut connection = ConnectionSettings::new(Provider::OpenAi);
        connection.key = api_key.map(Into::into);
        connection.timeout = Duration::from_secs(60);
        let endpoint = Endpoint::new(route(base_url, "/v1", "/embeddings")?, connection)?;
        Ok(Self { model: model.into(), endpoint, batch_size: AtomicUsize::new(usize::MAX) })
    }

    /// Returns the model's name.
    pub fn model(&self) -> &str {
        &self.model
    }

    /// Returns a vector for each text, normalised to length 1.
    ///
    /// # Errors
    ///
    /// If a request fails, or the server's reply is invalid. A failed request is not retried.
    pub async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        let mut batch_size = self.batch_size.load(Ordering::Relaxed);
        let mut vectors = Vec::with_capacity(texts.len());
        while let Some(batch) = texts[vectors.len()..].chunks(batch_size).next() {
            match self.embed_batch(batch).await {
                Ok(more) => vectors.extend(more),
                // Servers accept from one text to thousands, and each words its rejection
                // differently.
                Err(error) if batch.len() > 1 && may_be_too_large(&error) => {
                    batch_size = batch.len().div_ceil(2);
                }
                Err(error) => return Err(error),
            }
        }
        // The smaller size is remembered only now, since success proves that the size was the
        // cause.
        self.batch_size.fetch_min(batch_size, Ordering::Relaxed);
        Ok(vectors)
    }

    async fn embed_batch(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        let body = json!({ "model": self.model, "input": texts }).to_string();
        let Response { mut data } = self.endpoint.fetch(body.into()).await?;
        data.sort_by_key(|item| item.index);
        let vectors: Option<Vec<_>> =
            data.into_iter().map(|item| normalised(item.embedding)).collect();
        match vectors {
            Some(vectors) if vectors.len() == texts.len() => Ok(vectors),
            _ => Err(ModelError::new(
                ModelErrorKind::Broken,
                "it does not hold one vector for each text",
            )),
        }
    }
}

impl fmt::Debug for Embeddings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Embeddings").field("model", &self.model).finish_non_exhaustive()
    }
}

fn may_be_too_large(error: &ModelError) -> bool {
    matches!(error.kind(), ModelErrorKind::Rejected | ModelErrorKind::ContextOverflow)
}

fn normalised(vector: Vec<f32>) -> Option<Vec<f32>> {
    let length = vector.iter().map(|part| part * part).sum::<f32>().sqrt();
    if !length.is_normal() {
        return None;
    }
    Some(vector.into_iter().map(|part| part / length).collect())
}
