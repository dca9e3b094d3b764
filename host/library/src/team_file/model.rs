//! One `[models.NAME]` table.

use std::{num::NonZeroU16, path::PathBuf, sync::Arc};

use folkmoot_core::types::ConfigPath;
use folkmoot_models::EXAMPLE_MODEL;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    document::Document,
    script,
    values::{Maybe as _, Pairs, Span},
    variables::Variables,
};
use crate::{
    FileError, Model, Price, Profile, Provider, Remote, RemoteBuilder, Scripted, SettingError,
    TeamError, files::Files,
};

const SCRIPTED: &str = "scripted";

/// A model. Each provider reads its own keys, so changing `provider` alone changes the model.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [models.default]")]
#[schemars(rename = "Model")]
pub(super) struct Table {
    /// Who serves it.
    #[schemars(extend("examples" = providers()))]
    provider: String,
    /// Their name for it.
    model: Option<String>,
    /// For the provider `scripted`, the file of its replies.
    script: Option<PathBuf>,
    /// The server, if it is not the provider's usual one.
    base_url: Option<String>,
    /// The default is the provider's variable, unless `base_url` is set.
    api_key: Option<String>,
    /// For Azure.
    api_version: Option<String>,
    /// For Bedrock, its region. For Vertex AI, its location.
    region: Option<String>,
    /// For Vertex AI, the Google Cloud project.
    project: Option<String>,
    /// For Bedrock, Vertex AI and Azure, whether to use the cloud's credentials instead of a key.
    cloud_credentials: Option<bool>,
    /// Added to each request.
    #[serde(default)]
    headers: Pairs,
    /// Fields added to each request.
    #[serde(default)]
    extra_body: Map<String, Value>,
    /// The URL of an HTTP proxy.
    proxy: Option<String>,
    /// A PEM file of authorities to trust beside the system's.
    ca_cert: Option<PathBuf>,
    /// Whether to ask for the reply in fragments.
    stream: Option<bool>,
    /// Sent only if set.
    temperature: Option<f64>,
    /// Sent only if set.
    max_output_tokens: Option<u32>,
    /// Whether that limit is sent as `max_tokens`.
    legacy_max_tokens: Option<bool>,
    /// For `openai` and `azure`, whether to use Responses rather than Chat Completions.
    responses_api: Option<bool>,
    /// Such as `none`, `low` or `high`.
    reasoning_effort: Option<String>,
    /// For one attempt in all.
    timeout: Option<Span>,
    /// For the server to send nothing.
    idle_timeout: Option<Span>,
    /// After a failure that may pass.
    max_retries: Option<u32>,
    /// Calls at once.
    max_concurrent: Option<NonZeroU16>,
    /// The models to ask in order if this one cannot answer.
    #[serde(default)]
    pub(super) fallbacks: Vec<String>,
    /// What a million tokens cost.
    price: Option<Price>,
    /// Whether it sees images.
    vision: Option<bool>,
    /// Whether it calls tools.
    tools: Option<bool>,
    /// Whether it has a JSON mode.
    json: Option<bool>,
    /// Whether it follows a schema.
    structured_output: Option<bool>,
    /// Whether it takes a system message.
    system_prompt: Option<bool>,
    /// How many tokens it can be sent.
    context_tokens: Option<u64>,
}

/// Why a table gives no model.
pub(super) enum Fault {
    Own(TeamError),
    /// One in a file that it leads to.
    Elsewhere(FileError),
}

impl From<TeamError> for Fault {
    fn from(mistake: TeamError) -> Self {
        Self::Own(mistake)
    }
}

impl From<FileError> for Fault {
    fn from(problem: FileError) -> Self {
        Self::Elsewhere(problem)
    }
}

impl Fault {
    pub(super) fn in_file(self, document: &Document) -> FileError {
        match self {
            Self::Own(mistake) => document.problem(&mistake),
            Self::Elsewhere(problem) => problem,
        }
    }
}

impl Table {
    /// The table that `PROVIDER/NAME` stands for.
    pub(super) fn of(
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
        // A cloud's server comes from its variable in any case.
        if let Ok(provider) = provider.parse::<Provider>()
            && !provider.is_cloud()
        {
            table.base_url = variables.get(&provider.url_variable())?.filter(|url| !url.is_empty());
            table.api_key =
                variables.get(&provider.key_variable())?.filter(|_| table.base_url.is_some());
        }
        Ok(table)
    }

    pub(super) fn script(&self, document: &Document) -> Option<PathBuf> {
        self.script.as_ref().filter(|_| self.provider == SCRIPTED).map(|path| document.beside(path))
    }

