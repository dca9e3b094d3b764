//! Who serves models, where, and in which API.

use std::{fmt, str::FromStr};

use folkmoot_core::types::text::suggest;
use reqwest::Url;

use crate::{
    bedrock, cloud,
    transport::{SettingError, parse_base, route},
};

/// A kind of server. Its name in team files is what it displays as, and parses from.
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

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Api {
    Chat,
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
    /// Empty if each account or region has its own.
    url: &'static str,
    /// The start of the names of its variables.
    stem: &'static str,
}

#[rustfmt::skip]
const PRESETS: [Preset; 15] = {
    const fn preset(provider: Provider, name: &'static str, api: Api, stem: &'static str, url: &'static str) -> Preset {
        Preset { provider, name, api, url, stem }
    }
    use Provider::*;
    [
        preset(OpenAi,          "openai",           Api::Chat,      "OPENAI",       "https://api.openai.com/v1"),
        preset(OpenAiResponses, "openai-responses", Api::Responses, "OPENAI",       "https://api.openai.com/v1"),
        preset(Anthropic,       "anthropic",        Api::Anthropic, "ANTHROPIC",    "https://api.anthropic.com"),
        preset(Gemini,          "gemini",           Api::Gemini,    "GEMINI",       "https://generativelanguage.googleapis.com"),
        preset(Ollama,          "ollama",           Api::Ollama,    "OLLAMA",       "http://localhost:11434"),
        preset(Azure,           "azure",            Api::Chat,      "AZURE_OPENAI", ""),
        preset(DashScope,       "dashscope",        Api::Chat,      "DASHSCOPE",    "https://dashscope.aliyuncs.com/compatible-mode/v1"),
        preset(DeepSeek,        "deepseek",         Api::Chat,      "DEEPSEEK",     "https://api.deepseek.com/v1"),
        preset(OpenRouter,      "openrouter",       Api::Chat,      "OPENROUTER",   "https://openrouter.ai/api/v1"),
        preset(Mistral,         "mistral",          Api::Chat,      "MISTRAL",      "https://api.mistral.ai/v1"),
        preset(GeminiOpenAi,    "gemini-openai",    Api::Chat,      "GEMINI",       "https://generativelanguage.googleapis.com/v1beta/openai"),
        preset(Vllm,            "vllm",             Api::Chat,      "VLLM",         "http://localhost:8000/v1"),
        preset(LlamaCpp,        "llama-cpp",        Api::Chat,      "LLAMA_CPP",    "http://localhost:8080/v1"),
        preset(Bedrock,         "bedrock",          Api::Converse,  "BEDROCK",      ""),
        preset(Vertex,          "vertex",           Api::Gemini,    "VERTEX",       ""),
    ]
};

impl Provider {
    /// Every one.
    pub fn all() -> impl Iterator<Item = Self> {
        PRESETS.iter().map(|preset| preset.provider)
    }

    /// The variable in which its key is usually kept, such as `OPENAI_API_KEY`.
    pub fn key_variable(self) -> String {
        match self {
            Self::Bedrock => "AWS_BEARER_TOKEN_BEDROCK".into(),
            _ => format!("{}_API_KEY", self.preset().stem),
        }
    }

    /// The variable that names another server for it.
    #[doc(hidden)]
    pub fn url_variable(self) -> String {
        match self {
            Self::Azure => "AZURE_OPENAI_ENDPOINT".into(),
            Self::Bedrock => "AWS_ENDPOINT_URL_BEDROCK_RUNTIME".into(),
            _ => format!("{}_BASE_URL", self.preset().stem),
        }
    }

    /// Whether it takes a cloud's credentials in the place of a key.
    #[doc(hidden)]
    pub fn is_cloud(self) -> bool {
        !cloud::variables(self).is_empty()
    }

    /// The variables that a cloud's model reads by itself.
    #[doc(hidden)]
    pub fn cloud_variables(self) -> impl Iterator<Item = String> {
        let others = cloud::variables(self).iter().copied().map(String::from);
        others.chain(self.is_cloud().then(|| self.url_variable()))
    }

