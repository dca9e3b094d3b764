//! Keeps keys out of events and the journal, whoever echoes them.

use serde_json::Value;

use crate::{Answer, Content};

const MASK: &str = "[redacted]";

/// Local servers take placeholders such as `none` for a key. Masking those would mangle the chat.
const SHORTEST: usize = 12;

/// The secrets that a team knows, longest first.
#[derive(Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub(crate) fn new(mut secrets: Vec<String>) -> Self {
        secrets.retain(|secret| secret.len() >= SHORTEST);
        secrets.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        secrets.dedup();
        Self(secrets)
    }

    pub(crate) fn all(&self) -> &[String] {
        &self.0
    }

    pub(crate) fn scrub(&self, text: impl Into<String>) -> String {
        let mask = |text: String, secret: &String| {
            if text.contains(secret) { text.replace(secret, MASK) } else { text }
        };
        self.0.iter().fold(text.into(), mask)
    }

    pub(crate) fn scrub_content(&self, content: Content) -> Content {
        if self.0.iter().any(|secret| content.text().contains(secret)) {
            content.with_text(&self.scrub(content.text()))
        } else {
            content
        }
    }

    pub(crate) fn scrub_answer(&self, answer: Answer) -> Answer {
        match answer {
            Answer::Text(content) => Answer::Text(self.scrub_content(content)),
            Answer::Deny(reason) => Answer::Deny(self.scrub_content(reason)),
            Answer::Approve => answer,
        }
    }

    pub(crate) fn scrub_json(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.scrub(text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.scrub_json(item)).collect(),
            Value::Object(fields) => fields
                .into_iter()
                .map(|(key, item)| (self.scrub(key), self.scrub_json(item)))
                .collect(),
            other => other,
        }
    }

    /// Takes from `pending` what can be shown now, and leaves an end that may be the start of a secret.
    pub(crate) fn release(&self, pending: &mut String) -> String {
        let mut text = self.scrub(std::mem::take(pending));
        let longest = self.0.first().map_or(0, String::len);
        let suspect = (text.len().saturating_sub(longest)..text.len()).find(|&start| {
            text.get(start..).is_some_and(|end| self.0.iter().any(|secret| secret.starts_with(end)))
        });
        if let Some(start) = suspect {
            *pending = text.split_off(start);
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const KEY: &str = "sk-0123456789abcdef";

    #[test]
    fn a_key_split_anywhere_between_fragments_is_masked() {
        let secrets = Secrets::new(vec![KEY.into()]);
        let text = format!("ask é sk-0 {KEY} s");
        for (cut, _) in text.char_indices() {
            let (mut pending, mut shown) = (String::new(), String::new());
            for fragment in [&text[..cut], &text[cut..]] {
                pending.push_str(fragment);
                shown += &secrets.release(&mut pending);
            }
            assert_eq!(shown + &pending, "ask é sk-0 [redacted] s");
        }
    }

    #[test]
    fn keys_are_masked_at_any_depth_and_placeholders_are_left() {
        let secrets = Secrets::new(vec![KEY.into(), "none".into()]);
        let scrubbed = secrets.scrub_json(json!({ KEY: [{ "a": KEY }, "none"] }));
        assert_eq!(scrubbed, json!({ "[redacted]": [{ "a": "[redacted]" }, "none"] }));
    }
}
