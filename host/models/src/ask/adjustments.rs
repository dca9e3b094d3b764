//! The ways in which a request is changed after its server has refused it.

use std::fmt;

use folkmoot_core::model::{ModelRequest, Profile};
use serde::{Deserialize, Serialize};

use super::Ask;
use crate::{provider::Api, responses};

/// What a model has turned out to need. Runs store this, so never rename a field.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Adjustments {
    /// For a server that may have both of OpenAI's APIs, whether Responses is the one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) responses_api: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) lacks: Vec<Feature>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) max_images: Option<usize>,
    /// In base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) max_image_bytes: Option<usize>,
    /// An image could not be read. That says nothing of the model, so it holds for one call.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) hides_images: bool,
}

/// Something that a request can do without. Runs store these names.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Feature {
    Images,
    Schema,
    Json,
    /// All that the model gave beside its words and calls, their ids included.
    Reasoning,
    SystemPrompt,
    Temperature,
    DisabledThinking,
    AdaptiveThinking,
    /// Room for as many tokens as we ask of Claude by default.
    LongReplies,
}

/// A change that may get a refused request through.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Remedy {
    Without(Feature),
    /// With the server's limit, if it has named one.
    FewerImages(Option<usize>),
    SmallerImages,
    HideImages,
    UseResponses,
    UseChatCompletions,
}

impl Adjustments {
    pub(super) fn of(request: &ModelRequest) -> Self {
        request.adjustments().and_then(|stored| Self::deserialize(stored).ok()).unwrap_or_default()
    }
}

impl Feature {
    pub(super) fn declared(self, profile: &Profile) -> Option<bool> {
        match self {
            Self::Images => profile.vision,
            Self::Schema => profile.structured_output,
            Self::Json => profile.json,
            Self::SystemPrompt => profile.system_prompt,
            _ => None,
        }
    }
}

impl Ask<'_> {
    /// The request with a remedy, and the words that tell the user of it. It may be no different,
    /// as when the user has declared what the server refuses, and so wants to know.
    pub(crate) fn with(&self, remedy: Remedy) -> (Self, String) {
        let mut changed = self.clone();
        let adjustments = &mut changed.adjustments;
        let how = match remedy {
            Remedy::Without(feature) => {
                adjustments.lacks.push(feature);
                feature.to_string()
            }
            Remedy::FewerImages(named) => {
                let sent = self.images().count();
                let limit = named.filter(|limit| *limit < sent).unwrap_or(sent / 2);
                adjustments.max_images = Some(limit);
                format!("with only the latest {limit} of its images")
            }
            Remedy::SmallerImages => {
                if let Some(largest) = self.images().map(|image| image.base64().len()).max() {
                    adjustments.max_image_bytes = Some(largest / 4 * 3);
                }
                "without its largest images".into()
            }
            Remedy::HideImages => {
                adjustments.hides_images = true;
                "without its images".into()
            }
            Remedy::UseResponses => {
                adjustments.responses_api = Some(true);
                match responses::left_out(self.settings).join(", ") {
                    fields if fields.is_empty() => "to the Responses API".into(),
                    fields => format!("to the Responses API, which has no {fields}"),
                }
            }
            Remedy::UseChatCompletions => {
                adjustments.responses_api = Some(false);
                "to Chat Completions, as responses_api = false would have it".into()
            }
        };
        let loses_all_images = self.images().next().is_some() && changed.images().next().is_none();
        if loses_all_images && self.settings.profile.vision == Some(true) {
            return (self.clone(), how);
        }
        (changed, how)
    }

    /// Whether the run has adjustments for this model already.
    pub(crate) fn was_adjusted(&self) -> bool {
        self.request.adjustments().is_some()
    }

    /// The API that it is sent in.
    pub(crate) fn api(&self) -> Api {
        let settings = self.settings;
        let chosen = settings.responses_api.or(self.adjustments.responses_api);
        if settings.provider.has_both_apis() && chosen.unwrap_or(settings.prefers_responses) {
            Api::Responses
        } else {
            settings.api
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
            Self::Temperature => "without `temperature`",
            Self::DisabledThinking => "with a low effort, since this model always thinks",
            Self::AdaptiveThinking => "with a budget of tokens for its thinking",
            Self::LongReplies => "with a lower output limit, which `max_output_tokens` sets",
        })
    }
}
