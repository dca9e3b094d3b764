//! The providers, each with its API, its default server and its variables.

mod url;

use std::{fmt, str::FromStr};

use folkmoot_core::types::text::suggest;

use crate::error::SettingError;

/// A service or a program that serves models. It is displayed and parsed as its name in team files.
///
/// ```
/// # use folkmoot_models::Provider;
/// let provider: Provider = "anthropic".parse()?;
/// assert_eq!(provider.key_variable(), "ANTHROPIC_API_KEY");
/// # Ok::<(), folkmoot_models::SettingError>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Provider {
    /// OpenAI, through Responses, or any other server that speaks Chat Completions.
    #[default]
    OpenAi,
    /// Any server that speaks OpenAI's Responses.
    OpenAiResponses,
    /// Anthropic's Messages.
    Anthropic,
    /// Google's Gemini.
    Gemini,
    /// Ollama.
    Ollama,
    /// Azure OpenAI.
    Azure,
    /// Alibaba's DashScope, which serves Qwen.
    DashScope,
    /// DeepSeek.
    DeepSeek,
    /// OpenRouter.
    OpenRouter,
    /// Mistral.
    Mistral,
    /// Gemini through Chat Completions.
    GeminiOpenAi,
    /// vLLM.
    Vllm,
    /// llama.cpp's server.
    LlamaCpp,
    /// Amazon Bedrock.
    Bedrock,
    /// Gemini and Claude on Google's Vertex AI.
    Vertex,
}

/// A format of requests and replies. Many providers share one.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Api {
    ChatCompletions,
    Responses,
    Anthropic,
    Gemini,
    Ollama,
    Converse,
}

struct Preset {
    provider: Provider,
    name: &'static str,
    api: Api,
    /// The default server. It is empty if each account or region has its own.
    url: &'static str,
    /// The prefix of the provider's environment variables.
    prefix: &'static str,
}

#[rustfmt::skip]
const PRESETS: [Preset; 15] = {
    const fn preset(provider: Provider, name: &'static str, api: Api, prefix: &'static str, url: &'static str) -> Preset {
        Preset { provider, name, api, url, prefix }
    }
    use Provider::*;
    [
        preset(OpenAi,          "openai",           Api::ChatCompletions,      "OPENAI",       "https://api.openai.com/v1"),
        preset(OpenAiResponses, "openai-responses", Api::Responses, "OPENAI",       "https://api.openai.com/v1"),
        preset(Anthropic,       "anthropic",        Api::Anthropic, "ANTHROPIC",    "https://api.anthropic.com"),
        preset(Gemini,          "gemini",           Api::Gemini,    "GEMINI",       "https://generativelanguage.googleapis.com"),
        preset(Ollama,          "ollama",           Api::Ollama,    "OLLAMA",       "http://localhost:11434"),
        preset(Azure,           "azure",            Api::ChatCompletions,      "AZURE_OPENAI", ""),
        preset(DashScope,       "dashscope",        Api::ChatCompletions,      "DASHSCOPE",    "https://dashscope.aliyuncs.com/compatible-mode/v1"),
        preset(DeepSeek,        "deepseek",         Api::ChatCompletions,      "DEEPSEEK",     "https://api.deepseek.com/v1"),
        preset(OpenRouter,      "openrouter",       Api::ChatCompletions,      "OPENROUTER",   "https://openrouter.ai/api/v1"),
        preset(Mistral,         "mistral",          Api::ChatCompletions,      "MISTRAL",      "https://api.mistral.ai/v1"),
        preset(GeminiOpenAi,    "gemini-openai",    Api::ChatCompletions,      "GEMINI",       "https://generativelanguage.googleapis.com/v1beta/openai"),
        preset(Vllm,            "vllm",             Api::ChatCompletions,      "VLLM",         "http://localhost:8000/v1"),
        preset(LlamaCpp,        "llama-cpp",        Api::ChatCompletions,      "LLAMA_CPP",    "http://localhost:8080/v1"),
        preset(Bedrock,         "bedrock",          Api::Converse,  "BEDROCK",      ""),
        preset(Vertex,          "vertex",           Api::Gemini,    "VERTEX",       ""),
    ]
};

impl Provider {
    /// Returns every provider.
    pub fn all() -> impl Iterator<Item = Self> {
        PRESETS.iter().map(|preset| preset.provider)
    }

    /// Returns the environment variable that usually holds the key, such as `OPENAI_API_KEY`.
    pub fn key_variable(self) -> String {
        match self {
            Self::Bedrock => "AWS_BEARER_TOKEN_BEDROCK".into(),
            _ => format!("{}_API_KEY", self.preset().prefix),
        }
    }

