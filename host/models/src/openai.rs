//! OpenAI's Chat Completions, and the many servers that speak it.

mod reply;
mod request;

use std::time::Duration;

use async_trait::async_trait;
use folkmoot_core::{Model, ModelError, ModelReply, ModelRequest, Progress};
use reqwest::header::AUTHORIZATION;

pub(crate) use request::Body;

use crate::transport::{Endpoint, Patience, SettingError, route};

/// A model behind a Chat Completions endpoint.
pub struct OpenAi {
    name: String,
    options: Options,
    endpoint: Endpoint,
}

struct Options {
    model: String,
    stream: bool,
    temperature: Option<f64>,
    max_output_tokens: Option<u32>,
    legacy_max_tokens: bool,
}

impl OpenAi {
    /// Starts describing the model of this name.
    pub fn builder(model: impl Into<String>) -> OpenAiBuilder {
        let model = model.into();
        OpenAiBuilder {
            options: Options {
                model,
                stream: true,
                temperature: None,
                max_output_tokens: None,
                legacy_max_tokens: false,
            },
            base_url: "https://api.openai.com/v1".into(),
            api_key: None,
            patience: Patience::default(),
        }
    }

    fn write(&self, request: &ModelRequest) -> Vec<u8> {
        Body::new(&self.options.model, request).with(&self.options).to_bytes()
    }
}

#[async_trait]
impl Model for OpenAi {
    fn name(&self) -> &str {
        &self.name
    }

    async fn complete(
        &self,
        request: &ModelRequest,
        progress: &mut Progress<'_>,
    ) -> Result<ModelReply, ModelError> {
        self.endpoint.call::<reply::Assembly>(self.write(request).into(), progress).await
    }

    fn body(&self, request: &ModelRequest) -> Option<Vec<u8>> {
        Some(self.write(request))
    }

    fn secrets(&self) -> Vec<String> {
        self.endpoint.key().into_iter().map(Into::into).collect()
    }
}

/// Describes an [`OpenAi`] model.
#[must_use]
pub struct OpenAiBuilder {
    options: Options,
    base_url: String,
    api_key: Option<String>,
    patience: Patience,
}

impl OpenAiBuilder {
    /// The server. The default is OpenAI's own.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.base_url = url.into();
        self
    }

    /// The key. By default none is sent.
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.api_key = Some(key.into());
        self
    }

    /// Whether to ask for the reply in fragments. The default is yes.
    pub fn stream(mut self, stream: bool) -> Self {
        self.options.stream = stream;
        self
    }

    /// The sampling temperature.
    pub fn temperature(mut self, temperature: f64) -> Self {
        self.options.temperature = Some(temperature);
        self
    }

    /// The most tokens in one reply.
    pub fn max_output_tokens(mut self, tokens: u32) -> Self {
        self.options.max_output_tokens = Some(tokens);
        self
    }

    /// Sends that limit as `max_tokens`, for servers that do not read `max_completion_tokens`.
    pub fn legacy_max_tokens(mut self, legacy: bool) -> Self {
        self.options.legacy_max_tokens = legacy;
        self
    }

    /// How long one attempt may take in all. The default is 10 minutes.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.patience.timeout = timeout;
        self
    }

    /// How long the server may send nothing. The default is 5 minutes.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.patience.idle_timeout = timeout;
        self
    }

    /// How often to try again after a failure that may pass. The default is 4.
    pub fn max_retries(mut self, retries: u32) -> Self {
        self.patience.max_retries = retries;
        self
    }

    /// Checks the settings. Nothing is sent.
    ///
    /// # Errors
    ///
    /// The first setting that cannot work.
    pub fn build(self) -> Result<OpenAi, SettingError> {
        let Self { options, base_url, api_key, patience } = self;
        if options.model.trim().is_empty() {
            return Err(SettingError::new("model", "is empty"));
        }
        if options
            .temperature
            .is_some_and(|temperature| !temperature.is_finite() || temperature < 0.0)
        {
            return Err(SettingError::new("temperature", "must be 0 or more"));
        }
        let key = api_key.as_deref().map(str::trim).filter(|key| !key.is_empty());
        let key = key.map(|key| (AUTHORIZATION, "Bearer ", key.to_owned()));
        let endpoint = Endpoint::new(route(&base_url, "/v1", "/chat/completions")?, key, patience)?;
        Ok(OpenAi { name: format!("openai/{}", options.model), options, endpoint })
    }
}
