//! Collects and checks the settings of a remote model.

use std::{fmt, num::NonZeroU16, time::Duration};

use folkmoot_core::model::Profile;
use reqwest::Url;
use serde_json::{Value, json};

use super::Remote;
use crate::{
    catalog,
    cloud::{CloudSettings, Target},
    error::SettingError,
    provider::Provider,
    settings::Settings,
    transport::{ConnectionSettings, Endpoint},
};

/// The settings of a [`Remote`] model. [`Remote::builder`] returns one.
///
/// ```
/// # use std::time::Duration;
/// # use folkmoot_models::{Provider, Remote};
/// let model = Remote::builder(Provider::Vllm, "my-model")
///     .base_url("http://localhost:8000/v1")
///     .max_output_tokens(2000)
///     .timeout(Duration::from_secs(90))
///     .extra_body("top_k", 20)
///     .build()?;
/// # Ok::<(), folkmoot_models::SettingError>(())
/// ```
#[must_use]
pub struct RemoteBuilder {
    settings: Settings,
    base_url: Option<String>,
    api_version: Option<String>,
    cloud: CloudSettings,
    connection: ConnectionSettings,
}

impl RemoteBuilder {
    pub(super) fn new(settings: Settings) -> Self {
        let mut connection = ConnectionSettings::new(settings.provider);
        if settings.provider == Provider::Anthropic {
            connection.headers.push(("anthropic-version".into(), "2023-06-01".into()));
        }
        Self {
            settings,
            base_url: None,
            api_version: None,
            cloud: CloudSettings::default(),
            connection,
        }
    }

