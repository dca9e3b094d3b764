//! Removes a key from a provider's error message.

const REDACTED: &str = "[redacted]";
/// A shorter key is redacted only where it is a whole word, since it may be part of ordinary ones.
const MIN_DISTINCT_LENGTH: usize = 8;
/// A word that has this many bytes from the start of a key counts as an echo of that key.
const PREFIX_LENGTH: usize = 10;

/// Redacts the key, and any word in which the provider echoes a part of it.
pub(super) fn redact(text: &str, key: &str) -> String {
    if key.len() < MIN_DISTINCT_LENGTH {
        return redact_words(text, |word| {
            word.trim_matches(|letter: char| !letter.is_alphanumeric()) == key
        });
    }
    let prefix = key.get(..PREFIX_LENGTH).unwrap_or(key);
    redact_words(&text.replace(key, REDACTED), |word| word.contains(prefix) || word.contains("***"))
}

fn redact_words(text: &str, is_secret: impl Fn(&str) -> bool) -> String {
    let words = text.split(' ').map(|word| if is_secret(word) { REDACTED } else { word });
    words.collect::<Vec<_>>().join(" ")
}