    /// For a replay, it is one that is never called.
    pub(super) fn make(
        &self,
        fallbacks: Vec<Arc<dyn Model>>,
        place: &ConfigPath,
        document: &Document,
        variables: &mut Variables,
    ) -> Result<Arc<dyn Model>, Fault> {
        let missing = |key: &str, example: &str| {
            TeamError::new(place.clone(), format!("missing key `{key}`"))
                .or_hint(format!("this provider needs one, such as {key} = \"{example}\""))
        };
        if self.price.is_some_and(|price| !price.is_valid()) {
            return Err(TeamError::new(place.key("price"), "`price` must be 0 or more").into());
        }
        let profile = self.profile(fallbacks);
        if self.provider == SCRIPTED {
            let path = self.script(document).ok_or_else(|| missing("script", "script.toml"))?;
            let script =
                if variables.is_for_replay { Scripted::new() } else { script::read(&path)? };
            return Ok(Arc::new(script.profile(profile)));
        }
        let provider: Provider = self.provider.parse().map_err(|_| {
            TeamError::unknown(
                place.key("provider"),
                "provider",
                &self.provider,
                providers().iter().map(String::as_str),
            )
        })?;
        let name = self.model.as_ref().ok_or_else(|| missing("model", EXAMPLE_MODEL))?;
        let model = self
            .extra_body
            .iter()
            .fold(Remote::builder(provider, name), |model, (field, value)| {
                model.extra_body(field, value.clone())
            });
        let model = model
            .profile(profile)
            .maybe(self.stream, RemoteBuilder::stream)
            .maybe(self.temperature, RemoteBuilder::temperature)
            .maybe(self.max_output_tokens, RemoteBuilder::max_output_tokens)
            .maybe(self.legacy_max_tokens, RemoteBuilder::legacy_max_tokens)
            .maybe(self.responses_api, RemoteBuilder::responses_api)
            .maybe(self.reasoning_effort.as_ref(), RemoteBuilder::reasoning_effort);
        let model = if variables.is_for_replay {
            model.base_url("http://unreached.invalid")
        } else {
            self.connect(model, provider, place, document, variables)?
        };
        Ok(Arc::new(model.build().map_err(|error| mistake(place, &error))?))
    }

    fn profile(&self, fallbacks: Vec<Arc<dyn Model>>) -> Profile {
        let mut profile = Profile::default();
        (profile.vision, profile.tools, profile.json) = (self.vision, self.tools, self.json);
        (profile.structured_output, profile.system_prompt) =
            (self.structured_output, self.system_prompt);
        (profile.context_tokens, profile.price, profile.fallbacks) =
            (self.context_tokens, self.price, fallbacks);
        profile
    }

    fn connect(
        &self,
        mut model: RemoteBuilder,
        provider: Provider,
        place: &ConfigPath,
        document: &Document,
        variables: &mut Variables,
    ) -> Result<RemoteBuilder, Fault> {
        for name in provider.cloud_variables() {
            if let Some(value) = variables.peek(&name)? {
                model = model.variable(name, value);
            }
        }
        let key =
            key(provider, self.api_key.as_deref(), self.base_url.is_some(), place, variables)?;
        let ca_cert = self
            .ca_cert
            .as_ref()
            .map(|path| Files::Disk.text(&document.beside(path)))
            .transpose()?;
        Ok(self
            .headers
            .0
            .iter()
            .fold(model, |model, (name, value)| model.header(name, value))
            .maybe(self.base_url.as_ref(), RemoteBuilder::base_url)
            .maybe(key, RemoteBuilder::api_key)
            .maybe(self.api_version.as_ref(), RemoteBuilder::api_version)
            .maybe(self.region.as_ref(), RemoteBuilder::region)
            .maybe(self.project.as_ref(), RemoteBuilder::project)
            .maybe(self.cloud_credentials, RemoteBuilder::cloud_credentials)
            .maybe(self.proxy.as_ref(), RemoteBuilder::proxy)
            .maybe(ca_cert, RemoteBuilder::ca_cert)
            .maybe(self.timeout.map(|span| span.0), RemoteBuilder::timeout)
            .maybe(self.idle_timeout.map(|span| span.0), RemoteBuilder::idle_timeout)
            .maybe(self.max_retries, RemoteBuilder::max_retries)
            .maybe(self.max_concurrent, RemoteBuilder::max_concurrent))
    }
}

fn providers() -> Vec<String> {
    Provider::all().map(|provider| provider.to_string()).chain([SCRIPTED.into()]).collect()
}

pub(super) fn mistake(place: &ConfigPath, error: &SettingError) -> TeamError {
    TeamError::new(place.key(error.services()), error.to_string())
}

/// The usual key goes only to the provider's usual server, never to one that a file merely names.
pub(super) fn key(
    provider: Provider,
    given: Option<&str>,
    is_elsewhere: bool,
    place: &ConfigPath,
    variables: &mut Variables,
) -> Result<Option<String>, Fault> {
    let refuse = |fault: &str, hint: &str| {
        Err(TeamError::new(place.key("api_key"), fault).or_hint(hint).into())
    };
    let variable = provider.key_variable();
    let key = match given {
        Some(key) if key.starts_with('$') => {
            return refuse(
                "`api_key` starts with $, and is not a variable",
                "write a variable as ${NAME}; it has no default",
            );
        }
        None if !is_elsewhere => variables.get(&variable)?,
        given => given.map(Into::into),
    };
    let needs_key = !is_elsewhere && !provider.is_local() && !provider.is_cloud();
    if needs_key && key.as_ref().is_none_or(|key| key.trim().is_empty()) {
        return refuse(
            &format!("{provider} needs a key"),
            &format!("set {variable}, or put it in a .env beside the team file"),
        );
    }
    Ok(key)
}
