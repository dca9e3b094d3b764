//! Finds a model at Amazon, Google or Azure, and decides whether the cloud's credentials go to it.

mod bedrock;
mod vertex;

use std::{collections::BTreeMap, env};

use reqwest::Url;

use crate::{
    Provider,
    ask::Settings,
    credentials::Credentials,
    transport::{SettingError, parse_base},
};

/// Azure's own hosts, each with the scope of its tokens.
const AZURE_HOSTS: [(&str, &str); 7] = [
    (".openai.azure.com", AZURE_SCOPE),
    (".cognitiveservices.azure.com", AZURE_SCOPE),
    (".services.ai.azure.com", AZURE_SCOPE),
    (".openai.azure.us", "https://cognitiveservices.azure.us/.default"),
    (".cognitiveservices.azure.us", "https://cognitiveservices.azure.us/.default"),
    (".openai.azure.cn", "https://cognitiveservices.azure.cn/.default"),
    (".cognitiveservices.azure.cn", "https://cognitiveservices.azure.cn/.default"),
];
const AZURE_SCOPE: &str = "https://cognitiveservices.azure.com/.default";

/// The settings that only the clouds have.
#[derive(Default)]
pub(crate) struct Cloud {
    pub(crate) region: Option<String>,
    pub(crate) project: Option<String>,
    /// Whether to use the cloud's credentials, if the user has said.
    pub(crate) credentials: Option<bool>,
    pub(crate) variables: Variables,
}

/// Variables that were given, and behind them the environment.
#[derive(Clone, Default)]
pub(crate) struct Variables(pub(crate) BTreeMap<String, String>);

impl Variables {
    /// A blank one counts as unset.
    pub(crate) fn get(&self, name: &str) -> Option<String> {
        let value = self.0.get(name).cloned().or_else(|| env::var(name).ok())?;
        Some(value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    fn first(&self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| self.get(name))
    }
}

/// Where a model's requests go, and what authorizes them if no key does.
pub(crate) struct Target {
    pub(crate) url: Url,
    pub(crate) credentials: Option<Credentials>,
}

impl Cloud {
    /// The server that a cloud's variable names.
    pub(crate) fn server(&self, provider: Provider) -> Option<String> {
        if provider.is_cloud() { self.variables.get(&provider.url_variable()) } else { None }
    }

    /// Unless they are asked for, credentials never go to a server that a setting merely names.
    pub(crate) fn uses_credentials(
        &self,
        provider: Provider,
        base_url: Option<&str>,
        has_key: bool,
    ) -> bool {
        let is_usual = match provider {
            Provider::Bedrock | Provider::Vertex => base_url.is_none(),
            Provider::Azure => {
                cfg!(feature = "entra") && base_url.is_none_or(|base| azure_scope(base).is_some())
            }
            _ => return false,
        };
        self.credentials.unwrap_or(is_usual && !has_key)
    }

    /// For any provider. Only Bedrock and Vertex AI can do without a `base`.
    pub(crate) fn target(
        &self,
        settings: &Settings,
        base: Option<&str>,
        api_version: Option<&str>,
        uses_credentials: bool,
    ) -> Result<Target, SettingError> {
        let provider = settings.provider;
        match (provider, base) {
            (Provider::Bedrock, _) => bedrock::target(self, settings, base, uses_credentials),
            (Provider::Vertex, _) => vertex::target(self, settings, base, uses_credentials),
            (_, Some(base)) => {
                let url = provider.url(base, &settings.model, settings.stream, api_version)?;
                let entra = || {
                    Credentials::entra(&self.variables, azure_scope(base).unwrap_or(AZURE_SCOPE))
                };
                Ok(Target { url, credentials: uses_credentials.then(entra).transpose()? })
            }
            (_, None) => {
                let fault = format!("is needed, or else {}", provider.url_variable());
                Err(SettingError::new("base_url", fault))
            }
        }
    }
}

/// The variables that a cloud reads, beside those of its key and its server.
pub(crate) fn variables(provider: Provider) -> &'static [&'static str] {
    match provider {
        Provider::Bedrock => &[
            "AWS_REGION",
            "AWS_DEFAULT_REGION",
            "AWS_PROFILE",
            "AWS_ACCESS_KEY_ID",
            "AWS_SECRET_ACCESS_KEY",
            "AWS_SESSION_TOKEN",
        ],
        Provider::Vertex => &[
            "GOOGLE_CLOUD_PROJECT",
            "GOOGLE_CLOUD_LOCATION",
            "ANTHROPIC_VERTEX_PROJECT_ID",
            "CLOUD_ML_REGION",
            "GOOGLE_APPLICATION_CREDENTIALS",
            "GOOGLE_CLOUD_QUOTA_PROJECT",
        ],
        Provider::Azure => &[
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

/// `None` is a host that is not Azure's own.
fn azure_scope(base: &str) -> Option<&'static str> {
    let url = parse_base(base).ok().filter(|url| url.scheme() == "https")?;
    let host = url.host_str()?;
    AZURE_HOSTS.iter().find(|(ending, _)| host.ends_with(ending)).map(|(_, scope)| *scope)
}

/// A region becomes a part of a host's name, so it must not be able to name another host.
fn checked_region(region: String) -> Result<String, SettingError> {
    let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    if region.is_empty() || !region.bytes().all(is_allowed) {
        let fault = format!("cannot be `{region}`: it has only small letters, digits and hyphens");
        return Err(SettingError::new("region", fault));
    }
    Ok(region)
}

#[cfg(all(test, feature = "entra"))]
mod tests {
    use super::*;

    #[test]
    fn credentials_go_unasked_only_to_the_clouds_own_hosts() {
        for (provider, base, has_key, expected) in [
            (Provider::Bedrock, None, false, true),
            (Provider::Bedrock, None, true, false),
            (Provider::Vertex, Some("https://a.openai.azure.com"), false, false),
            (Provider::Azure, Some("https://a.openai.azure.com/openai/v1"), false, true),
            (Provider::Azure, Some("https://a.openai.azure.com"), true, false),
            (Provider::Azure, Some("http://a.openai.azure.com"), false, false),
            (Provider::Azure, Some("https://a.openai.azure.com.example"), false, false),
            (Provider::Azure, Some("https://example.com/.openai.azure.com"), false, false),
        ] {
            let uses = Cloud::default().uses_credentials(provider, base, has_key);
            assert_eq!(uses, expected, "{provider} at {base:?}");
        }
    }
}
