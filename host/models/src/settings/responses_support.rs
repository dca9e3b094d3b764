//! Which settings for Chat Completions also work in OpenAI's Responses API.

use super::Settings;
use crate::provider::Api;

/// Fields that Responses lacks. They are dropped if a model works only in Responses.
const DROPPABLE_FIELDS: [&str; 10] = [
    "frequency_penalty",
    "logit_bias",
    "logprobs",
    "n",
    "prediction",
    "presence_penalty",
    "seed",
    "stop",
    "stream_options",
    "top_logprobs",
];

/// Fields that Responses lacks, or has in another shape. Dropping one would change the meaning of
/// the answer, so they are always sent, and the server decides.
const ESSENTIAL_FIELDS: [&str; 9] = [
    "audio",
    "data_sources",
    "function_call",
    "functions",
    "modalities",
    "tool_choice",
    "tools",
    "user_security_context",
    "web_search_options",
];

/// Responses rejects a lower output limit.
const MIN_OUTPUT_TOKENS: u32 = 16;

impl Settings {
    /// Returns whether Responses supports all of these settings.
    pub(crate) fn fits_responses(&self) -> bool {
        let mut unsupported = DROPPABLE_FIELDS.iter().chain(&ESSENTIAL_FIELDS);
        !unsupported.any(|field| self.extra_body.contains_key(*field))
            && self.max_output_tokens.is_none_or(|tokens| tokens >= MIN_OUTPUT_TOKENS)
    }

    /// Returns the fields of `extra_body` that are not sent to Responses. If the user chose
    /// Responses, all of their fields are sent.
    pub(crate) fn dropped_for_responses(&self) -> Vec<&'static str> {
        if self.api == Api::Responses || self.responses_api == Some(true) {
            return Vec::new();
        }
        DROPPABLE_FIELDS.into_iter().filter(|field| self.extra_body.contains_key(*field)).collect()
    }
}
