//! Small helpers for the text of messages and errors.

use std::{borrow::Cow, error::Error, iter};

/// Decodes a file's text, with the same result whichever system saved it.
///
/// # Errors
///
/// If it is not UTF-8. A NUL is refused too, since it suggests UTF-16 with no byte order mark.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).ok_or(NotText)?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// Why [`decode`] failed.
#[derive(Debug, thiserror::Error)]
#[error("it is not UTF-8 text; save it as UTF-8")]
pub struct NotText;

/// Replaces whatever is not Unicode in another program's JSON with U+FFFD, so that the rest parses.
///
/// That covers invalid UTF-8, and the unpaired surrogate that JavaScript writes when it cuts a text
/// inside an emoji.
pub fn repair_json(bytes: &[u8]) -> String {
    const ESCAPE: usize = r"\u0000".len();
    let code_unit = |json: &str, start: usize| {
        let digits = json.get(start..start + ESCAPE)?.strip_prefix(r"\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let mut json = String::from_utf8_lossy(bytes).into_owned();
    let mut next = 0;
    while let Some(offset) = json[next..].find('\\') {
        let start = next + offset;
        let length = match (code_unit(&json, start), code_unit(&json, start + ESCAPE)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 2 * ESCAPE,
            (Some(0xD800..=0xDFFF), _) => {
                json.replace_range(start..start + ESCAPE, r"\ufffd");
                ESCAPE
            }
            // The next character may be another backslash, which then starts no escape.
            _ => 2,
        };
        next = json.ceil_char_boundary(start + length);
    }
    json
}

/// Cuts `text` to about `limit` bytes, and says so at the cut.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let kept = text.floor_char_boundary(limit);
    format!("{}… [{} more bytes cut]", &text[..kept], text.len() - kept).into()
}

/// A hint for a name that is not among `known`: the one that was probably meant, or else the list.
pub fn suggest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let known: Vec<&str> = known.into_iter().collect();
    let name = name[..name.floor_char_boundary(200)].to_lowercase();
    let closest = known
        .iter()
        .map(|other| (strsim::normalized_damerau_levenshtein(&name, &other.to_lowercase()), other))
        .max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(match closest {
        (0.6.., other) => format!("did you mean `{other}`?"),
        _ => format!("choose from {}", quoted(known)),
    })
}

/// The innermost error, which is the one that says what happened.
pub fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error)
}

/// Splits the value of an `Authorization` header into its scheme, which may be empty, and the rest.
pub fn split_scheme(value: &str) -> (&str, &str) {
    let scheme =
        ["Bearer ", "Basic ", "Token "].into_iter().find(|scheme| value.starts_with(scheme));
    value.split_at(scheme.map_or(0, str::len))
}

/// Whether it is one `${NAME}` and nothing else.
pub fn is_variable(text: &str) -> bool {
    let name = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    name.is_some_and(|name| {
        name.starts_with(|letter: char| !letter.is_ascii_digit())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    })
}

/// Lists names as `` `a`, `b` ``.
pub fn quoted(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect();
    names.join(", ")
}

/// A count with its noun: `1 turn`, `2 turns`.
pub fn counted(count: impl Into<u64>, noun: &str) -> String {
    match count.into() {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_falls_between_characters_and_is_marked() {
        assert_eq!(shorten("你好吗", 4), "你… [6 more bytes cut]");
        assert_eq!(shorten("你好吗", 9), "你好吗");
    }

    #[test]
    fn only_what_is_not_unicode_is_replaced_in_json() {
        for valid in [r"\ud83d\uDE00", r"\\ud83d", r"\u00e9\n", r"\é", r"\ud8", r"\"] {
            assert_eq!(repair_json(valid.as_bytes()), valid);
        }
        assert_eq!(repair_json(br"\ud83d\ud83d\ude00\ude00"), r"\ufffd\ud83d\ude00\ufffd");
        assert_eq!(repair_json(b"\\\\\\ud83d\xf0\x9f"), "\\\\\\ufffd\u{fffd}");
    }

    #[test]
    fn a_near_name_is_suggested_and_a_far_one_gets_the_list() {
        let known = ["max_turns", "stop"];
        assert_eq!(suggest("Max_Turn", known).as_deref(), Some("did you mean `max_turns`?"));
        assert_eq!(suggest("colour", known).as_deref(), Some("choose from `max_turns`, `stop`"));
        assert_eq!(suggest("colour", []), None);
    }
}