    /// Sets the server. The default is the provider's usual one.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.base_url = Some(url.into());
        self
    }

    /// Sets the key. Without one, a cloud's model uses the cloud's credentials, and any other model
    /// sends no key.
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.connection.key = Some(key.into());
        self
    }

    /// Makes Azure use its dated API, rather than v1, for Chat Completions.
    pub fn api_version(mut self, version: impl Into<String>) -> Self {
        self.api_version = Some(version.into());
        self
    }

    /// Makes OpenAI or Azure always use Responses (`true`) or Chat Completions (`false`). By
    /// default their own servers get Responses and other servers get Chat Completions, until the
    /// server rejects that.
    pub fn responses_api(mut self, responses: bool) -> Self {
        self.settings.responses_api = Some(responses);
        self
    }

    /// Sets Bedrock's region, or Vertex AI's location. The default comes from the cloud's
    /// environment variables.
    pub fn region(mut self, region: impl Into<String>) -> Self {
        self.cloud.region = Some(region.into());
        self
    }

    /// Sets the Google Cloud project. The default comes from the environment variables, or from the
    /// credentials.
    pub fn project(mut self, project: impl Into<String>) -> Self {
        self.cloud.project = Some(project.into());
        self
    }

    /// Sets whether Bedrock, Vertex AI and Azure get the cloud's credentials instead of a key. By
    /// default they do if there is no key and the server is the usual one.
    pub fn cloud_credentials(mut self, uses: bool) -> Self {
        self.cloud.credentials = Some(uses);
        self
    }

    /// Overrides one of the environment variables that [`Provider::cloud_variables`] lists.
    pub fn variable(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.cloud.variables.set(name.into(), value.into());
        self
    }

    /// Adds a header to every request. It replaces any header of the same name.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.connection.headers.push((name.into(), value.into()));
        self
    }

    /// Adds a field to every request's body. If the body already has an object of that name, the
    /// two are merged.
    pub fn extra_body(mut self, field: impl Into<String>, value: impl Into<Value>) -> Self {
        self.settings.extra_body.insert(field.into(), value.into());
        self
    }

    /// Sends requests through this proxy, instead of the one that `HTTPS_PROXY` and similar
    /// variables name.
    pub fn proxy(mut self, url: impl Into<String>) -> Self {
        self.connection.proxy = Some(url.into());
        self
    }

    /// Trusts the certificates in this PEM as well as the system's.
    pub fn ca_cert(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.connection.ca_cert = Some(pem.into());
        self
    }

    /// Sets whether the reply is streamed. By default it is, except from Llama and Mistral on
    /// Bedrock.
    pub fn stream(mut self, stream: bool) -> Self {
        self.settings.stream = stream;
        self
    }

    /// Sets the sampling temperature.
    pub fn temperature(mut self, temperature: f64) -> Self {
        self.settings.temperature = Some(temperature);
        self
    }

    /// Sets the most tokens in one reply.
    pub fn max_output_tokens(mut self, tokens: u32) -> Self {
        self.settings.max_output_tokens = Some(tokens);
        self
    }

    /// Sets whether Chat Completions gets the output limit as `max_tokens`, rather than as
    /// `max_completion_tokens`. The default is `false` for OpenAI and Azure, and `true` for other
    /// providers.
    pub fn legacy_max_tokens(mut self, legacy: bool) -> Self {
        self.settings.legacy_max_tokens = legacy;
        self
    }

    /// Sets how much the model thinks, in the provider's own terms, such as `low` or `high`. `none`
    /// turns thinking off.
    pub fn reasoning_effort(mut self, effort: impl Into<String>) -> Self {
        self.settings.reasoning_effort = Some(effort.into());
        self
    }

    /// Declares the model's capabilities, price and fallbacks.
    pub fn profile(mut self, profile: Profile) -> Self {
        self.settings.profile = profile;
        self
    }

    /// Sets the time limit for one whole attempt. The default is 10 minutes.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.connection.timeout = timeout;
        self
    }

    /// Sets how long the server may send nothing. The default is 5 minutes.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.connection.idle_timeout = timeout;
        self
    }

    /// Sets how many times a temporary error is retried. The default is 4.
    pub fn max_retries(mut self, retries: u32) -> Self {
        self.connection.max_retries = retries;
        self
    }

    /// Limits how many calls run at once. All models in the process that have the same server and
    /// the same limit share it.
    pub fn max_concurrent(mut self, calls: NonZeroU16) -> Self {
        self.connection.max_concurrent = Some(calls);
        self
    }

    /// Checks the settings and returns the model. Nothing is sent.
    ///
    /// # Errors
    ///
    /// If a setting is invalid, or a required one is missing.
    pub fn build(self) -> Result<Remote, SettingError> {
        let Self { mut settings, base_url, api_version, cloud, mut connection } = self;
        check(&settings)?;
        let provider = settings.provider;
        catalog::complete_profile(&mut settings.profile, provider, &settings.model);
        if provider == Provider::DeepSeek {
            settings.profile.structured_output.get_or_insert(false);
        }
        if !provider.takes_pdfs() || settings.profile.vision == Some(false) {
            settings.profile.pdf.get_or_insert(false);
        }
        if provider == Provider::Ollama && settings.profile.pdf == Some(true) {
            return Err(SettingError::new("pdf", "cannot be true, since Ollama's API has no PDFs"));
        }
        let uses_credentials =
            cloud.uses_credentials(provider, base_url.as_deref(), connection.has_key());
        let base_url = base_url.or_else(|| cloud.server(provider));
        let base = base_url.as_deref().or(provider.base_url());
        let api_version = if provider == Provider::Azure { api_version.as_deref() } else { None };
        let Target { url, credentials } =
            cloud.target(&settings, base, api_version, uses_credentials)?;
        if uses_credentials {
            connection.key = None;
            connection.credentials = credentials;
        }
        settings.prefers_responses = provider.is_own_host(&url) && settings.fits_responses();
        let identity = identity(&settings, &url);
        let endpoint = Endpoint::new(url, connection)?;
        let responses_endpoint = match base {
            Some(base) if provider.has_both_apis() => {
                Some(endpoint.with_url(provider.responses_url(base)?))
            }
            _ => None,
        };
        Ok(Remote { settings, identity, endpoint, responses_endpoint })
    }
}

/// Shows only the name, since the key, the URL and the headers may be secret.
impl fmt::Debug for RemoteBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("RemoteBuilder")
            .field("name", &self.settings.name)
            .finish_non_exhaustive()
    }
}

fn check(settings: &Settings) -> Result<(), SettingError> {
    if settings.model.trim().is_empty() {
        return Err(SettingError::new("model", "is empty"));
    }
    if settings.temperature.is_some_and(|value| !value.is_finite() || value < 0.0) {
        return Err(SettingError::new("temperature", "must be 0 or more"));
    }
    if settings.max_output_tokens == Some(0) {
        return Err(SettingError::new("max_output_tokens", "must be at least 1"));
    }
    if settings.profile.context_tokens.is_some_and(|tokens| tokens < 100) {
        return Err(SettingError::new("context_tokens", "must be at least 100"));
    }
    if settings.profile.price.is_some_and(|price| !price.is_valid()) {
        return Err(SettingError::new("price", "must be 0 or more"));
    }
    Ok(())
}

/// Returns the key under which a run stores this model's adjustments. What a model accepts depends
/// on its server, and on whether it is asked to think. The URL is hashed, since it may hold a
/// secret.
fn identity(settings: &Settings, url: &Url) -> String {
    let details = json!([url.as_str(), settings.reasoning_effort, settings.extra_body]);
    let hash = blake3::hash(details.to_string().as_bytes());
    format!("{}@{}", settings.name, &hash.to_hex()[..8])
}
