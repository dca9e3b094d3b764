//! A request as one model can take it, in the shape from which every API's body is written.

mod adjustments;
mod turn;

use bytes::Bytes;
use folkmoot_core::model::{ModelRequest, Profile};
use serde::Serialize;
use serde_json::{Map, Value};

pub(crate) use adjustments::{Adjustments, Feature, Remedy};
pub(crate) use turn::{Heard, Outcome, Turn, arguments, data_url};

use crate::{
    Provider, bedrock,
    provider::Api,
    schema::{self, Declaration, Dialect},
};

/// All that shapes a model's requests.
pub(crate) struct Settings {
    pub(crate) provider: Provider,
    /// The provider's own. [`Ask::api`] is the one that a request is sent in.
    pub(crate) api: Api,
    /// The user's choice between OpenAI's two APIs.
    pub(crate) responses_api: Option<bool>,
    /// Whether Responses is tried first, where the user has not chosen.
    pub(crate) prefers_responses: bool,
    pub(crate) model: String,
    /// As `provider/model`.
    pub(crate) name: String,
    pub(crate) stream: bool,
    pub(crate) temperature: Option<f64>,
    pub(crate) max_output_tokens: Option<u32>,
    pub(crate) legacy_max_tokens: bool,
    pub(crate) reasoning_effort: Option<String>,
    pub(crate) extra_body: Map<String, Value>,
    pub(crate) profile: Profile,
}

impl Settings {
    pub(crate) fn new(provider: Provider, model: String) -> Self {
        Self {
            provider,
            api: provider.api_of(&model),
            responses_api: None,
            prefers_responses: false,
            name: format!("{provider}/{model}"),
            stream: provider != Provider::Bedrock || !bedrock::has_limited_tools(&model),
            model,
            temperature: None,
            max_output_tokens: None,
            legacy_max_tokens: !matches!(provider, Provider::OpenAi | Provider::Azure),
            reasoning_effort: None,
            extra_body: Map::new(),
            profile: Profile::default(),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Ask<'a> {
    pub(crate) settings: &'a Settings,
    request: &'a ModelRequest,
    pub(crate) adjustments: Adjustments,
}

/// What the provider is to hold the answer to.
pub(crate) enum Format {
    Json,
    Schema(Value),
}

pub(crate) struct Body {
    pub(crate) bytes: Bytes,
    /// For a provider that binds reasoning to all that came before it, a hash of that.
    pub(crate) prefix: Option<String>,
}

impl<'a> Ask<'a> {
    pub(crate) fn new(settings: &'a Settings, request: &'a ModelRequest) -> Self {
        Self { settings, request, adjustments: Adjustments::of(request) }
    }

    pub(crate) fn temperature(&self) -> Option<f64> {
        if self.has(Feature::Temperature) { self.settings.temperature } else { None }
    }

    pub(crate) fn system_prompt(&self) -> Option<&'a str> {
        self.request.instructions().filter(|_| self.has(Feature::SystemPrompt))
    }

    /// Each with its name, as an API of this dialect takes it.
    pub(crate) fn tools(
        &self,
        dialect: Dialect,
    ) -> impl ExactSizeIterator<Item = (&'a str, Declaration)> + use<'a> {
        self.request.tools().iter().map(move |tool| (tool.wire_name(), schema::tool(dialect, tool)))
    }

    /// Whether tools are listed, and may not be called.
    pub(crate) fn forbids_calls(&self) -> bool {
        !self.request.tools().is_empty() && self.request.forbids_calls()
    }

    /// None while tools may be called, since many servers' grammar for a schema leaves no way to.
    pub(crate) fn format(&self, dialect: Dialect) -> Option<Format> {
        let may_call = !self.request.tools().is_empty() && !self.forbids_calls();
        let schema = self
            .request
            .output_schema()
            .filter(|schema| schema["type"] == "object" && !may_call)?;
        if self.has(Feature::Schema)
            && let Some(fitted) = schema::answer(dialect, schema)
        {
            return Some(Format::Schema(fitted));
        }
        self.has(Feature::Json).then_some(Format::Json)
    }

    /// Writes the fields, with the user's own merged in.
    pub(crate) fn body(&self, fields: impl Serialize) -> Body {
        Body::new(fields, &self.settings.extra_body)
    }

    pub(crate) fn has(&self, feature: Feature) -> bool {
        let declared = feature.declared(&self.settings.profile);
        declared.unwrap_or(!self.adjustments.lacks.contains(&feature))
    }
}

impl Body {
    pub(crate) fn new(fields: impl Serialize, extra: &Map<String, Value>) -> Self {
        let write = || {
            if extra.is_empty() {
                return serde_json::to_vec(&fields);
            }
            let mut fields = serde_json::to_value(&fields)?;
            merge(&mut fields, extra);
            serde_json::to_vec(&fields)
        };
        Self { bytes: write().expect("a body has string keys only").into(), prefix: None }
    }
}

pub(crate) fn merge(fields: &mut Value, extra: &Map<String, Value>) {
    for (name, value) in extra {
        match value {
            Value::Object(inner) if fields[name].is_object() => merge(&mut fields[name], inner),
            _ => fields[name] = value.clone(),
        }
    }
}

/// An object without its fields that are null or empty, which some servers refuse.
pub(crate) fn filled(mut object: Value) -> Value {
    let is_empty = |value: &Value| {
        value.is_null()
            || value.as_array().is_some_and(Vec::is_empty)
            || value.as_object().is_some_and(Map::is_empty)
    };
    object
        .as_object_mut()
        .into_iter()
        .for_each(|fields| fields.retain(|_, value| !is_empty(value)));
    object
}