    /// Its usual server, unless each account has its own.
    #[doc(hidden)]
    pub fn base_url(self) -> Option<&'static str> {
        Some(self.preset().url).filter(|url| !url.is_empty())
    }

    /// Whether its usual server is on this machine, and so needs no key.
    #[doc(hidden)]
    pub fn is_local(self) -> bool {
        self.preset().url.starts_with("http://")
    }

    pub(crate) fn api(self) -> Api {
        self.preset().api
    }

    /// The clouds serve Claude in its maker's API, and other models in their own.
    pub(crate) fn api_of(self, model: &str) -> Api {
        match self {
            Self::Bedrock | Self::Vertex if is_claude(model) => Api::Anthropic,
            _ => self.api(),
        }
    }

    /// Whether its servers may speak Responses as well as Chat Completions.
    pub(crate) fn has_both_apis(self) -> bool {
        matches!(self, Self::OpenAi | Self::Azure)
    }

    /// Whether the server is OpenAI's or Azure's own, whose current models take tools only in Responses.
    pub(crate) fn is_own_host(self, url: &Url) -> bool {
        let domains: &[&str] = match self {
            Self::OpenAi => &[".api.openai.com"],
            Self::Azure => {
                &[".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com"]
            }
            _ => &[],
        };
        let host = format!(".{}", url.host_str().unwrap_or_default());
        domains.iter().any(|domain| host.ends_with(domain))
    }

    /// Where a server of Chat Completions would have Responses. Azure has it only in v1.
    pub(crate) fn responses_url(self, base: &str) -> Result<Url, SettingError> {
        let mut url = self.url(base, "", false, None)?;
        let root = url.path().trim_end_matches("/chat/completions").to_owned();
        url.set_path(&format!("{root}/responses"));
        Ok(url)
    }

    /// The header that carries a key, and the text before it there.
    pub(crate) fn key_header(self) -> (&'static str, &'static str) {
        match self {
            Self::Anthropic => ("x-api-key", ""),
            Self::Gemini | Self::Vertex => ("x-goog-api-key", ""),
            Self::Azure => ("api-key", ""),
            _ => ("authorization", "Bearer "),
        }
    }

    /// Where requests for a model go. Only Azure has an `api_version`.
    pub(crate) fn url(
        self,
        base: &str,
        model: &str,
        stream: bool,
        api_version: Option<&str>,
    ) -> Result<Url, SettingError> {
        let under = |suffixes: &[&str], segments: &[&str]| {
            let mut url = parse_base(base)?;
            let path = url.path().trim_end_matches('/');
            let root = suffixes
                .iter()
                .fold(path, |path, suffix| path.strip_suffix(suffix).unwrap_or(path))
                .to_owned();
            url.set_path(&root);
            _ = url.path_segments_mut().map(|mut path| _ = path.pop_if_empty().extend(segments));
            Ok::<_, SettingError>(url)
        };
        let with_query = |mut url: Url, name, value| {
            url.query_pairs_mut().append_pair(name, value);
            url
        };
        match (self.api(), api_version) {
            (Api::Chat, Some(version)) => {
                let url = under(
                    &["/v1", "/openai"],
                    &["openai", "deployments", model, "chat", "completions"],
                )?;
                Ok(with_query(url, "api-version", version))
            }
            (Api::Chat, None) if self == Self::Azure => {
                under(&["/v1", "/openai"], &["openai", "v1", "chat", "completions"])
            }
            (Api::Chat, None) => route(base, "/v1", "/chat/completions"),
            (Api::Responses, _) => route(base, "/v1", "/responses"),
            (Api::Anthropic, _) => under(&["/messages", "/v1"], &["v1", "messages"]),
            (Api::Ollama, _) => under(&["/chat", "/api", "/v1"], &["api", "chat"]),
            (Api::Converse, _) => {
                let mut url = under(&[], &["model", model, bedrock::operation(model, stream)])?;
                // Amazon's SDKs escape the colons of an id too.
                let path = url.path().replace(':', "%3A");
                url.set_path(&path);
                Ok(url)
            }
            (Api::Gemini, _) => {
                let method = if stream { "streamGenerateContent" } else { "generateContent" };
                let version = if base.trim().trim_end_matches('/').ends_with("/v1") {
                    "v1"
                } else {
                    "v1beta"
                };
                let call = format!("{}:{method}", model.strip_prefix("models/").unwrap_or(model));
                let url = under(&["/v1beta", "/v1"], &[version, "models", &call])?;
                Ok(if stream { with_query(url, "alt", "sse") } else { url })
            }
        }
    }

    fn preset(self) -> &'static Preset {
        &PRESETS[self as usize]
    }
}

pub(crate) fn is_claude(model: &str) -> bool {
    model.contains("claude")
}

impl fmt::Display for Provider {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.preset().name)
    }
}

impl FromStr for Provider {
    type Err = SettingError;

    fn from_str(name: &str) -> Result<Self, SettingError> {
        PRESETS.iter().find(|preset| preset.name == name).map(|preset| preset.provider).ok_or_else(
            || {
                let hint =
                    suggest(name, PRESETS.iter().map(|preset| preset.name)).unwrap_or_default();
                SettingError::new("provider", format!("cannot be `{name}`; {hint}"))
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_provider_has_its_own_preset() {
        assert!(Provider::all().all(|provider| provider.preset().provider == provider));
    }

    #[test]
    fn no_version_is_doubled_and_a_models_name_stays_one_segment() -> Result<(), SettingError> {
        for (provider, bases, version, expected) in [
            (Provider::Anthropic, &["/x", "/x/v1/", "/x/v1/messages"][..], None, "/x/v1/messages"),
            (Provider::Ollama, &["", "/v1", "/api/"], None, "/api/chat"),
            (Provider::OpenAiResponses, &["", "/v1"], None, "/v1/responses"),
            (
                Provider::Gemini,
                &["/", "/v1beta"],
                None,
                "/v1beta/models/..%2Fm%3F:streamGenerateContent?alt=sse",
            ),
            (
                Provider::Gemini,
                &["/v1"],
                None,
                "/v1/models/..%2Fm%3F:streamGenerateContent?alt=sse",
            ),
            (Provider::Azure, &["/", "/openai/v1/"], None, "/openai/v1/chat/completions"),
            (
                Provider::Azure,
                &["/"],
                Some("1&2"),
                "/openai/deployments/..%2Fm%3F/chat/completions?api-version=1%262",
            ),
        ] {
            for base in bases {
                assert_eq!(
                    provider.url(&format!("http://h{base}"), "../m?", true, version)?.as_str(),
                    format!("http://h{expected}")
                );
            }
        }
        Ok(())
    }
}
