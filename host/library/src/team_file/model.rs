//! One `[models.NAME]` table.

use std::{num::NonZeroU16, path::PathBuf, sync::Arc};

use folkmoot_core::{
    model::{Model, Profile},
    types::{ConfigPath, Price, TeamError},
};
use folkmoot_models::{EXAMPLE_MODEL, Provider, Remote, RemoteBuilder, Scripted, SettingError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    document::Document,
    parts::{ModelWithProfile, Part, Parts},
    script,
    values::{Maybe as _, Pairs, TimeSpan},
    variables::Variables,
};
use crate::{error::FileError, files::Files};

const SCRIPTED: &str = "scripted";
/// The provider of the embedding program's own models.
const PROGRAM: &str = "program";

/// A model. Each provider reads only the keys that it uses, so you can switch by changing `provider`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [models.default]")]
#[schemars(rename = "Model")]
pub(super) struct ModelTable {
    /// Who serves the model.
    #[schemars(extend("examples" = provider_names()))]
    provider: String,
    /// The provider's name for the model.
    model: Option<String>,
    /// For the provider `scripted`, the file that holds the replies.
    script: Option<PathBuf>,
    /// The server's URL, if it is not the provider's usual one.
    base_url: Option<String>,
    /// The API key. The default is the provider's usual variable, unless `base_url` is set.
    api_key: Option<String>,
    /// For Azure, the version of the API.
    api_version: Option<String>,
    /// For Bedrock, its region. For Vertex AI, its location.
    region: Option<String>,
    /// For Vertex AI, the Google Cloud project.
    project: Option<String>,
    /// For Bedrock, Vertex AI and Azure, whether to use the cloud's credentials instead of a key.
    cloud_credentials: Option<bool>,
    /// Headers that are added to each request.
    #[serde(default)]
    headers: Pairs,
    /// Fields that are added to the body of each request.
    #[serde(default)]
    extra_body: Map<String, Value>,
    /// The URL of an HTTP proxy.
    proxy: Option<String>,
    /// A PEM file of certificate authorities to trust besides the system's.
    ca_cert: Option<PathBuf>,
    /// Whether to stream replies.
    stream: Option<bool>,
    /// The sampling temperature. It is sent only if you set it.
    temperature: Option<f64>,
    /// The most tokens in a reply. It is sent only if you set it.
    max_output_tokens: Option<u32>,
    /// Whether that limit is sent as `max_tokens`.
    legacy_max_tokens: Option<bool>,
    /// For `openai` and `azure`, whether to use Responses rather than Chat Completions.
    responses_api: Option<bool>,
    /// How much the model reasons, such as `none`, `low` or `high`.
    reasoning_effort: Option<String>,
    /// How long one attempt may take in all.
    timeout: Option<TimeSpan>,
    /// How long the server may send nothing.
    idle_timeout: Option<TimeSpan>,
    /// How often a request is sent again after a temporary failure.
    max_retries: Option<u32>,
    /// The most calls at once.
    max_concurrent: Option<NonZeroU16>,
    /// The models to ask, in order, if this one cannot answer.
    #[serde(default)]
    pub(super) fallbacks: Vec<String>,
    /// What a million tokens cost.
    price: Option<Price>,
    /// Whether the model sees images.
    vision: Option<bool>,
    /// Whether the model reads PDFs.
    pdf: Option<bool>,
    /// Whether the model calls tools.
    tools: Option<bool>,
    /// Whether the model has a JSON mode.
    json: Option<bool>,
    /// Whether the model can be held to a JSON Schema.
    structured_output: Option<bool>,
    /// Whether the model takes a system message.
    system_prompt: Option<bool>,
    /// How many tokens the model can be sent.
    context_tokens: Option<u64>,
}

/// Why a model could not be made from its table.
pub(super) enum LoadError {
    InTable(TeamError),
    /// The error is in another file, such as a script, a certificate or a `.env`.
    InOtherFile(FileError),
}

impl From<TeamError> for LoadError {
    fn from(error: TeamError) -> Self {
        Self::InTable(error)
    }
}

impl From<FileError> for LoadError {
    fn from(error: FileError) -> Self {
        Self::InOtherFile(error)
    }
}

