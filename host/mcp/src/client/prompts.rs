//! A server's prompts.

use std::collections::BTreeMap;

use rmcp::model::GetPromptResult;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{McpError, exchange::Exchange, listing::List, result};

const PROMPTS: List = List { method: "prompts/list", field: "prompts" };

/// A text that a server writes from some arguments.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Prompt {
    /// Its name.
    pub name: String,
    /// What it is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// What it takes.
    #[serde(default)]
    pub arguments: Vec<PromptArgument>,
}

/// An argument of a [`Prompt`]. Its value is always text.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct PromptArgument {
    /// Its name.
    pub name: String,
    /// What it means.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Whether it must be given.
    #[serde(default)]
    pub required: bool,
}

/// Entries that cannot be read are left out.
pub(super) async fn list(exchange: &Exchange<'_>) -> Result<Vec<Prompt>, McpError> {
    let items = exchange.list(PROMPTS).await?.into_iter();
    let items = items.map(|item| exchange.connection.result_secrets.redact_json(item));
    Ok(items.filter_map(|item| serde_json::from_value(item).ok()).collect())
}

pub(super) async fn get(
    exchange: &Exchange<'_>,
    name: &str,
    arguments: &BTreeMap<String, String>,
) -> Result<String, McpError> {
    let params = json!({ "name": name, "arguments": arguments });
    let prompt: GetPromptResult =
        serde_json::from_value(exchange.request("prompts/get", params).await?)
            .map_err(|error| exchange.unusable(error))?;
    let blocks = prompt.messages.into_iter().map(|message| message.content).collect();
    Ok(exchange.connection.result_secrets.redact(result::of_blocks(blocks, "\n\n").text()))
}
