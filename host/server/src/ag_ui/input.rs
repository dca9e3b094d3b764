//! Reads the body of a request, and turns its last message into the task of a run.

use std::collections::BTreeMap;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use folkmoot_host::{Attachments, RunOptions, Team};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::interrupt::ResumeEntry;
use crate::error::ApiError;

/// AG-UI's `RunAgentInput`. Its `tools` are ignored, because the team has its own.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "RunAgentInput")]
pub(crate) struct RunInput {
    /// The id of the session to continue or begin.
    pub(super) thread_id: String,
    pub(super) run_id: String,
    /// The last is the task. The session has the earlier ones already.
    pub(super) messages: Vec<Value>,
    /// An object of keys to set in the shared state.
    #[serde(default)]
    state: Value,
    /// Added to the task.
    context: Option<Vec<ContextEntry>>,
    /// Its `variables` are the values of the variables in the team's instructions.
    #[serde(default)]
    forwarded_props: Value,
    /// The answers to the questions that the thread's last run waits for.
    resume: Option<Vec<ResumeEntry>>,
}

#[derive(Deserialize, JsonSchema)]
struct ContextEntry {
    description: String,
    value: String,
}

impl RunInput {
    pub(super) fn resume(&self) -> &[ResumeEntry] {
        self.resume.as_deref().unwrap_or_default()
    }

    pub(super) fn run_options(&self, team: &Team) -> Result<RunOptions, ApiError> {
        if self.thread_id.is_empty() {
            return Err(ApiError::unprocessable("`threadId` is empty"));
        }
        let Some(message) = self.messages.last().filter(|message| message["role"] == "user") else {
            return Err(ApiError::unprocessable("the last message must be the user's"));
        };
        let (mut task, files) = read_content(&message["content"])?;
        for ContextEntry { description, value } in self.context.iter().flatten() {
            task += &format!("\n\n[{description}:]\n{value}");
        }
        let mut options = files.onto(&task, team)?.session(&self.thread_id);
        for (key, value) in object::<Value>(&self.state, "state")? {
            options = options.state(key, value);
        }
        let variables = &self.forwarded_props["variables"];
        for (name, value) in object::<String>(variables, "forwardedProps.variables")? {
            options = options.variable(name, value);
        }
        Ok(options)
    }
}

/// Null counts as an empty object.
fn object<'a, T: Deserialize<'a>>(
    value: &'a Value,
    field: &str,
) -> Result<BTreeMap<String, T>, ApiError> {
    let object = Option::deserialize(value)
        .map_err(|error| ApiError::unprocessable(format!("`{field}`: {error}")))?;
    Ok(object.unwrap_or_default())
}

/// Returns a message's text and its files. `content` is a string, or a list of parts.
fn read_content(content: &Value) -> Result<(String, Attachments), ApiError> {
    let mut texts = Vec::from_iter(content.as_str());
    let mut files = Attachments::new();
    let mut has_files = false;
    for (number, part) in (1_u32..).zip(content.as_array().into_iter().flatten()) {
        if part["type"] == "text" {
            texts.extend(part["text"].as_str());
        } else {
            let (name, bytes) = read_file(number, part)?;
            files = files.with(&name, bytes)?;
            has_files = true;
        }
    }
    let text = texts.join("\n");
    if text.trim().is_empty() && !has_files {
        return Err(ApiError::unprocessable("the last message is empty"));
    }
    Ok((text, files))
}

fn read_file(number: u32, part: &Value) -> Result<(String, Vec<u8>), ApiError> {
    let source = &part["source"];
    let Some(data) = source["value"].as_str().filter(|_| source["type"] == "data") else {
        return Err(ApiError::unprocessable(
            "a file needs a `source` of the type `data`, since no URL is fetched",
        ));
    };
    let bytes = BASE64_STANDARD
        .decode(data)
        .map_err(|error| ApiError::unprocessable(format!("a file is not base64: {error}")))?;
    if let Some(name) = part["metadata"]["filename"].as_str() {
        return Ok((name.into(), bytes));
    }
    let subtype =
        source["mimeType"].as_str().and_then(|media_type| media_type.split(['/', ';']).nth(1));
    Ok((format!("file-{number:03}.{}", subtype.unwrap_or("bin")), bytes))
}
