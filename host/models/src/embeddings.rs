//! Models that turn texts into vectors, behind an endpoint or in this process.

mod local;
mod remote;

use std::fmt;

use folkmoot_core::types::{ModelError, ModelErrorKind};

pub use local::LocalModel;

use crate::error::SettingError;
use local::Local;
use remote::Remote;

/// A model that turns texts into vectors, which lets memory and documents be searched by meaning.
///
/// ```
/// # use folkmoot_models::Embeddings;
/// let embeddings = Embeddings::new("nomic-embed-text", "http://localhost:11434/v1", None)?;
/// assert_eq!(embeddings.model(), "nomic-embed-text");
/// # Ok::<(), folkmoot_models::SettingError>(())
/// ```
pub struct Embeddings(Backend);

enum Backend {
    Remote(Box<Remote>),
    Local(Box<Local>),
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
        Ok(Self(Backend::Remote(Box::new(Remote::new(model.into(), base_url, api_key)?))))
    }

    /// Describes a model that runs in this process. Nothing is downloaded or loaded yet.
    ///
    /// # Errors
    ///
    /// If its name is invalid, its folder lacks a file, or this build lacks the feature
    /// `local-embeddings`.
    pub fn local(model: LocalModel) -> Result<Self, SettingError> {
        Ok(Self(Backend::Local(Box::new(Local::new(model)?))))
    }

    /// Returns the name under which the model's vectors are stored.
    pub fn model(&self) -> &str {
        match &self.0 {
            Backend::Remote(remote) => &remote.model,
            Backend::Local(local) => &local.name,
        }
    }

    /// Downloads and loads a local model, which [`embed`](Self::embed) otherwise does when it is
    /// first called.
    ///
    /// # Errors
    ///
    /// If the download fails, or the files are not a model that can be run.
    pub async fn prepare(&self) -> Result<(), ModelError> {
        match &self.0 {
            Backend::Remote(_) => Ok(()),
            Backend::Local(local) => local.prepare().await,
        }
    }

    /// Returns a vector for each text, normalised to length 1.
    ///
    /// # Errors
    ///
    /// If a request fails, the server's reply is invalid, or a local model cannot be run. A failed
    /// request is not retried.
    pub async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        let vectors = match &self.0 {
            Backend::Remote(remote) => remote.embed(texts).await?,
            Backend::Local(local) => local.embed(texts).await?,
        };
        vectors.into_iter().map(normalised).collect()
    }
}

impl fmt::Debug for Embeddings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Embeddings").field("model", &self.model()).finish_non_exhaustive()
    }
}

fn normalised(vector: Vec<f32>) -> Result<Vec<f32>, ModelError> {
    let length = vector.iter().map(|part| part * part).sum::<f32>().sqrt();
    if !length.is_normal() {
        let detail = "it holds a vector that is empty, zero or not finite";
        return Err(ModelError::new(ModelErrorKind::Broken, detail));
    }
    Ok(vector.into_iter().map(|part| part / length).collect())
}
