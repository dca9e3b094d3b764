//! The URL that a provider's requests go to.

use reqwest::Url;

use super::{Api, Provider, is_claude};
use crate::{
    base_url::{join_segments, route},
    error::SettingError,
};

/// What users may leave at the end of the `base_url` of an Azure resource.
const AZURE_SUFFIXES: &[&str] = &["/v1", "/openai"];

impl Provider {
    /// Returns the URL for a model's requests. Only Azure has an `api_version`.
    pub(crate) fn url(
        self,
        base: &str,
        model: &str,
        stream: bool,
        api_version: Option<&str>,
    ) -> Result<Url, SettingError> {
        match (self.api(), api_version) {
            (Api::ChatCompletions, Some(version)) => {
                let segments = ["openai", "deployments", model, "chat", "completions"];
                let mut url = join_segments(base, AZURE_SUFFIXES, &segments)?;
                url.query_pairs_mut().append_pair("api-version", version);
                Ok(url)
            }
            (Api::ChatCompletions, None) if self == Self::Azure => {
                join_segments(base, AZURE_SUFFIXES, &["openai", "v1", "chat", "completions"])
            }
            (Api::ChatCompletions, None) => route(base, "/v1", "/chat/completions"),
            (Api::Responses, _) => route(base, "/v1", "/responses"),
            (Api::Anthropic, _) => join_segments(base, &["/messages", "/v1"], &["v1", "messages"]),
            (Api::Ollama, _) => join_segments(base, &["/chat", "/api", "/v1"], &["api", "chat"]),
            (Api::Converse, _) => bedrock_url(base, model, stream),
            (Api::Gemini, _) => gemini_url(base, model, stream),
        }
    }

    /// Returns where a server of Chat Completions would have Responses. Azure has it only in v1.
    pub(crate) fn responses_url(self, base: &str) -> Result<Url, SettingError> {
        let mut url = self.url(base, "", false, None)?;
        let root = url.path().trim_end_matches("/chat/completions").to_owned();
        url.set_path(&format!("{root}/responses"));
        Ok(url)
    }

    /// Returns whether the server is OpenAI's or Azure's own. Their current models accept tools
    /// only in Responses.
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
}

fn bedrock_url(base: &str, model: &str, stream: bool) -> Result<Url, SettingError> {
    let operation = if is_claude(model) {
        if stream { "invoke-with-response-stream" } else { "invoke" }
    } else if stream {
        "converse-stream"
    } else {
        "converse"
    };
    let mut url = join_segments(base, &[], &["model", model, operation])?;
    // Amazon's SDKs also escape the colons in a model's id.
    let path = url.path().replace(':', "%3A");
    url.set_path(&path);
    Ok(url)
}

fn gemini_url(base: &str, model: &str, stream: bool) -> Result<Url, SettingError> {
    let method = if stream { "streamGenerateContent" } else { "generateContent" };
    let is_v1 = base.trim().trim_end_matches('/').ends_with("/v1");
    let version = if is_v1 { "v1" } else { "v1beta" };
    let operation = format!("{}:{method}", model.strip_prefix("models/").unwrap_or(model));
    let mut url = join_segments(base, &["/v1beta", "/v1"], &[version, "models", &operation])?;
    if stream {
        url.query_pairs_mut().append_pair("alt", "sse");
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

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
