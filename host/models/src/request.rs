//! A request fitted to one model. Every API's body is written from it.

mod body;
mod images;
mod long_text;
mod turn;

use folkmoot_core::model::ModelRequest;
use serde_json::Value;

pub(crate) use body::RequestBody;
pub(crate) use images::{data_url, pdf_data_url};
pub(crate) use long_text::long_text;
pub(crate) use turn::{RequestTurn, ToolResult, UserTurn, arguments_text, object_arguments};

use crate::{
    adjustments::{Adjustments, Feature, Workaround},
    provider::Api,
    schema::{self, Declaration, Dialect},
    settings::Settings,
};

/// The core's request, seen through a model's settings and the run's adjustments for that model.
#[derive(Clone)]
pub(crate) struct PreparedRequest<'a> {
    pub(crate) settings: &'a Settings,
    original: &'a ModelRequest,
    pub(crate) adjustments: Adjustments,
}

/// The format that the provider is asked to enforce on the answer.
pub(crate) enum OutputFormat {
    Json,
    Schema(Value),
}

/// A request with a workaround applied.
pub(crate) struct AdjustedRequest<'a> {
    pub(crate) request: PreparedRequest<'a>,
    /// Describes the change. The text follows "it is sent again" in a warning.
    pub(crate) change: String,
}

impl<'a> PreparedRequest<'a> {
    pub(crate) fn new(settings: &'a Settings, original: &'a ModelRequest) -> Self {
        Self { settings, original, adjustments: Adjustments::of(original) }
    }

    /// Returns the API that the request is sent in.
    pub(crate) fn api(&self) -> Api {
        let settings = self.settings;
        let choice = settings.responses_api.or(self.adjustments.responses_api);
        if settings.provider.has_both_apis() && choice.unwrap_or(settings.prefers_responses) {
            Api::Responses
        } else {
            settings.api
        }
    }

    /// Returns whether the model has a feature. What the user declared overrides the adjustments.
    pub(crate) fn supports(&self, feature: Feature) -> bool {
        let declared = feature.declared(&self.settings.profile);
        declared.unwrap_or(!self.adjustments.unsupported.contains(&feature))
    }

    pub(crate) fn temperature(&self) -> Option<f64> {
        if self.supports(Feature::Temperature) { self.settings.temperature } else { None }
    }

    pub(crate) fn system_prompt(&self) -> Option<&'a str> {
        if self.supports(Feature::SystemPrompt) { self.original.instructions() } else { None }
    }

    /// Returns the tools, with their schemas fitted to a dialect.
    pub(crate) fn tools(
        &self,
        dialect: Dialect,
    ) -> impl Iterator<Item = Declaration<'a>> + use<'a> {
        self.original.tools().iter().map(move |tool| schema::declare_tool(dialect, tool))
    }

    /// Returns whether the request lists tools that the model may not call.
    pub(crate) fn forbids_calls(&self) -> bool {
        !self.original.tools().is_empty() && self.original.forbids_calls()
    }

    /// Returns the format to enforce. There is none while the model may call tools, since many
    /// servers enforce a schema with a grammar that has no room for a tool call.
    pub(crate) fn output_format(&self, dialect: Dialect) -> Option<OutputFormat> {
        let schema = self.original.output_schema()?;
        let may_call_tools = !self.original.tools().is_empty() && !self.forbids_calls();
        if may_call_tools || schema["type"] != "object" {
            return None;
        }
        if self.supports(Feature::Schema)
            && let Some(fitted) = schema::fit_output(dialect, schema)
        {
            return Some(OutputFormat::Schema(fitted));
        }
        if self.supports(Feature::Json) { Some(OutputFormat::Json) } else { None }
    }

    /// Serializes an API's fields, with the user's `extra_body` merged in.
    pub(crate) fn body(&self, fields: Value) -> RequestBody {
        RequestBody::merged(fields, &self.settings.extra_body)
    }

    /// Returns whether the run had already stored adjustments for this model.
    pub(crate) fn was_adjusted(&self) -> bool {
        self.original.adjustments().is_some()
    }

    /// Applies a workaround. The request stays the same if the user has declared the feature that
    /// the server rejects, so that the user sees the error.
    pub(crate) fn with_workaround(&self, workaround: Workaround) -> AdjustedRequest<'a> {
        let mut request = self.clone();
        let adjustments = &mut request.adjustments;
        let change = match workaround {
            Workaround::Without(feature) => {
                adjustments.unsupported.push(feature);
                feature.describe_absence().into()
            }
            Workaround::FewerImages(server_limit) => {
                let sent = self.images().count();
                let limit = server_limit.filter(|limit| *limit < sent).unwrap_or(sent / 2);
                adjustments.max_images = Some(limit);
                format!("with only the latest {limit} of its images")
            }
            Workaround::SmallerImages => {
                if let Some(largest) = self.images().map(|image| image.base64().len()).max() {
                    adjustments.max_image_bytes = Some(largest / 4 * 3);
                }
                "without its largest images".into()
            }
            Workaround::HideImages => {
                adjustments.hides_images = true;
                "without its images".into()
            }
            Workaround::UseResponses => {
                adjustments.responses_api = Some(true);
                let dropped = self.settings.dropped_for_responses();
                if dropped.is_empty() {
                    "to the Responses API".into()
                } else {
                    format!("to the Responses API, which has no {}", dropped.join(", "))
                }
            }
            Workaround::UseChatCompletions => {
                adjustments.responses_api = Some(false);
                "to Chat Completions, as responses_api = false would have it".into()
            }
        };
        let loses_all_images = self.images().next().is_some() && request.images().next().is_none();
        if loses_all_images && self.settings.profile.vision == Some(true) {
            request = self.clone();
        }
        AdjustedRequest { request, change }
    }
}

impl OutputFormat {
    pub(crate) fn into_schema(self) -> Option<Value> {
        match self {
            Self::Schema(schema) => Some(schema),
            Self::Json => None,
        }
    }
}
