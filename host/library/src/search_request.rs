//! The arguments that `recall` and `search_documents` share.

use serde_json::{Value, json};

const DEFAULT_LIMIT: u32 = 5;

pub(crate) struct SearchRequest<'a> {
    pub(crate) query: &'a str,
    pub(crate) limit: u32,
}

impl<'a> SearchRequest<'a> {
    /// Returns the parameters of a tool that finds up to `most` of a `thing`, such as a fact.
    pub(crate) fn parameters(thing: &str, most: u32) -> Value {
        let query = json!({
            "type": "string",
            "minLength": 1,
            "maxLength": 2000,
            "description": format!("Words that the {thing} would hold."),
        });
        let limit = json!({
            "type": "integer",
            "minimum": 1,
            "maximum": most,
            "description": format!("How many {thing}s. The default is {DEFAULT_LIMIT}."),
        });
        json!({ "properties": { "query": query, "limit": limit }, "required": ["query"] })
    }

    /// Reads arguments that fit those parameters. The error is for the model.
    pub(crate) fn parse(arguments: &'a Value) -> Result<Self, &'static str> {
        let query = arguments["query"].as_str().unwrap_or_default();
        if query.trim().is_empty() {
            return Err("`query` is blank. Give some words to search for.");
        }
        // JSON Schema counts `5.0` as an integer.
        let limit = arguments["limit"].as_f64().map_or(DEFAULT_LIMIT, |limit| limit as u32);
        Ok(Self { query, limit })
    }
}
