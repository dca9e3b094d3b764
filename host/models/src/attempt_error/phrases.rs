//! Recognises a provider's error by its wording, since providers share no error codes.
//!
//! To recognise a new wording, add a phrase to [`PHRASES`] and a case to `tests.rs`.

use folkmoot_core::types::ModelErrorKind as Kind;

use crate::adjustments::{Feature, Workaround};

#[derive(Clone, Copy)]
enum Diagnosis {
    /// The error is of this kind, whatever its HTTP status.
    Means(Kind),
    /// The request was rejected, whatever the HTTP status, and this workaround helps.
    Needs(Workaround),
    /// This workaround may help if the request was rejected. The phrase is too common to prove that
    /// it was.
    Suggests(Workaround),
}

/// Each phrase is searched for, in lower case, in an error's type, code and message, and in any
/// error that a gateway has wrapped. The first matching row that implies a kind decides the kind.
/// Workarounds are tried from the top.
#[rustfmt::skip]
const PHRASES: &[(Diagnosis, &[&str])] = {
    use {Feature::*, Workaround::*, Diagnosis::*};
    &[
        // DashScope reports its limit of tokens a minute with OpenAI's code for no credit.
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
        // Groq answers 400 when the model's output is invalid. The next sample may be valid.
        (Means(Kind::Broken), &["tool_use_failed", "json_validate_failed"]),
        // llama.cpp answers 500.
        (Means(Kind::Rejected), &["--jinja"]),

        (Needs(UseResponses), &[
            "use /v1/responses", "function tools with reasoning_effort", "only supported in v1/responses",
            "chatcompletion operation does not work",
        ]),
        // A restricted key may be valid only for Chat Completions.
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
        (Suggests(Without(Schema)), OUTPUT_FORMAT_PHRASES),
        (Suggests(Without(Json)), OUTPUT_FORMAT_PHRASES),
        (Suggests(Without(Reasoning)), &["signature", "thinking", "reasoning", "encrypted", "tool call id", "call_id"]),
        (Suggests(Without(SystemPrompt)), &["system role", "system message", "developer instruction", "support 'system'"]),
    ]
};

const OUTPUT_FORMAT_PHRASES: &[&str] = &[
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

/// Returns the kind of an error, if a known phrase implies one.
pub(super) fn kind(text: &str) -> Option<Kind> {
    diagnoses(text).find_map(|diagnosis| match diagnosis {
        Diagnosis::Means(kind) => Some(kind),
        Diagnosis::Needs(_) => Some(Kind::Rejected),
        Diagnosis::Suggests(_) => None,
    })
}

/// Returns the workarounds for a request that was rejected with this text, with the likeliest
/// first.
pub(super) fn workarounds(text: &str) -> Vec<Workaround> {
    let workarounds = diagnoses(text).filter_map(|diagnosis| match diagnosis {
        Diagnosis::Needs(workaround) | Diagnosis::Suggests(workaround) => Some(workaround),
        Diagnosis::Means(_) => None,
    });
    workarounds.collect()
}

fn diagnoses(text: &str) -> impl Iterator<Item = Diagnosis> {
    PHRASES
        .iter()
        .filter(move |(_, phrases)| phrases.iter().any(|phrase| text.contains(phrase)))
        .map(|(diagnosis, _)| *diagnosis)
}