impl LoadError {
    pub(super) fn locate(self, document: &Document) -> FileError {
        match self {
            Self::InTable(error) => document.locate(&error),
            Self::InOtherFile(error) => error,
        }
    }
}

impl ModelTable {
    /// Returns the table that `PROVIDER/NAME` stands for.
    pub(super) fn from_name(
        provider: &str,
        name: &str,
        variables: &mut Variables,
    ) -> Result<Self, FileError> {
        let mut table = Self {
            provider: provider.into(),
            model: Some(name.into()),
            script: std::path::absolute(name).ok(),
            ..Self::default()
        };
        table.use_server_from(variables)?;
        Ok(table)
    }

    /// If the table names no server, takes the one in the provider's usual variable, such as
    /// `OPENAI_BASE_URL`.
    pub(super) fn use_server_from(&mut self, variables: &mut Variables) -> Result<(), FileError> {
        // A cloud provider finds its server in its own variables, with or without a table.
        if let Ok(provider) = self.provider.parse::<Provider>()
            && !provider.is_cloud()
            && self.base_url.is_none()
        {
            self.base_url = variables.get(&provider.url_variable())?.filter(|url| !url.is_empty());
            let key = variables.get(&provider.key_variable())?;
            // The user's own environment has named this server, so it may be sent the usual key.
            if self.base_url.is_some() && self.api_key.is_none() {
                self.api_key = key;
            }
        }
        Ok(())
    }

    /// The path of the model's script, if it is a scripted model.
    pub(super) fn script(&self, document: &Document) -> Option<PathBuf> {
        if self.provider != SCRIPTED {
            return None;
        }
        self.script.as_ref().map(|path| document.resolve(path))
    }

    /// Makes the model. A replay never calls its models, so then no key or script is read.
    pub(super) fn build(
        &self,
        fallbacks: Vec<Arc<dyn Model>>,
        parts: &Parts,
        path: &ConfigPath,
        document: &Document,
        variables: &mut Variables,
    ) -> Result<Arc<dyn Model>, LoadError> {
        let missing = |key: &str, example: &str| {
            TeamError::new(path.clone(), format!("missing key `{key}`"))
                .or_hint(format!("this provider needs one, such as {key} = \"{example}\""))
        };
        if self.price.is_some_and(|price| !price.is_valid()) {
            return Err(TeamError::new(path.key("price"), "`price` must be 0 or more").into());
        }
        let profile = self.profile(fallbacks);
        if self.provider == SCRIPTED {
            let file = self.script(document).ok_or_else(|| missing("script", "script.toml"))?;
            let script =
                if variables.is_for_replay { Scripted::new() } else { script::read(&file)? };
            return Ok(Arc::new(script.profile(profile)));
        }
        if self.provider == PROGRAM
            && let Some(Part::Model(model)) = self.model.as_ref().and_then(|name| parts.get(name))
        {
            return Ok(Arc::new(ModelWithProfile { model: Arc::clone(model), profile }));
        }
        let provider: Provider = self.provider.parse().map_err(|_| {
            let known = provider_names();
            let known = known.iter().map(String::as_str);
            TeamError::unknown(path.key("provider"), "provider", &self.provider, known)
        })?;
        let name = self.model.as_ref().ok_or_else(|| missing("model", EXAMPLE_MODEL))?;
        let model = self.with_request_settings(Remote::builder(provider, name).profile(profile));
        let model = if variables.is_for_replay {
            model.base_url("http://unreached.invalid")
        } else {
            self.with_connection_settings(model, provider, path, document, variables)?
        };
        Ok(Arc::new(model.build().map_err(|error| setting_error(path, &error))?))
    }

    fn profile(&self, fallbacks: Vec<Arc<dyn Model>>) -> Profile {
        let mut profile = Profile::default();
        profile.vision = self.vision;
        // A program's function is given no PDFs.
        profile.pdf = if self.provider == PROGRAM { Some(false) } else { self.pdf };
        profile.tools = self.tools;
        profile.json = self.json;
        profile.structured_output = self.structured_output;
        profile.system_prompt = self.system_prompt;
        profile.context_tokens = self.context_tokens;
        profile.price = self.price;
        profile.fallbacks = fallbacks;
        profile
    }

