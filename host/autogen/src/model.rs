//! Model clients, as the `[models]` tables that all the teams share.

use std::collections::HashMap;

use serde_json::Map;
use url::{Host, Url};

use crate::{
    json::{Node, Object, Result},
    names::{Names, slug},
    secrets::Secrets,
    writer::{Table, Writer, span},
};

/// The table that an agent uses when it names none.
pub(crate) const DEFAULT: &str = "default";
/// What an export has in the place of a key.
const MASK: &str = "**********";
const OPENAI: &str = "https://api.openai.com/v1";

/// With no `base_url`, AutoGen tells the server, and the variable with its key, by the model's name.
const BY_PREFIX: [(&str, &str, &str); 3] = [
    ("gemini-", "https://generativelanguage.googleapis.com/v1beta/openai/", "GEMINI_API_KEY"),
    ("claude-", "https://api.anthropic.com/v1/", "ANTHROPIC_API_KEY"),
    ("Llama-", "https://api.llama.com/compat/v1/", "LLAMA_API_KEY"),
];

/// What AutoGen puts into each request as it is.
const PASSED_ON: [&str; 10] = [
    "frequency_penalty",
    "logit_bias",
    "parallel_tool_calls",
    "presence_penalty",
    "reasoning_effort",
    "response_format",
    "seed",
    "stop",
    "top_p",
    "user",
];

#[derive(Default)]
pub(crate) struct Models {
    names: Names,
    by_identity: HashMap<String, String>,
    tables: Vec<(String, Table)>,
}

impl Models {
    /// The name of the client's table. Clients that are alike share one, and the first is the default.
    pub(crate) fn add(
        &mut self,
        node: &Node,
        stream: bool,
        secrets: &mut Secrets,
    ) -> Result<String> {
        let (class, mut config) = node.component()?;
        if !matches!(class, "OpenAIChatCompletionClient" | "openai_chat_completion_client") {
            return Err(node.unsupported(
                "model client",
                "use OpenAIChatCompletionClient, whose `base_url` may be any server that speaks Chat Completions",
            ));
        }
        let model = config.need("model")?.text()?;
        let table = table(model, &mut config, stream, secrets)?;
        let name = self.by_identity.entry(table.identity()).or_insert_with(|| {
            let wanted = if self.tables.is_empty() { DEFAULT.into() } else { slug(model, "model") };
            let name = self.names.claim(&wanted);
            self.tables.push((name.clone(), table));
            name
        });
        Ok(name.clone())
    }

    pub(crate) fn write(&self, writer: &mut Writer) {
        for (name, table) in &self.tables {
            writer.table(&format!("[models.{name}]"), table);
        }
    }
}

fn table(model: &str, config: &mut Object, stream: bool, secrets: &mut Secrets) -> Result<Table> {
    let mut table = Table::new(&config.node.place);
    table.set("provider", "openai");
    table.set("model", model);
    let server = Server::find(model, config)?;
    let url = server.url.map(|url| secrets.screen(&config.node, "base_url", url));
    table.set_template("base_url", url);
    table.set_template("api_key", server.key(config, secrets)?);
    table.set("stream", (!stream).then_some(false));
    table.set("temperature", config.get("temperature").map(|node| node.value.clone()));
    if let Some(tokens) = config.count("max_tokens")? {
        table.set("max_output_tokens", tokens);
        table.set("legacy_max_tokens", server.url.map(|_| true));
    }
    table.set("timeout", config.seconds("timeout")?.map(span));
    table.set("max_retries", config.count("max_retries")?);
    let passed_on =
        PASSED_ON.iter().filter_map(|key| Some(((*key).into(), config.filled(key)?.value.clone())));
    table.set("extra_body", Some(passed_on.collect::<Map<_, _>>()).filter(|body| !body.is_empty()));

    for key in ["organization", "default_headers"] {
        if let Some(node) = config.filled(key) {
            node.warn(format!("`{key}` is not sent"), "use a key that is enough by itself");
        }
    }
    // AutoGen reads only the first of `n` replies. Here speakers are always named in the text, usage
    // is always asked for, and the server is the judge of what its model can do.
    config.skip(&["n", "add_name_prefixes", "include_name_in_message", "stream_options"]);
    config.skip(&["model_info", "model_capabilities"]);
    Ok(table)
}

struct Server<'a> {
    /// `None` is OpenAI's own.
    url: Option<&'a str>,
    /// Where its key is looked for. A server on one's own network is presumed to need none.
    variable: Option<String>,
}

impl<'a> Server<'a> {
    fn find(model: &str, config: &mut Object<'a>) -> Result<Self> {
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
    fn key(&self, config: &mut Object, secrets: &mut Secrets) -> Result<Option<String>> {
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
                node.remark("no key is sent, where AutoGen would send OPENAI_API_KEY", IF_NEEDED);
                Ok(None)
            }
        }
    }
}

const IF_NEEDED: &str = r#"if the server needs one, make `api_key` "${NAME}", and set NAME"#;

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
