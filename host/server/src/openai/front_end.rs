//! Answers the prompts that chat front ends send for their own use, such as for a chat's title.
//!
//! A front end sends these to the same model as the chat, so each would start a whole run, with its
//! tools. Only the default prompts are recognised, and enough of their wording is matched that a
//! person's own message is not confused with one.

use serde_json::json;

const MAX_TITLE_WORDS: usize = 6;
const MAX_TITLE_CHARACTERS: usize = 60;

/// Returns the answer in the shape that the front end parses, or `None` for any other prompt.
pub(super) fn answer_without_run(prompt: &str) -> Option<String> {
    open_webui(prompt).or_else(|| librechat(prompt))
}

fn open_webui(prompt: &str) -> Option<String> {
    let task = prompt.strip_prefix("### Task:\n")?;
    if task.starts_with("You are an autocompletion system.") {
        return Some(json!({ "text": "" }).to_string());
    }
    let (instructions, history) = task.split_once("<chat_history>")?;
    let history = history.trim_end().strip_suffix("</chat_history>")?;
    // Open WebUI wraps a person's own message in this way when they have attached documents.
    if instructions.contains("<context>") {
        return None;
    }
    // The wording changes between releases of Open WebUI, but the JSON key that it reads does not.
    let (_, example) = instructions.rsplit_once("JSON format:")?;
    let key = example.split('"').nth(1)?;

    let messages = history.split("\nUSER: ").skip(1);
    let mut messages = messages.map(|message| before(message, "\nASSISTANT: "));
    let value = match key {
        "title" => json!(title(messages.next().unwrap_or_default())),
        "tags" | "follow_ups" => json!([]),
        "queries" => json!([without_braces(messages.last().unwrap_or_default())]),
        "prompt" => json!(without_braces(messages.last().unwrap_or_default())),
        _ => return None,
    };
    Some(json!({ key: value }).to_string())
}

fn librechat(prompt: &str) -> Option<String> {
    let (instructions, chat) = prompt.split_once("\nUser: ")?;
    let message = before(chat, "\nAI: ");
    if instructions.starts_with("Provide a concise, 5-word-or-less title for the conversation") {
        Some(title(message))
    } else if instructions.starts_with("Analyze this conversation and provide:\n1. The detected") {
        Some(json!({ "title": title(message) }).to_string())
    } else {
        None
    }
}

fn title(message: &str) -> String {
    let words: Vec<_> = message.split_whitespace().take(MAX_TITLE_WORDS).collect();
    words.join(" ").chars().take(MAX_TITLE_CHARACTERS).collect()
}

/// Open WebUI treats the last `{` of the reply as the start of the JSON object.
fn without_braces(message: &str) -> String {
    message.trim().replace(['{', '}'], " ")
}

fn before<'a>(text: &'a str, end: &str) -> &'a str {
    text.split_once(end).map_or(text, |(start, _)| start)
}
