//! Sets how much Claude may think and write. Each generation accepts different fields for that.

use serde_json::{Value, json};

use crate::{adjustments::Feature, request::PreparedRequest};

/// The default output limit for Claude, since the API requires one. Claude thinks by default, and
/// that counts against the limit. It could not write much more within the default `timeout`.
const LONG_REPLY_TOKENS: u32 = 32_000;
/// The default for older models, and for other vendors' models behind this API.
const SHORT_REPLY_TOKENS: u32 = 8192;
/// The API rejects a smaller budget for thinking.
const MIN_BUDGET: u32 = 1024;

pub(super) struct Effort<'a> {
    pub(super) max_tokens: u32,
    pub(super) thinking: Option<Value>,
    /// The `effort` in `output_config`.
    pub(super) level: Option<&'a str>,
}

impl<'a> Effort<'a> {
    pub(super) fn of(request: &PreparedRequest<'a>) -> Self {
        let settings = request.settings;
        let is_long = settings.model.contains("claude") && request.supports(Feature::LongReplies);
        let default = if is_long { LONG_REPLY_TOKENS } else { SHORT_REPLY_TOKENS };
        let max_tokens = settings.max_output_tokens.unwrap_or(default);
        let of_type =
            |name: &str, level| Self { max_tokens, thinking: Some(json!({ "type": name })), level };
        match settings.reasoning_effort.as_deref() {
            None => Self { max_tokens, thinking: None, level: None },
            Some("none") if request.supports(Feature::DisabledThinking) => {
                of_type("disabled", None)
            }
            Some("none") => of_type("adaptive", Some("low")),
            Some(level) if request.supports(Feature::AdaptiveThinking) => {
                of_type("adaptive", Some(level))
            }
            Some(level) => Self { max_tokens, thinking: budget(level, max_tokens), level: None },
        }
    }
}

/// Returns the `thinking` field for a model without adaptive thinking. Half of the limit is left
/// for the answer. If the other half is too small, the model does not think.
fn budget(level: &str, max_tokens: u32) -> Option<Value> {
    let wanted: u32 = match level {
        "minimal" | "low" => 2048,
        "medium" => 8192,
        _ => 16_000,
    };
    let tokens = wanted.min(max_tokens / 2);
    if tokens < MIN_BUDGET {
        return None;
    }
    Some(json!({ "type": "enabled", "budget_tokens": tokens }))
}
