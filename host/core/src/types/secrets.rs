//! Keeps keys out of events and the journal, whoever echoes them.

mod find;

use std::{borrow::Cow, collections::HashSet, fmt};

use aho_corasick::{AhoCorasick, AhoCorasickKind, Match, MatchKind};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;

pub use find::{
    find, is_secret_name, looks_random, may_be_secret_name, name_arguments, values_in, words_of,
};

use super::{Answer, Content, QuestionKind};

/// What stands in the place of a secret.
pub const MASK: &str = "[redacted]";

/// A value this long counts as a secret, even if it is made of words.
const LONG: usize = 12;
/// Anything shorter turns up in ordinary text by chance.
const SHORTEST: usize = 6;

/// The characters that a URL must escape.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Texts to redact.
#[derive(Clone, Default)]
pub struct Secrets {
    /// As they were given.
    values: Vec<String>,
    /// The searcher's patterns: each value as it is, and as JSON and URLs spell it.
    spellings: Vec<String>,
    searcher: Option<AhoCorasick>,
}

impl Secrets {
    /// Redacts the values that can be told from ordinary text. Local servers take placeholders such
    /// as `none` for a key, and redacting those would mangle the chat.
    pub fn new(values: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::exactly(values.into_iter().map(Into::into).filter(|value| is_distinctive(value)))
    }

    /// Redacts every one of the values, even an ordinary word.
    pub fn exactly(values: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let values = distinct(values.into_iter().map(Into::into));
        let spellings = distinct(values.iter().flat_map(|value| spellings(value)));
        if spellings.is_empty() {
            return Self::default();
        }
        let searcher = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            // A DFA would take up to a kilobyte for each byte of a secret.
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .build(&spellings)
            .expect("only gigabytes of secrets are too many");
        Self { values, spellings, searcher: Some(searcher) }
    }

    pub(crate) fn all(&self) -> &[String] {
        &self.values
    }

    /// The secrets that appear in none of these texts.
    pub(crate) fn absent_from(&self, texts: impl Iterator<Item = String>) -> Self {
        if self.values.is_empty() {
            return Self::default();
        }
        let mut present = HashSet::new();
        for text in texts {
            present.extend(self.matches(&text).map(|found| &self.spellings[found.pattern()]));
        }
        let is_present = |value: &str| spellings(value).iter().any(|it| present.contains(it));
        Self::exactly(self.values.iter().filter(|value| !is_present(value)))
    }

    /// The text with each secret redacted.
    pub fn redact(&self, text: impl Into<String>) -> String {
        let text = text.into();
        match self.redacted(&text) {
            Cow::Owned(redacted) => redacted,
            Cow::Borrowed(_) => text,
        }
    }

    /// The content with each secret in its text redacted.
    pub fn redact_content(&self, content: Content) -> Content {
        match self.redacted(content.text()) {
            Cow::Owned(redacted) => content.with_text(&redacted),
            Cow::Borrowed(_) => content,
        }
    }

    pub(crate) fn redact_answer(&self, answer: Answer) -> Answer {
        match answer {
            Answer::Text(content) => Answer::Text(self.redact_content(content)),
            Answer::Deny(reason) => Answer::Deny(self.redact_content(reason)),
            Answer::Approve => answer,
        }
    }

    /// Redacts what a tool has put into a question.
    pub(crate) fn redact_question(&self, mut kind: QuestionKind) -> QuestionKind {
        match &mut kind {
            QuestionKind::Form { message, schema } => {
                *message = self.redact(&*message);
                *schema = self.redact_json(schema.take());
            }
            QuestionKind::Link { message, url } => {
                *message = self.redact(&*message);
                *url = self.redact(&*url);
            }
            _ => {}
        }
        kind
    }

    /// The value with each secret in its keys and strings redacted.
    pub fn redact_json(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.redact(text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.redact_json(item)).collect(),
            Value::Object(fields) => fields
                .into_iter()
                .map(|(key, item)| (self.redact(key), self.redact_json(item)))
                .collect(),
            other => other,
        }
    }

    /// Takes the streamed text that is safe to show. An end that may begin a secret stays in `pending`.
    pub(crate) fn take_safe_prefix(&self, pending: &mut String) -> String {
        let mut text = self.redact(std::mem::take(pending));
        let longest = self.searcher.as_ref().map_or(0, AhoCorasick::max_pattern_len);
        let begins_one = |end: &str| self.spellings.iter().any(|secret| secret.starts_with(end));
        let suspect = (text.len().saturating_sub(longest)..text.len())
            .find(|&start| text.get(start..).is_some_and(begins_one));
        if let Some(start) = suspect {
            *pending = text.split_off(start);
        }
        text
    }

    fn redacted<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut redacted = String::new();
        let mut copied = 0;
        for found in self.matches(text) {
            redacted.extend([&text[copied..found.start()], MASK]);
            copied = found.end();
        }
        if copied == 0 { text.into() } else { (redacted + &text[copied..]).into() }
    }

    fn matches<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Match> + 'a {
        let all = self.searcher.iter().flat_map(move |searcher| searcher.find_iter(text));
        all.filter(move |found| !is_part_of_a_number(text, found))
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Secrets").field("count", &self.values.len()).finish_non_exhaustive()
    }
}

