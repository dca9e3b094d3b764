//! Where a client sends its requests, and with which key.

use url::{Host, Url};

use crate::{
    json::{Object, Result},
    names::slug,
    secrets::Secrets,
};

/// What an export has instead of a key.
const MASK: &str = "**********";
const OPENAI_URL: &str = "https://api.openai.com/v1";

/// A server that AutoGen's OpenAI client chooses by the model's name, if it has no `base_url`.
struct KnownServer {
    model_prefix: &'static str,
    url: &'static str,
    key_variable: &'static str,
}

const KNOWN_SERVERS: [KnownServer; 3] = [
    KnownServer {
        model_prefix: "gemini-",
        url: "https://generativelanguage.googleapis.com/v1beta/openai/",
        key_variable: "GEMINI_API_KEY",
    },
    KnownServer {
        model_prefix: "claude-",
        url: "https://api.anthropic.com/v1/",
        key_variable: "ANTHROPIC_API_KEY",
    },
    KnownServer {
        model_prefix: "Llama-",
        url: "https://api.llama.com/compat/v1/",
        key_variable: "LLAMA_API_KEY",
    },
];

pub(super) struct Server<'a> {
    /// `None` means the provider's own server.
    pub(super) url: Option<&'a str>,
    /// The variable that holds the key. A server on a private network is assumed to need no key.
    key_variable: Option<String>,
}

impl<'a> Server<'a> {
    /// Returns the server at `given_url`, or else the provider's own.
    pub(super) fn new(usual_url: &str, usual_variable: &str, given_url: Option<&'a str>) -> Self {
        match given_url {
            Some(url) if url.trim_end_matches('/') != usual_url => Self::third_party(url),
            _ => Self { url: None, key_variable: Some(usual_variable.into()) },
        }
    }

    fn third_party(url: &'a str) -> Self {
        Self { url: Some(url), key_variable: key_variable_for(url) }
    }

    /// Only Microsoft's own hosts get the usual key.
    pub(super) fn azure(url: &'a str) -> Self {
        if !is_azures_own(url) {
            return Self::third_party(url);
        }
        Self { url: Some(url), key_variable: Some("AZURE_OPENAI_API_KEY".into()) }
    }

    pub(super) fn is_azures_own(&self) -> bool {
        self.url.is_some_and(is_azures_own)
    }

    /// Returns the server of AutoGen's OpenAI client, which also reaches other providers.
    pub(super) fn openai(model: &str, config: &mut Object<'a>) -> Result<Self> {
        let given_url = config.text("base_url")?;
        let known = KNOWN_SERVERS.iter().find(|known| match given_url {
            Some(url) => known.url.trim_end_matches('/') == url.trim_end_matches('/'),
            None => model.starts_with(known.model_prefix),
        });
        Ok(match known {
            Some(known) => {
                Self { url: Some(known.url), key_variable: Some(known.key_variable.into()) }
            }
            None => Self::new(OPENAI_URL, "OPENAI_API_KEY", given_url),
        })
    }

    /// Returns the value of the table's `api_key`, if it needs one.
    pub(super) fn api_key(
        &self,
        config: &mut Object,
        secrets: &mut Secrets,
    ) -> Result<Option<String>> {
        let given = config.text("api_key")?;
        let node = config.get("api_key").unwrap_or_else(|| config.node.clone());
        match (given, &self.key_variable) {
            (Some(key), variable) if key != MASK => {
                Ok(Some(secrets.hide(&node, variable.as_deref().unwrap_or("API_KEY"), key)))
            }
            (_, Some(variable)) => {
                node.remark(
                    format!("the key is masked or left out, so it is read from {variable}"),
                    format!("set {variable}, or put it in a .env beside the team's file"),
                );
                // A provider's own server reads its usual variable without being told.
                Ok(if self.url.is_some() { Some(format!("${{{variable}}}")) } else { None })
            }
            (Some(_), None) => {
                node.warn("the key is masked, so none is sent", SET_KEY_HINT);
                Ok(None)
            }
            (None, None) => {
                node.remark(
                    "no key is sent, where AutoGen would send the provider's usual one",
                    SET_KEY_HINT,
                );
                Ok(None)
            }
        }
    }
}

const SET_KEY_HINT: &str = r#"if the server needs one, make `api_key` "${NAME}", and set NAME"#;

fn is_azures_own(url: &str) -> bool {
    let endings = [".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com"];
    let is_own = |host: &str| endings.iter().any(|ending| host.ends_with(ending));
    Url::parse(url).is_ok_and(|url| url.scheme() == "https" && url.host_str().is_some_and(is_own))
}

/// Returns a variable that is named after a public host, so that no server gets a key meant for another.
fn key_variable_for(url: &str) -> Option<String> {
    let url = Url::parse(url).ok()?;
    let Host::Domain(domain) = url.host()? else { return None };
    let domain = domain.trim_end_matches('.');
    let (_, ending) = domain.rsplit_once('.')?;
    if matches!(ending, "local" | "localhost" | "internal" | "lan") {
        return None;
    }
    Some(format!("KEY_FOR_{}", slug(domain, "server").to_ascii_uppercase()))
}