    /// Adds the settings that shape a request's body, which a replay needs too.
    fn with_request_settings(&self, mut model: RemoteBuilder) -> RemoteBuilder {
        for (field, value) in &self.extra_body {
            model = model.extra_body(field, value.clone());
        }
        model
            .maybe(self.stream, RemoteBuilder::stream)
            .maybe(self.temperature, RemoteBuilder::temperature)
            .maybe(self.max_output_tokens, RemoteBuilder::max_output_tokens)
            .maybe(self.legacy_max_tokens, RemoteBuilder::legacy_max_tokens)
            .maybe(self.responses_api, RemoteBuilder::responses_api)
            .maybe(self.reasoning_effort.as_ref(), RemoteBuilder::reasoning_effort)
    }

    fn with_connection_settings(
        &self,
        mut model: RemoteBuilder,
        provider: Provider,
        path: &ConfigPath,
        document: &Document,
        variables: &mut Variables,
    ) -> Result<RemoteBuilder, LoadError> {
        for name in provider.cloud_variables() {
            if let Some(value) = variables.get_untracked(&name)? {
                model = model.variable(name, value);
            }
        }
        let base_url = self.base_url.as_deref();
        let key = api_key(provider, self.api_key.as_deref(), base_url, path, variables)?;
        if let Some(file) = &self.ca_cert {
            model = model.ca_cert(Files::Disk.text(&document.resolve(file))?);
        }
        for (name, value) in self.headers.iter() {
            model = model.header(name, value);
        }
        Ok(model
            .maybe(base_url, RemoteBuilder::base_url)
            .maybe(key, RemoteBuilder::api_key)
            .maybe(self.api_version.as_ref(), RemoteBuilder::api_version)
            .maybe(self.region.as_ref(), RemoteBuilder::region)
            .maybe(self.project.as_ref(), RemoteBuilder::project)
            .maybe(self.cloud_credentials, RemoteBuilder::cloud_credentials)
            .maybe(self.proxy.as_ref(), RemoteBuilder::proxy)
            .maybe(self.timeout.map(TimeSpan::duration), RemoteBuilder::timeout)
            .maybe(self.idle_timeout.map(TimeSpan::duration), RemoteBuilder::idle_timeout)
            .maybe(self.max_retries, RemoteBuilder::max_retries)
            .maybe(self.max_concurrent, RemoteBuilder::max_concurrent))
    }
}

/// Returns the key that a table gives, or else the one in the provider's usual variable.
///
/// That usual key goes only to the provider's usual server, and never to a `base_url` that a file names.
pub(super) fn api_key(
    provider: Provider,
    given_key: Option<&str>,
    base_url: Option<&str>,
    path: &ConfigPath,
    variables: &mut Variables,
) -> Result<Option<String>, LoadError> {
    let refuse = |message: &str, hint: &str| {
        Err(TeamError::new(path.key("api_key"), message).or_hint(hint).into())
    };
    let variable = provider.key_variable();
    let is_usual_server = base_url.is_none();
    let key = match given_key {
        Some(key) if key.starts_with('$') => {
            return refuse(
                "`api_key` starts with $, and is not a variable",
                "write a variable as ${NAME}; it has no default",
            );
        }
        Some(key) => Some(key.to_owned()),
        None if is_usual_server => variables.get(&variable)?,
        None => None,
    };
    let needs_key = is_usual_server && !provider.is_local() && !provider.is_cloud();
    if needs_key && key.as_ref().is_none_or(|key| key.trim().is_empty()) {
        return refuse(
            &format!("{provider} needs a key"),
            &format!("set {variable}, or put it in a .env beside the team file"),
        );
    }
    Ok(key)
}

/// Reports an invalid setting at its key in the table at `path`.
pub(super) fn setting_error(path: &ConfigPath, error: &SettingError) -> TeamError {
    TeamError::new(path.key(error.setting()), error.to_string())
}

fn provider_names() -> Vec<String> {
    Provider::all().map(|provider| provider.to_string()).chain([SCRIPTED.into()]).collect()
}
