//! OpenAI's embeddings endpoint, and the many servers that have one like it.

use std::time::Duration;

use folkmoot_core::{ModelError, ModelErrorKind};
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
        Ok(Self { model: model.into(), endpoint })
    }

    /// The model's name.
    pub fn model(&self) -> &str {
        &self.model
    }

    /// A vector of length 1 for each text. It is not retried.
    #[doc(hidden)]
    pub async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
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

fn normalised(vector: Vec<f32>) -> Option<Vec<f32>> {
    let length = vector.iter().map(|part| part * part).sum::<f32>().sqrt();
    length.is_normal().then(|| vector.into_iter().map(|part| part / length).collect())
}
