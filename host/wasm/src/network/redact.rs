//! Redacts a secret from a response, in each form in which a server might echo it.

use std::borrow::Cow;

use base64::{
    Engine as _,
    prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD},
};
use regex::bytes::Regex;

/// A shorter secret would match inside ordinary words, so it is redacted only as a whole word.
const SHORTEST_ANYWHERE: usize = 6;
const REDACTED: &[u8] = b"[redacted]";

#[derive(Clone)]
pub(super) struct Redactor {
    /// Matches the parts of the secret that are long enough to be redacted anywhere.
    long: Option<Regex>,
    /// Matches the shorter parts, as whole words.
    short: Option<Regex>,
    /// Whether a match may have a line break in it.
    pub(super) spans_lines: bool,
}

impl Redactor {
    pub(super) fn new(value: &str) -> Result<Self, regex::Error> {
        let mut long = Vec::new();
        let mut short = Vec::new();
        for part in parts(value) {
            if part.len() >= SHORTEST_ANYWHERE {
                long.push(escaped(&part));
                long.extend(encoded(part.as_bytes()).iter().map(|form| escaped(form)));
            } else {
                short
                    .push(format!(r"(?-u:\b{{start-half}}){}(?-u:\b{{end-half}})", escaped(&part)));
            }
        }
        let spans_lines = parts(value).iter().any(|part| part.contains('\n'));
        Ok(Self { long: any_of(&long)?, short: any_of(&short)?, spans_lines })
    }

    pub(super) fn redact_long(&self, bytes: Vec<u8>) -> Vec<u8> {
        redact(self.long.as_ref(), bytes)
    }

    pub(super) fn redact_short(&self, bytes: Vec<u8>) -> Vec<u8> {
        redact(self.short.as_ref(), bytes)
    }
}

fn any_of(patterns: &[String]) -> Result<Option<Regex>, regex::Error> {
    if patterns.is_empty() {
        return Ok(None);
    }
    Regex::new(&patterns.join("|")).map(Some)
}

fn redact(pattern: Option<&Regex>, bytes: Vec<u8>) -> Vec<u8> {
    match pattern.map(|pattern| pattern.replace_all(&bytes, REDACTED)) {
        Some(Cow::Owned(redacted)) => redacted,
        _ => bytes,
    }
}

/// Returns the value, the value without a scheme such as `Bearer`, and the contents of `Basic`
/// credentials.
fn parts(value: &str) -> Vec<String> {
    let mut parts = vec![value.to_owned()];
    if let Some((scheme, token)) = value.rsplit_once(' ') {
        parts.push(token.into());
        if scheme.eq_ignore_ascii_case("basic")
            && let Ok(Ok(credentials)) = BASE64_STANDARD.decode(token).map(String::from_utf8)
            && let Some((user, password)) = credentials.split_once(':')
        {
            // Some services take a key as the user, with no password or a placeholder.
            let key = if password.len() > 1 { password } else { user };
            parts.extend([credentials.clone(), key.into()]);
        }
    }
    parts.retain(|part| !part.is_empty());
    parts
}

/// Encodes the bytes in hexadecimal, and in base64 at each of the three offsets that they may have
/// in a longer text.
fn encoded(bytes: &[u8]) -> Vec<String> {
    let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    let mut forms = vec![hex.to_uppercase(), hex];
    for engine in [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD] {
        for offset in 0..3 {
            let text = engine.encode([&[0; 2][..offset], bytes].concat());
            // The letters at the ends depend on the neighbouring bytes too.
            forms.push(text[(offset * 8).div_ceil(6)..(offset + bytes.len()) * 8 / 6].into());
        }
    }
    forms.sort();
    forms.dedup();
    forms
}

/// Returns a pattern that matches the text with any of its punctuation escaped for a URL, JSON or
/// HTML.
fn escaped(text: &str) -> String {
    let pattern = |character: char| {
        if character.is_ascii_alphanumeric() {
            return character.to_string();
        }
        let plain = character.to_string();
        let url: String = plain.bytes().map(|byte| format!("%(?:25)?{byte:02x}")).collect();
        let json: String = plain.encode_utf16().map(|unit| format!(r"\\u{unit:04x}")).collect();
        let code = u32::from(character);
        let named = match character {
            ' ' => r"|\+",
            '&' => "|&amp;",
            '<' => "|&lt;",
            '>' => "|&gt;",
            '"' => "|&quot;",
            '\'' => "|&apos;",
            _ => "",
        };
        let plain = regex::escape(&plain);
        format!(r"(?:(?i-u:{url}|{json}|&#0*{code};|&#x0*{code:x};{named})|\\*{plain})")
    };
    text.chars().map(pattern).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redacted(secret: &str, response: &str) -> String {
        let redactor = Redactor::new(secret).expect("a pattern");
        let bytes = redactor.redact_short(redactor.redact_long(response.into()));
        String::from_utf8(bytes).expect("text")
    }

    #[test]
    fn a_secret_is_redacted_however_it_is_escaped() {
        for echo in [
            "Bearer k/é&y+1",
            "k/é&y+1",
            r"k\/\u00E9\u0026y+1",
            "Bearer+k%2f%C3%A9%26y%2B1",
            "k%252F%25C3%25A9%2526y%252B1",
            "k&#x2F;&#233;&amp;y&#43;1",
            "6b2fc3a926792b31",
        ] {
            assert_eq!(redacted("Bearer k/é&y+1", &format!("<{echo}>")), "<[redacted]>");
        }
    }

    #[test]
    fn a_secret_is_redacted_inside_base64() {
        for before in ["", "a", "ab"] {
            let echo = BASE64_STANDARD.encode(format!("{before}sk-0123456789?>~ and more"));
            assert!(redacted("sk-0123456789?>~", &echo).contains("[redacted]"), "{echo}");
        }
    }

    #[test]
    fn the_password_of_basic_credentials_is_redacted_and_the_user_is_not() {
        let secret = format!("Basic {}", BASE64_STANDARD.encode("annabel:hunter2"));
        assert_eq!(redacted(&secret, "annabel gave hunter2"), "annabel gave [redacted]");
    }

    #[test]
    fn a_short_secret_is_redacted_only_as_a_whole_word() {
        assert_eq!(
            redacted("pin", r#"{"key":"pin","a":"spinning"}"#).matches("[redacted]").count(),
            1
        );
        assert_eq!(redacted("a$1!", "key=a$1!&b"), "key=[redacted]&b");
    }

    #[test]
    fn a_long_token_is_redacted() {
        let token = "eyJhbGci-OiJSUzI1.NiIsInR5cCI6IkpXVCJ9_".repeat(100);
        assert_eq!(redacted(&format!("Bearer {token}"), &token), "[redacted]");
    }
}
