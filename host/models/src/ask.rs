//! A request as one model can take it, in the shape from which every API's body is written.

mod turn;

use std::fmt;

use bytes::Bytes;
use folkmoot_core::{ModelRequest, Profile, ToolSpec};
use serde::Serialize;
use serde_json::{Map, Value};

pub(crate) use turn::{Heard, Outcome, Turn, arguments, data_url};

use crate::Provider;

/// All that shapes a model's requests.
pub(crate) struct Settings {
    pub(crate) provider: Provider,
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
            name: format!("{provider}/{model}"),
            model,
            stream: true,
            temperature: None,
            max_output_tokens: None,
            legacy_max_tokens: !matches!(provider, Provider::OpenAi | Provider::Azure),
            reasoning_effort: None,
            extra_body: Map::new(),
            profile: Profile::default(),
        }
    }
}

/// Something that a request can do without.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Feature {
    Images,
    Schema,
    Json,
    Reasoning,
    SystemPrompt,
}

impl Feature {
    /// Those that the words of a refusal point to.
    pub(crate) fn blamed(refusal: &str) -> impl Iterator<Item = Self> {
        const FORMAT: &[&str] = &[
            "response_format",
            "schema",
            "json mode",
            "json_object",
            "output_config",
            "output format",
        ];
        let signs: [(Self, &[&str]); _] = [
            (Self::Images, &["image", "vision", "multimodal", "multi-modal"]),
            (Self::Schema, FORMAT),
            (Self::Json, FORMAT),
            (Self::Reasoning, &["signature", "thinking", "reasoning", "encrypted"]),
            (
                Self::SystemPrompt,
                &["system role", "system message", "developer instruction", "support 'system'"],
            ),
        ];
        let refusal = refusal.to_lowercase();
        signs
            .into_iter()
            .filter(move |(_, signs)| signs.iter().any(|sign| refusal.contains(sign)))
            .map(|(feature, _)| feature)
    }

    fn declared(self, profile: &Profile) -> Option<bool> {
        match self {
            Self::Images => profile.vision,
            Self::Schema => profile.structured_output,
            Self::Json => profile.json,
            Self::Reasoning => None,
            Self::SystemPrompt => profile.system_prompt,
        }
    }
}

/// How a request is that lacks it.
impl fmt::Display for Feature {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Images => "without images, as vision = false would have it",
            Self::Schema => "without the schema, as structured_output = false would have it",
            Self::Json => "without JSON mode",
            Self::Reasoning => "without its earlier reasoning",
            Self::SystemPrompt => "without a system prompt, as system_prompt = false would have it",
        })
    }
}

#[derive(Clone)]
pub(crate) struct Ask<'a> {
    pub(crate) settings: &'a Settings,
    request: &'a ModelRequest,
    refused: Vec<Feature>,
}

/// What the provider is to hold the answer to.
pub(crate) enum Format<'a> {
    Json,
    Schema(&'a Value),
}

pub(crate) struct Body {
    pub(crate) bytes: Bytes,
    /// For a provider that binds reasoning to all that came before it, a hash of that.
    pub(crate) prefix: Option<String>,
}

impl<'a> Ask<'a> {
    pub(crate) fn new(settings: &'a Settings, request: &'a ModelRequest) -> Self {
        Self { settings, request, refused: Vec::new() }
    }

    /// `None` if it is declared, since the user then wants to know.
    pub(crate) fn without(&self, feature: Feature) -> Option<Self> {
        let is_open =
            feature.declared(&self.settings.profile).is_none() && !self.refused.contains(&feature);
        is_open.then(|| Self { refused: [&self.refused[..], &[feature]].concat(), ..self.clone() })
    }

    pub(crate) fn system_prompt(&self) -> Option<&'a str> {
        self.request.instructions().filter(|_| self.has(Feature::SystemPrompt))
    }

    pub(crate) fn tools(&self) -> &'a [ToolSpec] {
        self.request.tools()
    }

    /// Whether tools are listed, and may not be called.
    pub(crate) fn forbids_calls(&self) -> bool {
        !self.tools().is_empty() && self.request.forbids_calls()
    }

    /// None while tools may be called, since many servers' grammar for a schema leaves no way to.
    pub(crate) fn format(&self) -> Option<Format<'a>> {
        let may_call = !self.tools().is_empty() && !self.forbids_calls();
        let schema = self
            .request
            .output_schema()
            .filter(|schema| schema["type"] == "object" && !may_call)?;
        if self.has(Feature::Schema) {
            Some(Format::Schema(schema))
        } else {
            self.has(Feature::Json).then_some(Format::Json)
        }
    }

    /// Writes the fields, with the user's own merged in.
    pub(crate) fn body(&self, fields: impl Serialize) -> Body {
        let write = || {
            if self.settings.extra_body.is_empty() {
                return serde_json::to_vec(&fields);
            }
            let mut fields = serde_json::to_value(&fields)?;
            merge(&mut fields, &self.settings.extra_body);
            serde_json::to_vec(&fields)
        };
        Body { bytes: write().expect("a body has string keys only").into(), prefix: None }
    }

    fn has(&self, feature: Feature) -> bool {
        feature.declared(&self.settings.profile) != Some(false) && !self.refused.contains(&feature)
    }
}

fn merge(fields: &mut Value, extra: &Map<String, Value>) {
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
