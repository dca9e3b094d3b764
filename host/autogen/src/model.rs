//! Model clients, as the `[models]` tables that all the teams share.

mod clients;
mod server;

use std::collections::HashMap;

use serde_json::Map;

use crate::{
    json::{Node, Object, Result},
    names::{Names, slug},
    secrets::Secrets,
    writer::{Table, Writer, span},
};

/// The table that an agent uses when it names none.
pub(crate) const DEFAULT: &str = "default";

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
        let client = match class {
            "OpenAIChatCompletionClient" | "openai_chat_completion_client" => clients::openai,
            "AzureOpenAIChatCompletionClient" => clients::azure,
            "AnthropicChatCompletionClient" => clients::anthropic,
            "AnthropicBedrockChatCompletionClient" => clients::bedrock,
            "OllamaChatCompletionClient" => clients::ollama,
            _ => {
                return Err(node.unsupported(
                    "model client",
                    "use the client for OpenAI, Azure OpenAI, Anthropic, Bedrock or Ollama",
                ));
            }
        };
        let (model, mut table) = (config.need("model")?.text()?, Table::new(&config.node.place));
        client(model, &mut config, &mut table, secrets)?;
        common(&mut config, &mut table, secrets)?;
        table.set("stream", (!stream).then_some(false));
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

/// What every client has.
fn common(config: &mut Object, table: &mut Table, secrets: &mut Secrets) -> Result<()> {
    table.set("timeout", config.seconds("timeout")?.map(span));
    table.set("max_retries", config.count("max_retries")?);
    let mut headers = Map::new();
    let organization = config.filled("organization").map(|node| ("OpenAI-Organization", node));
    for (name, node) in [config.entries("default_headers")?, config.entries("headers")?]
        .concat()
        .into_iter()
        .chain(organization)
    {
        headers.insert(name.into(), secrets.screen(&node, name, node.text()?).into());
    }
    if let Some(token) = config.filled("azure_ad_token") {
        headers.insert(
            "Authorization".into(),
            format!("Bearer {}", secrets.hide(&token, "azure_ad_token", token.text()?)).into(),
        );
    }
    table.set_template("headers", Some(headers).filter(|headers| !headers.is_empty()));
    // Only what it lacks. The server is the judge of the rest.
    if let Some(info) =
        [config.get("model_info"), config.get("model_capabilities")].into_iter().flatten().next()
    {
        for (theirs, ours) in [("vision", "vision"), ("function_calling", "tools")] {
            table.set(ours, (info.value[theirs] == false).then_some(false));
        }
    }
    Ok(())
}
