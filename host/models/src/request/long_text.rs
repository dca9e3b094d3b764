//! Writes long strings as JSON faster than serde_json does.
//!
//! Each request repeats the whole chat, and serde_json looks at every byte by itself. Its formatters
//! are given no string before it is escaped, but they are given bytes. So long text goes as those.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

/// The compiler checks a block of this many bytes at once.
const BLOCK: usize = 16;

/// For `#[serde(serialize_with)]`, in a value that only [`to_json`] writes.
pub(crate) fn long_text<S: Serializer>(text: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(text.as_bytes())
}

pub(super) fn to_json(value: &impl Serialize, capacity: usize) -> serde_json::Result<Vec<u8>> {
    let mut json = Vec::with_capacity(capacity);
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut json, BytesAsText))?;
    Ok(json)
}

struct BytesAsText;

impl Formatter for BytesAsText {
    fn write_byte_array<W>(&mut self, json: &mut W, mut text: &[u8]) -> io::Result<()>
    where
        W: Write + ?Sized,
    {
        json.write_all(b"\"")?;
        while let Some(position) = find_special(text) {
            json.write_all(&text[..position])?;
            match text[position] {
                b'\n' => json.write_all(br"\n")?,
                b'\r' => json.write_all(br"\r")?,
                b'\t' => json.write_all(br"\t")?,
                quoted @ (b'"' | b'\\') => json.write_all(&[b'\\', quoted])?,
                control => write!(json, r"\u{control:04x}")?,
            }
            text = &text[position + 1..];
        }
        json.write_all(text)?;
        json.write_all(b"\"")
    }
}

/// Finds the first byte that JSON must escape.
fn find_special(text: &[u8]) -> Option<usize> {
    let is_special = |byte: &u8| (*byte < b' ') | (*byte == b'"') | (*byte == b'\\');
    // `any` would stop early, which keeps the compiler from using vector instructions.
    let is_plain = |block: &&[u8; BLOCK]| !block.iter().fold(false, |any, it| any | is_special(it));
    let plain = BLOCK * text.as_chunks().0.iter().take_while(is_plain).count();
    Some(plain + text[plain..].iter().position(is_special)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Serialize)]
    struct Long<'a>(#[serde(serialize_with = "long_text")] &'a str);

    #[test]
    fn every_letter_is_read_back_wherever_it_is_in_a_block() -> serde_json::Result<()> {
        for letter in ('\0'..='\u{80}').chain(['你', '\u{2028}', '\u{1f600}']) {
            for position in 0..=2 * BLOCK {
                let text = format!("{0}{letter}{0}{letter}", "x".repeat(position));
                assert_eq!(serde_json::from_slice::<String>(&to_json(&Long(&text), 0)?)?, text);
            }
        }
        Ok(())
    }
}
