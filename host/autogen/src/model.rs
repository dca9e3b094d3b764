//! Model clients, as the `[models]` tables that all the teams share.

mod clients;
mod server;

use std::collections::HashMap;

use serde_json::{Map, Value};

use crate::{
    json::{Node, Object, Result},
    names::{UniqueNames, slug},
    part,
    secrets::Secrets,
    writer::{Table, Writer, duration_text},
};

/// The table that an agent uses when it names none.
pub(crate) const DEFAULT: &str = "default";

#[derive(Default)]
pub(crate) struct Models {
    names: UniqueNames,
    /// Each table's name, by its [`Table::identity`].
    by_identity: HashMap<String, String>,
    tables: Vec<(String, Table)>,
}

impl Models {
    /// Returns the name of the client's table. Identical clients share one table, and the first client
    /// becomes the default.
    pub(crate) fn add(
        &mut self,
        node: &Node,
        stream: bool,
        secrets: &mut Secrets,
    ) -> Result<String> {
        let (class, mut config) = node.component()?;
        let translate_client = match class {
            "OpenAIChatCompletionClient" | "openai_chat_completion_client" => clients::openai,
            "AzureOpenAIChatCompletionClient" => clients::azure,
            "AnthropicChatCompletionClient" => clients::anthropic,
            "AnthropicBedrockChatCompletionClient" => clients::bedrock,
            "OllamaChatCompletionClient" => clients::ollama,
            part::CLASS => clients::program,
            _ => {
                return Err(node.unsupported(
                    "model client",
                    "use the client for OpenAI, Azure OpenAI, Anthropic, Bedrock or Ollama",
                ));
            }
        };
        let model = config.require("model")?.text()?;
        let mut table = Table::new(&config.node.place);
        translate_client(model, &mut config, &mut table, secrets)?;
        common_settings(&mut config, &mut table, secrets)?;
        if !stream {
            table.set("stream", false);
        }
        let name = self.by_identity.entry(table.identity()).or_insert_with(|| {
            let wanted = if self.tables.is_empty() { DEFAULT.into() } else { slug(model, "model") };
            let name = self.names.allocate(&wanted);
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

/// Translates the settings that every client has.
fn common_settings(config: &mut Object, table: &mut Table, secrets: &mut Secrets) -> Result<()> {
    table.set("timeout", config.seconds("timeout")?.map(duration_text));
    table.set("max_retries", config.count("max_retries")?);
    let headers = headers(config, secrets)?;
    if !headers.is_empty() {
        table.set_template("headers", headers);
    }
    // Only what the model lacks is written down. The server itself rejects anything else it lacks.
    if let Some(info) = config.get("model_info").or(config.get("model_capabilities")) {
        for (autogen_key, key) in [("vision", "vision"), ("function_calling", "tools")] {
            if info.value[autogen_key] == false {
                table.set(key, false);
            }
        }
    }
    Ok(())
}

fn headers(config: &mut Object, secrets: &mut Secrets) -> Result<Map<String, Value>> {
    let mut entries = config.entries("default_headers")?;
    entries.extend(config.entries("headers")?);
    if let Some(organization) = config.non_empty("organization") {
        entries.push(("OpenAI-Organization", organization));
    }
    let mut headers = Map::new();
    for (name, node) in entries {
        headers.insert(name.into(), secrets.hide_if_secret(&node, name, node.text()?).into());
    }
    if let Some(token) = config.non_empty("azure_ad_token") {
        let variable = secrets.hide(&token, "azure_ad_token", token.text()?);
        headers.insert("Authorization".into(), format!("Bearer {variable}").into());
    }
    Ok(headers)
}
