//! Builds the URL of a model at Amazon, Google or Azure, and decides whether it gets the cloud's
//! credentials.

mod bedrock;
mod vertex;

use reqwest::Url;

use crate::{
    base_url::parse_base,
    credentials::{self, Credentials},
    error::SettingError,
    provider::Provider,
    settings::Settings,
    variables::Variables,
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
pub(crate) struct CloudSettings {
    pub(crate) region: Option<String>,
    pub(crate) project: Option<String>,
    /// Whether to use the cloud's credentials, if the user has chosen.
    pub(crate) credentials: Option<bool>,
    pub(crate) variables: Variables,
}

/// Where a model's requests go, and the credentials that authorize them if there is no key.
pub(crate) struct Target {
    pub(crate) url: Url,
    pub(crate) credentials: Option<Credentials>,
}

impl CloudSettings {
    /// Returns the server that the cloud's environment variable names.
    pub(crate) fn server(&self, provider: Provider) -> Option<String> {
        if provider.is_cloud() { self.variables.get(&provider.url_variable()) } else { None }
    }

    /// Returns whether requests get the cloud's credentials. A server that only `base_url` names
    /// gets them only if the user asks for that.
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

    /// Returns the target of a model at any provider. Only Bedrock and Vertex AI work without a
    /// `base`.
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
                let credentials = if uses_credentials {
                    let scope = azure_scope(base).unwrap_or(AZURE_SCOPE);
                    Some(credentials::entra_credentials(&self.variables, scope)?)
                } else {
                    None
                };
                Ok(Target { url, credentials })
            }
            (_, None) => {
                let message = format!("is needed, or else {}", provider.url_variable());
                Err(SettingError::new("base_url", message))
            }
        }
    }
}

/// Returns the scope of the tokens for a server, or `None` if the server is not Azure's own.
fn azure_scope(base: &str) -> Option<&'static str> {
    let url = parse_base(base).ok().filter(|url| url.scheme() == "https")?;
    let host = url.host_str()?;
    AZURE_HOSTS.iter().find(|(suffix, _)| host.ends_with(suffix)).map(|(_, scope)| *scope)
}

/// A region becomes part of a host name, so it must not be able to name another host.
fn checked_region(region: String) -> Result<String, SettingError> {
    let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    if region.is_empty() || !region.bytes().all(is_allowed) {
        let message =
            format!("cannot be `{region}`: it has only small letters, digits and hyphens");
        return Err(SettingError::new("region", message));
    }
    Ok(region)
}

#[cfg(all(test, feature = "entra"))]
mod tests {
    use super::*;

    #[test]
    fn by_default_credentials_go_only_to_the_clouds_own_hosts() {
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
            let uses = CloudSettings::default().uses_credentials(provider, base, has_key);
            assert_eq!(uses, expected, "{provider} at {base:?}");
        }
    }
}