/// Whether it is unlike the words that people write, such as `none`, `EMPTY` and `not-needed`.
fn is_distinctive(value: &str) -> bool {
    let is_word = |word: &str| {
        let has_inner_capital = word.chars().skip(1).any(char::is_uppercase);
        let is_mixed = has_inner_capital && word.chars().any(char::is_lowercase);
        word.chars().all(char::is_alphabetic) && !is_mixed
    };
    value.len() >= LONG || value.len() >= SHORTEST && !value.split([' ', '-', '_']).all(is_word)
}

/// The digits of a PIN turn up by chance in longer numbers, which must not be changed.
fn is_part_of_a_number(text: &str, found: &Match) -> bool {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let before = &text[..found.start()];
    let follows_digits = before.strip_suffix('.').unwrap_or(before).ends_with(is_digit);
    found.len() < LONG
        && text[found.range()].chars().all(is_digit)
        && (follows_digits || text[found.end()..].starts_with(is_digit))
}

fn spellings(value: &str) -> [String; 4] {
    let quoted = Value::from(value).to_string();
    let in_json = &quoted[1..quoted.len() - 1];
    let in_url = utf8_percent_encode(value, RESERVED).to_string();
    let from_url = percent_decode_str(value).decode_utf8().ok().filter(|it| is_distinctive(it));
    [value.into(), in_json.into(), in_url, from_url.as_deref().unwrap_or(value).into()]
}

fn distinct(texts: impl Iterator<Item = String>) -> Vec<String> {
    let mut texts: Vec<_> = texts.filter(|text| !text.is_empty()).collect();
    texts.sort();
    texts.dedup();
    texts
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const KEY: &str = "sk-0123456789abcdef";

    #[test]
    fn a_key_split_anywhere_between_fragments_is_redacted() {
        let secrets = Secrets::new([KEY]);
        let text = format!("ask é sk-0 {KEY} s");
        for (cut, _) in text.char_indices() {
            let mut pending = String::new();
            let mut shown = String::new();
            for fragment in [&text[..cut], &text[cut..]] {
                pending.push_str(fragment);
                shown += &secrets.take_safe_prefix(&mut pending);
            }
            assert_eq!(shown + &pending, "ask é sk-0 [redacted] s");
        }
    }

    #[test]
    fn keys_are_redacted_at_any_depth() {
        let redacted = Secrets::new([KEY]).redact_json(json!({ KEY: [{ "a": KEY }, "b"] }));
        assert_eq!(redacted, json!({ "[redacted]": [{ "a": "[redacted]" }, "b"] }));
    }

    #[test]
    fn short_secrets_are_redacted_and_placeholders_are_left() {
        for secret in ["hunter2", "Tr0ub4dor&3", "p@ssword", "xKqPzvT", "482913"] {
            assert_eq!(Secrets::new([secret]).redact(format!("<{secret}>")), "<[redacted]>");
        }
        for word in ["", "x", "1234", "none", "EMPTY", "ollama", "not-needed", "Secret", "API_KEY"]
        {
            assert_eq!(Secrets::new([word]).redact(word), word);
        }
    }

    #[test]
    fn a_pin_is_not_cut_out_of_a_longer_number() {
        let redacted = Secrets::new(["482913"]).redact("0.482913 14829130 PIN 482913.");
        assert_eq!(redacted, "0.482913 14829130 PIN [redacted].");
    }

    #[test]
    fn the_longest_secret_is_redacted_and_the_placeholder_never_is() {
        let secrets = Secrets::exactly(["act", "hunter2", "hunter2-and-more"]);
        assert_eq!(secrets.redact("hunter2-and-more hunter2"), "[redacted] [redacted]");
    }

    #[test]
    fn a_secret_is_redacted_as_json_and_urls_spell_it() {
        let secrets = Secrets::new([r#"a"b&c/1"#, "p%40ssw0rd"]);
        let redacted = secrets.redact(r#"a\"b&c/1 a%22b%26c%2F1 p@ssw0rd"#);
        assert_eq!(redacted, "[redacted] [redacted] [redacted]");
    }
}
