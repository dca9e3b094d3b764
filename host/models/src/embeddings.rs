//! OpenAI's embeddings endpoint, and the many servers that have one like it.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use folkmoot_core::types::{ModelError, ModelErrorKind};
use serde::Deserialize;
use serde_json::json;

use crate::{
    Provider,
    transport::{Connection, Endpoint, SettingError, route},
};

/// A model that turns texts into vectors.
pub struct Embeddings {
    model: String,
    endpoint: Endpoint,
    /// How many texts go in one request. It is lowered once the server has refused more.
    batch_size: AtomicUsize,
}

#[derive(Deserialize)]
struct Answer {
    data: Vec<Embedding>,
}

#[derive(Deserialize)]
struct Embedding {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl Embeddings {
    /// The model of this name, at a server such as `https://api.openai.com/v1`.
    ///
    /// # Errors
    ///
    /// The first setting that cannot work.
    pub fn new(
        model: impl Into<String>,
        base_url: &str,
        api_key: Option<&str>,
    ) -> Result<Self, SettingError> {
        let mut connection = Connection::new(Provider::OpenAi);
        (connection.key, connection.timeout) = (api_key.map(Into::into), Duration::from_secs(60));
        let endpoint = Endpoint::new(route(base_url, "/v1", "/embeddings")?, connection)?;
        Ok(Self { model: model.into(), endpoint, batch_size: AtomicUsize::new(usize::MAX) })
    }

    /// The model's name.
    pub fn model(&self) -> &str {
        &self.model
    }

    /// A vector of length 1 for each text. A failure is not retried.
    #[doc(hidden)]
    pub async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        let mut batch_size = self.batch_size.load(Ordering::Relaxed);
        let mut vectors = Vec::with_capacity(texts.len());
        while let Some(batch) = texts[vectors.len()..].chunks(batch_size).next() {
            match self.embed_batch(batch).await {
                Ok(more) => vectors.extend(more),
                // Servers take from one text to thousands, and each refuses more in its own words.
                Err(error) if batch.len() > 1 && may_be_too_large(&error) => {
                    batch_size = batch.len().div_ceil(2);
                }
                Err(error) => return Err(error),
            }
        }
        // Only now is it known that the size was at fault.
        self.batch_size.fetch_min(batch_size, Ordering::Relaxed);
        Ok(vectors)
    }

    async fn embed_batch(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        let body = json!({ "model": self.model, "input": texts }).to_string();
        let Answer { mut data } = self.endpoint.fetch(body.into()).await?;
        data.sort_by_key(|item| item.index);
        let vectors: Option<Vec<_>> =
            data.into_iter().map(|item| normalised(item.embedding)).collect();
        let broken =
            || ModelError::new(ModelErrorKind::Broken, "it does not hold one vector for each text");
        vectors.filter(|vectors| vectors.len() == texts.len()).ok_or_else(broken)
    }
}

fn may_be_too_large(error: &ModelError) -> bool {
    matches!(error.kind(), ModelErrorKind::Rejected | ModelErrorKind::ContextOverflow)
}

fn normalised(vector: Vec<f32>) -> Option<Vec<f32>> {
    let length = vector.iter().map(|part| part * part).sum::<f32>().sqrt();
    length.is_normal().then(|| vector.into_iter().map(|part| part / length).collect())
}
