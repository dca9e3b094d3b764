//! What the words of a provider's error give away. Providers have no common codes.
//!
//! To teach Folkmoot a new wording, add a phrase to [`SIGNS`], and a case to the tests of `failure.rs`.

use folkmoot_core::types::ModelErrorKind as Kind;

use crate::ask::{Feature, Remedy};

#[derive(Clone, Copy)]
enum Sign {
    /// The error is of this kind, whatever its status.
    Means(Kind),
    /// The request was rejected, whatever the status, and this helps.
    Needs(Remedy),
    /// This may help if the request was rejected. The words are too common to say more.
    Suggests(Remedy),
}

/// Each phrase is looked for, in lower case, in an error's type, code and message, and in the error
/// that a gateway has wrapped. The first row that tells the kind decides it, and remedies are tried
/// from the top.
#[rustfmt::skip]
const SIGNS: &[(Sign, &[&str])] = {
    use {Feature::*, Remedy::*, Sign::*};
    &[
        // DashScope has OpenAI's code for no credit on its limit of tokens a minute.
        (Means(Kind::NoCredit), &["free allocated quota"]),
        (Means(Kind::RateLimited), &["allocated quota exceeded", "error-code#token-limit"]),
        (Means(Kind::NoCredit), &[
            "insufficient_quota", "credit balance", "billing_error", "arrearage", "insufficient balance",
            // Spend caps: Anthropic's, and LiteLLM's.
            "api usage limits", "monthly spend limit", "budget has been exceeded",
        ]),
        (Means(Kind::ContextOverflow), &[
            "context_length_exceeded", "context length", "exceeds the context window",
            "exceed_context_size_error", "exceeds the available context size", // llama.cpp
            "prompt is too long", "exceed context limit",                      // Anthropic
            "input token count",                                               // Gemini
            "range of input length",                                           // DashScope
            "maximum prompt length",                                           // xAI
            "exceeded model token limit",                                      // Kimi
            "context window exceeds limit",                                    // MiniMax
            "reduce the length of the messages",                               // Groq
            "input is too long", "too many input tokens",                      // Bedrock
        ]),
        (Means(Kind::Filtered), &[
            "\"content_filter\"", "content_policy_violation", "invalid_prompt", "data_inspection_failed",
            "was flagged", "content exists risk",
        ]),
        (Means(Kind::Unauthorized), &["api_key_invalid", "api key not valid", "valid api key"]),
        (Means(Kind::NotFound), &[
            "model_not_found", "invalid_model", "model not exist", "not a valid model",
            "supported api model names", "model identifier is invalid",
        ]),
        // A bad sample, which Groq answers with 400. The next may be good.
        (Means(Kind::Broken), &["tool_use_failed", "json_validate_failed"]),
        // llama.cpp answers 500.
        (Means(Kind::Rejected), &["--jinja"]),

        (Needs(UseResponses), &[
            "use /v1/responses", "function tools with reasoning_effort", "only supported in v1/responses",
            "chatcompletion operation does not work",
        ]),
        // A restricted key may be good for Chat Completions alone.
        (Needs(UseChatCompletions), &["api.responses.write", "responses/write", "responses api is not enabled"]),

        // Anthropic takes large images only while there are at most 20.
        (Needs(FewerImages(Some(20))), &["many-image"]),
        (Needs(FewerImages(None)), &[
            "too many images", "too much media", "image(s) may be provided", "images, exceeding the maximum",
        ]),
        (Needs(SmallerImages), &["image exceeds", "image dimensions exceed", "image_too_large", "image_file_too_large"]),
        (Suggests(HideImages), &[
            "could not process image", "invalid_image", "invalid_base64_image", "image_parse_error",
            "image_too_small", "unsupported_image_media_type",
        ]),
        // Ollama answers 500, and OpenRouter 404.
        (Needs(Without(Images)), &["image input"]),

        (Suggests(Without(Temperature)), &[
            "`temperature` is deprecated", "may only be set to 1", "'temperature' is not supported",
            "'temperature' does not support",
        ]),
        (Suggests(Without(DisabledThinking)), &["thinking.type.disabled"]),
        (Suggests(Without(AdaptiveThinking)), &["adaptive thinking is not supported", "thinking.type.adaptive", "effort parameter"]),
        (Suggests(Without(LongReplies)), &["max_tokens", "maximum tokens you requested"]),
        (Suggests(Without(Images)), &["image", "vision", "multimodal", "multi-modal"]),
        (Suggests(Without(Schema)), FORMAT),
        (Suggests(Without(Json)), FORMAT),
        (Suggests(Without(Reasoning)), &["signature", "thinking", "reasoning", "encrypted", "tool call id", "call_id"]),
        (Suggests(Without(SystemPrompt)), &["system role", "system message", "developer instruction", "support 'system'"]),
    ]
};

const FORMAT: &[&str] = &[
    "response_format",
    "text.format",
    "schema",
    "json mode",
    "json_object",
    "output_config",
    "outputconfig",
    "structured_outputs",
    "output format",
];

/// The kind of an error, if its words tell it.
pub(super) fn kind(words: &str) -> Option<Kind> {
    found_in(words).find_map(|sign| match sign {
        Sign::Means(kind) => Some(kind),
        Sign::Needs(_) => Some(Kind::Rejected),
        Sign::Suggests(_) => None,
    })
}

/// What may help a request that was rejected in these words, the likeliest first.
pub(super) fn remedies(words: &str) -> Vec<Remedy> {
    let remedies = found_in(words).filter_map(|sign| match sign {
        Sign::Needs(remedy) | Sign::Suggests(remedy) => Some(remedy),
        Sign::Means(_) => None,
    });
    remedies.collect()
}

fn found_in(words: &str) -> impl Iterator<Item = Sign> {
    SIGNS
        .iter()
        .filter(move |(_, phrases)| phrases.iter().any(|phrase| words.contains(phrase)))
        .map(|(sign, _)| *sign)
}
