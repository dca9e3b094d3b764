//! Answers the prompts that chat front ends send for their own use, such as for a chat's title.
//!
//! They go to the same model as the chat, and each would be a whole run, with its tools. Only the
//! default prompts are known, and by enough of their wording that a person's message is not taken
//! for one.

use serde_json::json;

/// The most words, and the most characters, in a title.
const TITLE_WORDS: usize = 6;
const TITLE_LENGTH: usize = 60;

/// The reply in the shape that the front end parses, if this is such a prompt.
pub(super) fn answer(prompt: &str) -> Option<String> {
    open_webui(prompt).or_else(|| librechat(prompt))
}

fn open_webui(prompt: &str) -> Option<String> {
    let task = prompt.strip_prefix("### Task:\n")?;
    if task.starts_with("You are an autocompletion system.") {
        return Some(json!({ "text": "" }).to_string());
    }
    let (instructions, history) = task.split_once("<chat_history>")?;
    let history = history.trim_end().strip_suffix("</chat_history>")?;
    // That is how it sends a person's own message with the documents that they have attached.
    if instructions.contains("<context>") {
        return None;
    }
    // The wording changes between its releases, and the key that it reads does not.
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
    let words: Vec<_> = message.split_whitespace().take(TITLE_WORDS).collect();
    words.join(" ").chars().take(TITLE_LENGTH).collect()
}

/// Open WebUI takes the reply's last `{` for the start of the object.
fn without_braces(message: &str) -> String {
    message.trim().replace(['{', '}'], " ")
}

fn before<'a>(text: &'a str, end: &str) -> &'a str {
    text.split_once(end).map_or(text, |(start, _)| start)
}
