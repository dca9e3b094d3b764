//! How much Claude may think and write. Each generation takes other fields for that.

use serde_json::{Value, json};

use crate::ask::{Ask, Feature};

/// The API has no default of its own. Claude thinks unasked, and that counts against the limit.
/// Much more could not be written within the default `timeout`.
const LONG_REPLY_TOKENS: u32 = 32_000;
/// For older models, and for other makers' models behind this API.
const SHORT_REPLY_TOKENS: u32 = 8192;
/// A smaller budget is refused.
const LEAST_BUDGET: u32 = 1024;

pub(crate) struct Effort<'a> {
    pub(crate) max_tokens: u32,
    pub(crate) thinking: Option<Value>,
    /// For `output_config`.
    pub(crate) level: Option<&'a str>,
}

impl<'a> Effort<'a> {
    pub(crate) fn of(ask: &Ask<'a>) -> Self {
        let settings = ask.settings;
        let is_long = settings.model.contains("claude") && ask.has(Feature::LongReplies);
        let default = if is_long { LONG_REPLY_TOKENS } else { SHORT_REPLY_TOKENS };
        let max_tokens = settings.max_output_tokens.unwrap_or(default);
        let of_type = |name: &str| Some(json!({ "type": name }));
        let (thinking, level) = match settings.reasoning_effort.as_deref() {
            None => (None, None),
            Some("none") if ask.has(Feature::DisabledThinking) => (of_type("disabled"), None),
            Some("none") => (of_type("adaptive"), Some("low")),
            level if ask.has(Feature::AdaptiveThinking) => (of_type("adaptive"), level),
            Some(level) => (budget(level, max_tokens), None),
        };
        Self { max_tokens, thinking, level }
    }
}

/// Half of the limit is left for the answer. If too little remains, the model does not think.
fn budget(level: &str, max_tokens: u32) -> Option<Value> {
    let wanted: u32 = match level {
        "minimal" | "low" => 2048,
        "medium" => 8192,
        _ => 16_000,
    };
    let tokens = wanted.min(max_tokens / 2);
    (tokens >= LEAST_BUDGET).then(|| json!({ "type": "enabled", "budget_tokens": tokens }))
}
