//! OpenAI's embeddings API, which many other servers also implement.

use std::{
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

pub(super) struct Remote {
    pub(super) model: String,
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

impl Remote {
    pub(super) fn new(
        model: String,
        base_url: &str,
        api_key: Option<&str>,
    ) -> Result<Self, SettingError> {
        let mut connection = ConnectionSettings::new(Provider::OpenAi);
        connection.key = api_key.map(Into::into);
        connection.timeout = Duration::from_secs(60);
        let endpoint = Endpoint::new(route(base_url, "/v1", "/embeddings")?, connection)?;
        Ok(Self { model, endpoint, batch_size: AtomicUsize::new(usize::MAX) })
    }

    pub(super) async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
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
        if data.len() != texts.len() {
            let detail = "it does not hold one vector for each text";
            return Err(ModelError::new(ModelErrorKind::Broken, detail));
        }
        data.sort_by_key(|item| item.index);
        Ok(data.into_iter().map(|item| item.embedding).collect())
    }
}

fn may_be_too_large(error: &ModelError) -> bool {
    matches!(error.kind(), ModelErrorKind::Rejected | ModelErrorKind::ContextOverflow)
}
