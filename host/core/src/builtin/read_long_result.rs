//! The tool by which a model reads on in a result of which it was shown only the start.

use async_trait::async_trait;
use serde_json::{Value, json};

use crate::{
    role::{Tool, ToolContext},
    types::{ToolOutput, ToolSpec},
};

/// In bytes.
const DEFAULT_LENGTH: usize = 16_000;
/// How many bytes before a match are shown with it.
const LEAD_IN: usize = 200;

/// The tool `read_long_result`.
pub(crate) struct ReadLongResult {
    spec: ToolSpec,
    /// The most bytes in one part.
    max_length: usize,
}

impl ReadLongResult {
    pub(crate) const NAME: &str = "read_long_result";

    pub(crate) fn new(max_length: usize) -> Self {
        let description = "Reads a part of an earlier tool result that was cut short.";
        let properties = json!({
            "id": { "type": "string", "description": "The id in the note at the cut. The default is the latest." },
            "start": { "type": "integer", "minimum": 0, "description": "The byte to start at." },
            "length": { "type": "integer", "minimum": 1, "description": "The most bytes to read." },
            "find": {
                "type": "string",
                "description": "Skips to the next place that has exactly this text.",
            },
        });
        let parameters = json!({ "properties": properties });
        Self { spec: ToolSpec::new(Self::NAME, description, parameters), max_length }
    }

    fn read(&self, text: &str, arguments: &Value) -> Result<String, String> {
        let number = |name: &str| arguments[name].as_f64().map(|number| number as usize);
        let length = number("length").unwrap_or(DEFAULT_LENGTH).min(self.max_length);
        let mut start = text.floor_char_boundary(number("start").unwrap_or(0));
        if start == text.len() {
            return Err(format!("The result has only {} bytes.", text.len()));
        }
        if let Some(wanted) = arguments["find"].as_str() {
            let Some(distance) = text[start..].find(wanted) else {
                return Ok(format!("[That text is not in the result from byte {start} on.]"));
            };
            let lead_in = LEAD_IN.min(length / 4).min(distance);
            start = text.ceil_char_boundary(start + distance - lead_in);
        }
        let end = text.ceil_char_boundary(start.saturating_add(length));
        Ok(format!("[Bytes {start} to {end} of {}:]\n{}", text.len(), &text[start..end]))
    }
}

#[async_trait]
impl Tool for ReadLongResult {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn is_repeatable(&self) -> bool {
        true
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        let Some(text) = context.long_result(arguments["id"].as_str()) else {
            return ToolOutput::error("None of your results that were cut short has that id.");
        };
        self.read(&text, &arguments).map_or_else(ToolOutput::error, ToolOutput::ok)
    }
}
