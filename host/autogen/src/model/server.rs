//! Where a client sends its requests, and with which key.

use url::{Host, Url};

use crate::{
    json::{Object, Result},
    names::slug,
    secrets::Secrets,
};

/// What an export has in the place of a key.
const MASK: &str = "**********";
const OPENAI: &str = "https://api.openai.com/v1";

/// With no `base_url`, AutoGen tells the server, and the variable with its key, by the model's name.
const BY_PREFIX: [(&str, &str, &str); 3] = [
    ("gemini-", "https://generativelanguage.googleapis.com/v1beta/openai/", "GEMINI_API_KEY"),
    ("claude-", "https://api.anthropic.com/v1/", "ANTHROPIC_API_KEY"),
    ("Llama-", "https://api.llama.com/compat/v1/", "LLAMA_API_KEY"),
];

pub(super) struct Server<'a> {
    /// `None` is the provider's own.
    pub(super) url: Option<&'a str>,
    /// Where its key is looked for. A server on one's own network is presumed to need none.
    variable: Option<String>,
}

impl<'a> Server<'a> {
    /// A provider's usual server, or the one that is given.
    pub(super) fn of(usual: &str, variable: &str, given: Option<&'a str>) -> Self {
        let url = given.filter(|url| url.trim_end_matches('/') != usual);
        Self { url, variable: url.map_or(Some(variable.into()), variable_of) }
    }

    /// Only Microsoft's own hosts get the usual key.
    pub(super) fn azure(url: &'a str) -> Self {
        let variable =
            if is_azures_own(url) { Some("AZURE_OPENAI_API_KEY".into()) } else { variable_of(url) };
        Self { url: Some(url), variable }
    }

    pub(super) fn is_azures_own(&self) -> bool {
        self.url.is_some_and(is_azures_own)
    }

    pub(super) fn find(model: &str, config: &mut Object<'a>) -> Result<Self> {
        let given = config.text("base_url")?;
        let is = |known: &str, url: &str| known.trim_end_matches('/') == url.trim_end_matches('/');
        let known = BY_PREFIX.iter().find(|(prefix, known, _)| match given {
            Some(url) => is(known, url),
            None => model.starts_with(prefix),
        });
        Ok(match (known, given.filter(|url| !is(OPENAI, url))) {
            (Some((_, url, variable)), _) => {
                Self { url: Some(url), variable: Some((*variable).into()) }
            }
            (None, None) => Self { url: None, variable: Some("OPENAI_API_KEY".into()) },
            (None, Some(url)) => Self { url: Some(url), variable: variable_of(url) },
        })
    }

    /// The value of `api_key`.
    pub(super) fn key(&self, config: &mut Object, secrets: &mut Secrets) -> Result<Option<String>> {
        let given = config.text("api_key")?;
        let node = config.get("api_key").unwrap_or_else(|| config.node.clone());
        match (given, &self.variable) {
            (Some(key), variable) if key != MASK => {
                Ok(Some(secrets.hide(&node, variable.as_deref().unwrap_or("API_KEY"), key)))
            }
            (_, Some(variable)) => {
                node.remark(
                    format!("the key is masked or left out, so it is read from {variable}"),
                    format!("set {variable}, or put it in a .env beside the team's file"),
                );
                Ok(self.url.map(|_| format!("${{{variable}}}")))
            }
            (Some(_), None) => {
                node.warn("the key is masked, so none is sent", IF_NEEDED);
                Ok(None)
            }
            (None, None) => {
                node.remark(
                    "no key is sent, where AutoGen would send the provider's usual one",
                    IF_NEEDED,
                );
                Ok(None)
            }
        }
    }
}

const IF_NEEDED: &str = r#"if the server needs one, make `api_key` "${NAME}", and set NAME"#;

fn is_azures_own(url: &str) -> bool {
    let endings = [".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com"];
    let is_own = |host: &str| endings.iter().any(|ending| host.ends_with(ending));
    Url::parse(url).is_ok_and(|url| url.scheme() == "https" && url.host_str().is_some_and(is_own))
}

/// A variable that is named after a public host, so that no server gets a key meant for another.
fn variable_of(url: &str) -> Option<String> {
    let url = Url::parse(url).ok()?;
    let Host::Domain(domain) = url.host()? else { return None };
    let domain = domain.trim_end_matches('.');
    let (_, ending) = domain.rsplit_once('.')?;
    let is_public = !matches!(ending, "local" | "localhost" | "internal" | "lan");
    let name = slug(domain, "server").to_ascii_uppercase();
    is_public.then(|| format!("KEY_FOR_{name}"))
}
