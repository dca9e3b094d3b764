//! Converts a server's elicitation to a question, and the person's answer to its result.

use folkmoot_core::types::{Answer, QuestionKind, text::shorten};
use reqwest::Url;
use rmcp::model::{ElicitResult, ElicitationAction};
use serde_json::Value;

/// The most bytes of an elicitation, all of which is stored and shown.
const MAX_BYTES: usize = 256 << 10;
const MAX_MESSAGE_BYTES: usize = 4000;

/// The message names the server, since a person must know who is asking.
pub(super) fn question(server: &str, params: &Value) -> Result<QuestionKind, String> {
    if params.to_string().len() > MAX_BYTES {
        return Err(format!("it has over {MAX_BYTES} bytes"));
    }
    let message = shorten(params["message"].as_str().unwrap_or_default(), MAX_MESSAGE_BYTES);
    let message = format!("The MCP server `{server}` asks: {message}");
    match params["mode"].as_str() {
        None | Some("form") => QuestionKind::form(message, params["requestedSchema"].clone()),
        Some("url") => {
            // Parsing writes the host in Punycode, in which one name cannot pose as another.
            let url = Url::parse(params["url"].as_str().unwrap_or_default())
                .map_err(|error| format!("its link is invalid: {error}"))?;
            if !url.username().is_empty() || url.password().is_some() {
                return Err("its link has a user name, which could hide its host".into());
            }
            QuestionKind::link(message, url)
        }
        Some(_) => Err("its mode is unknown".into()),
    }
}

pub(super) fn result(question: &QuestionKind, answer: &Answer) -> ElicitResult {
    let accepted = ElicitResult::new(ElicitationAction::Accept);
    match question.form_values(answer) {
        Ok(Some(values)) => accepted.with_content(values),
        Ok(None) if *answer == Answer::Approve => accepted,
        _ => ElicitResult::new(ElicitationAction::Decline),
    }
}