    /// Returns the environment variable that names another server, such as `OPENAI_BASE_URL`.
    pub fn url_variable(self) -> String {
        match self {
            Self::Azure => "AZURE_OPENAI_ENDPOINT".into(),
            Self::Bedrock => "AWS_ENDPOINT_URL_BEDROCK_RUNTIME".into(),
            _ => format!("{}_BASE_URL", self.preset().prefix),
        }
    }

    /// Returns whether the provider accepts a cloud's credentials instead of a key.
    pub fn is_cloud(self) -> bool {
        !self.cloud_setup_variables().is_empty()
    }

    /// Returns the environment variables that a cloud's model reads, other than that of its key.
    /// [`RemoteBuilder::variable`](crate::RemoteBuilder::variable) overrides them.
    pub fn cloud_variables(self) -> impl Iterator<Item = String> {
        let mut names: Vec<_> =
            self.cloud_setup_variables().iter().copied().map(String::from).collect();
        if self.is_cloud() {
            names.push(self.url_variable());
        }
        names.into_iter()
    }

    /// Returns the default server, or `None` if each account or region has its own.
    pub fn base_url(self) -> Option<&'static str> {
        Some(self.preset().url).filter(|url| !url.is_empty())
    }

    /// Returns whether the default server is on this machine, and so needs no key.
    pub fn is_local(self) -> bool {
        self.preset().url.starts_with("http://")
    }

    pub(crate) fn api(self) -> Api {
        self.preset().api
    }

    /// Returns the API for a model. The clouds serve Claude in Anthropic's API, and other models in
    /// their own.
    pub(crate) fn api_of(self, model: &str) -> Api {
        match self {
            Self::Bedrock | Self::Vertex if is_claude(model) => Api::Anthropic,
            _ => self.api(),
        }
    }

    /// Returns whether the provider's servers may have both Responses and Chat Completions.
    pub(crate) fn has_both_apis(self) -> bool {
        matches!(self, Self::OpenAi | Self::Azure)
    }

    /// Returns whether the provider is known to take a PDF in a request.
    pub(crate) fn takes_pdfs(self) -> bool {
        use Provider::*;
        self.is_cloud()
            || matches!(self, OpenAi | OpenAiResponses | Anthropic | Gemini | OpenRouter)
    }

    /// Returns the header that carries the key, and the prefix of its value.
    pub(crate) fn key_header(self) -> (&'static str, &'static str) {
        match self {
            Self::Anthropic => ("x-api-key", ""),
            Self::Gemini | Self::Vertex => ("x-goog-api-key", ""),
            Self::Azure => ("api-key", ""),
            _ => ("authorization", "Bearer "),
        }
    }

    /// Returns the variables that a cloud reads, other than those of its key and its server.
    fn cloud_setup_variables(self) -> &'static [&'static str] {
        match self {
            Self::Bedrock => &[
                "AWS_REGION",
                "AWS_DEFAULT_REGION",
                "AWS_PROFILE",
                "AWS_ACCESS_KEY_ID",
                "AWS_SECRET_ACCESS_KEY",
                "AWS_SESSION_TOKEN",
            ],
            Self::Vertex => &[
                "GOOGLE_CLOUD_PROJECT",
                "GOOGLE_CLOUD_LOCATION",
                "ANTHROPIC_VERTEX_PROJECT_ID",
                "CLOUD_ML_REGION",
                "GOOGLE_APPLICATION_CREDENTIALS",
                "GOOGLE_CLOUD_QUOTA_PROJECT",
            ],
            Self::Azure => &[
                "AZURE_TENANT_ID",
                "AZURE_CLIENT_ID",
                "AZURE_CLIENT_SECRET",
                "AZURE_CLIENT_CERTIFICATE_PATH",
                "AZURE_FEDERATED_TOKEN_FILE",
                "AZURE_TOKEN_CREDENTIALS",
            ],
            _ => &[],
        }
    }

    fn preset(self) -> &'static Preset {
        &PRESETS[self as usize]
    }
}

fn is_claude(model: &str) -> bool {
    model.contains("claude")
}

/// Returns whether a model on Bedrock needs text and tool calls in separate messages, and accepts
/// tools only when it is not streamed.
pub(crate) fn has_limited_tools_on_bedrock(model: &str) -> bool {
    model.contains("meta.llama") || model.contains("mistral.")
}

impl fmt::Display for Provider {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.preset().name)
    }
}

impl FromStr for Provider {
    type Err = SettingError;

    fn from_str(name: &str) -> Result<Self, SettingError> {
        if let Some(preset) = PRESETS.iter().find(|preset| preset.name == name) {
            return Ok(preset.provider);
        }
        let hint = suggest(name, PRESETS.iter().map(|preset| preset.name)).unwrap_or_default();
        Err(SettingError::new("provider", format!("cannot be `{name}`; {hint}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_provider_has_its_own_preset() {
        assert!(Provider::all().all(|provider| provider.preset().provider == provider));
    }
}
