//! A remote model's settings.

use std::{num::NonZeroU16, time::Duration};

use folkmoot_core::model::Profile;
use reqwest::Url;
use serde_json::{Value, json};

use super::Remote;
use crate::{
    Provider,
    ask::Settings,
    cloud::{Cloud, Target},
    responses,
    transport::{Connection, Endpoint, SettingError},
};

/// Describes a [`Remote`] model.
#[must_use]
pub struct RemoteBuilder {
    settings: Settings,
    base_url: Option<String>,
    api_version: Option<String>,
    cloud: Cloud,
    connection: Connection,
}

impl RemoteBuilder {
    pub(super) fn new(settings: Settings) -> Self {
        let mut connection = Connection::new(settings.provider);
        if settings.provider == Provider::Anthropic {
            connection.headers.push(("anthropic-version".into(), "2023-06-01".into()));
        }
        Self { settings, base_url: None, api_version: None, cloud: Cloud::default(), connection }
    }

    /// The server. The default is the provider's usual one.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.base_url = Some(url.into());
        self
    }

    /// The key. By default none is sent, or a cloud's credentials are.
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.connection.key = Some(key.into());
        self
    }

    /// Makes Azure use its dated API, rather than v1, for Chat Completions.
    pub fn api_version(mut self, version: impl Into<String>) -> Self {
        self.api_version = Some(version.into());
        self
    }

    /// Holds OpenAI or Azure to Responses, or else to Chat Completions. By default their own servers
    /// get Responses and others Chat Completions, until the server refuses that.
    pub fn responses_api(mut self, responses: bool) -> Self {
        self.settings.responses_api = Some(responses);
        self
    }

    /// Bedrock's region, or Vertex AI's location. The default is that of the cloud's variables.
    pub fn region(mut self, region: impl Into<String>) -> Self {
        self.cloud.region = Some(region.into());
        self
    }

    /// The Google Cloud project. The default is that of the variables, or of the credentials.
    pub fn project(mut self, project: impl Into<String>) -> Self {
        self.cloud.project = Some(project.into());
        self
    }

    /// Whether Bedrock, Vertex AI and Azure get the cloud's usual credentials in the place of a
    /// key. By default they do if there is no key, and the server is the usual one.
    pub fn cloud_credentials(mut self, uses: bool) -> Self {
        self.cloud.credentials = Some(uses);
        self
    }

    /// Gives one of a cloud's variables, in the place of the environment's.
    #[doc(hidden)]
    pub fn variable(mut self, name: String, value: String) -> Self {
        self.cloud.variables.0.insert(name, value);
        self
    }

    /// Adds a header to every request, or replaces one of ours.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.connection.headers.push((name.into(), value.into()));
        self
    }

    /// Adds a field to every request's body. An object is merged with ours of that name.
    pub fn extra_body(mut self, field: impl Into<String>, value: impl Into<Value>) -> Self {
        self.settings.extra_body.insert(field.into(), value.into());
        self
    }

    /// Goes through this proxy, whatever the usual variables say.
    pub fn proxy(mut self, url: impl Into<String>) -> Self {
        self.connection.proxy = Some(url.into());
        self
    }

    /// Trusts the certificates in this PEM as well as the system's.
    pub fn ca_cert(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.connection.ca_cert = Some(pem.into());
        self
    }

    /// Whether to ask for the reply in fragments. The default is yes.
    pub fn stream(mut self, stream: bool) -> Self {
        self.settings.stream = stream;
        self
    }

    /// The sampling temperature.
    pub fn temperature(mut self, temperature: f64) -> Self {
        self.settings.temperature = Some(temperature);
        self
    }

    /// The most tokens in one reply.
    pub fn max_output_tokens(mut self, tokens: u32) -> Self {
        self.settings.max_output_tokens = Some(tokens);
        self
    }

    /// Whether Chat Completions sends that limit as `max_tokens`, rather than as
    /// `max_completion_tokens`. Each provider has its default.
    pub fn legacy_max_tokens(mut self, legacy: bool) -> Self {
        self.settings.legacy_max_tokens = legacy;
        self
    }

    /// How hard it thinks, in the provider's word, such as `low` or `high`. `none` is not at all.
    pub fn reasoning_effort(mut self, effort: impl Into<String>) -> Self {
        self.settings.reasoning_effort = Some(effort.into());
        self
    }

    /// Declares what it can do, what it costs, and its fallbacks.
    pub fn profile(mut self, profile: Profile) -> Self {
        self.settings.profile = profile;
        self
    }

    /// How long one attempt may take in all. The default is 10 minutes.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.connection.timeout = timeout;
        self
    }

    /// How long the server may send nothing. The default is 5 minutes.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.connection.idle_timeout = timeout;
        self
    }

    /// How often to try again after a failure that may pass. The default is 4.
    pub fn max_retries(mut self, retries: u32) -> Self {
        self.connection.max_retries = retries;
        self
    }

    /// How many calls may be under way at once. All the process's models that have this server and
    /// this limit share it.
    pub fn max_concurrent(mut self, calls: NonZeroU16) -> Self {
        self.connection.max_concurrent = Some(calls);
        self
    }

    /// Checks the settings. Nothing is sent.
    ///
    /// # Errors
    ///
    /// The first setting that cannot work.
    pub fn build(self) -> Result<Remote, SettingError> {
        let Self { mut settings, base_url, api_version, cloud, mut connection } = self;
        let (provider, profile) = (settings.provider, &mut settings.profile);
        let faults = [
            ("model", settings.model.trim().is_empty(), "is empty"),
            (
                "temperature",
                settings.temperature.is_some_and(|it| !it.is_finite() || it < 0.0),
                "must be 0 or more",
            ),
            ("max_output_tokens", settings.max_output_tokens == Some(0), "must be at least 1"),
            (
                "context_tokens",
                profile.context_tokens.is_some_and(|tokens| tokens < 100),
                "must be at least 100",
            ),
            ("price", profile.price.is_some_and(|price| !price.is_valid()), "must be 0 or more"),
        ];
        if let Some((setting, _, fault)) = faults.into_iter().find(|(_, is_wrong, _)| *is_wrong) {
            return Err(SettingError::new(setting, fault));
        }
        crate::catalog::complete(profile, provider, &settings.model);
        if provider == Provider::DeepSeek {
            profile.structured_output.get_or_insert(false);
        }
        let uses_credentials =
            cloud.uses_credentials(provider, base_url.as_deref(), connection.has_key());
        let base_url = base_url.or_else(|| cloud.server(provider));
        let base = base_url.as_deref().or(provider.base_url());
        let api_version = api_version.as_deref().filter(|_| provider == Provider::Azure);
        let Target { url, credentials } =
            cloud.target(&settings, base, api_version, uses_credentials)?;
        if uses_credentials {
            connection.key = None;
            connection.credentials = credentials;
        }
        settings.prefers_responses = provider.is_own_host(&url) && responses::takes_all(&settings);
        let identity = identity(&settings, &url);
        let endpoint = Endpoint::new(url, connection)?;
        let responses = match base {
            Some(base) if provider.has_both_apis() => {
                Some(endpoint.at(provider.responses_url(base)?))
            }
            _ => None,
        };
        Ok(Remote { settings, identity, endpoint, responses })
    }
}

/// What a model takes depends on its server, and on whether it is told to think. The URL is hashed,
/// since it may hold a secret.
fn identity(settings: &Settings, url: &Url) -> String {
    let particulars = json!([url.as_str(), settings.reasoning_effort, settings.extra_body]);
    let hash = blake3::hash(particulars.to_string().as_bytes());
    format!("{}@{}", settings.name, &hash.to_hex()[..8])
}
