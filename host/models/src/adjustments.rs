//! How a model's requests are changed after its server has rejected one.

use folkmoot_core::model::{ModelRequest, Profile};
use serde::{Deserialize, Serialize};

/// What a run has learned that a model needs. The journal stores the names of these fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Adjustments {
    /// Whether to use Responses, on a server that may have both of OpenAI's APIs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) responses_api: Option<bool>,
    #[serde(rename = "lacks", skip_serializing_if = "Vec::is_empty")]
    pub(crate) unsupported: Vec<Feature>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) max_images: Option<usize>,
    /// The size of the largest image to send, in base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) max_image_bytes: Option<usize>,
    /// Set if the server could not read an image. The model is not the cause of that, so this lasts
    /// for only one call.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) hides_images: bool,
}

/// Something that a request can be sent without. The journal stores these names.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Feature {
    Images,
    Schema,
    Json,
    /// The opaque data of earlier replies, which includes the model's own ids for its tool calls.
    Reasoning,
    SystemPrompt,
    Temperature,
    DisabledThinking,
    AdaptiveThinking,
    /// An output limit as high as our default for Claude.
    LongReplies,
}

/// A change that may make the server accept a request that it has rejected.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Workaround {
    Without(Feature),
    /// Holds the server's limit, if its error named one.
    FewerImages(Option<usize>),
    SmallerImages,
    HideImages,
    UseResponses,
    UseChatCompletions,
}

impl Adjustments {
    /// Returns the adjustments that the run has stored for the model of this request.
    pub(crate) fn of(request: &ModelRequest) -> Self {
        request.adjustments().and_then(|stored| Self::deserialize(stored).ok()).unwrap_or_default()
    }
}

impl Feature {
    /// Returns whether the model has the feature, if the user has declared that.
    pub(crate) fn declared(self, profile: &Profile) -> Option<bool> {
        match self {
            Self::Images => profile.vision,
            Self::Schema => profile.structured_output,
            Self::Json => profile.json,
            Self::SystemPrompt => profile.system_prompt,
            _ => None,
        }
    }

    /// Describes a request without the feature. The text follows "it is sent again" in a warning.
    pub(crate) fn describe_absence(self) -> &'static str {
        match self {
            Self::Images => "without images, as vision = false would have it",
            Self::Schema => "without the schema, as structured_output = false would have it",
            Self::Json => "without JSON mode",
            Self::Reasoning => "without its earlier reasoning",
            Self::SystemPrompt => "without a system prompt, as system_prompt = false would have it",
            Self::Temperature => "without `temperature`",
            Self::DisabledThinking => "with a low effort, since this model always thinks",
            Self::AdaptiveThinking => "with a budget of tokens for its thinking",
            Self::LongReplies => "with a lower output limit, which `max_output_tokens` sets",
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_stored_names_do_not_change() -> serde_json::Result<()> {
        let features = [
            "images",
            "schema",
            "json",
            "reasoning",
            "system_prompt",
            "temperature",
            "disabled_thinking",
            "adaptive_thinking",
            "long_replies",
        ];
        let stored = json!({
            "responses_api": true,
            "lacks": features,
            "max_images": 2,
            "max_image_bytes": 300,
            "hides_images": true,
        });
        assert_eq!(json!(Adjustments::deserialize(&stored)?), stored);
        Ok(())
    }
}
