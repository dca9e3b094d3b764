//! Formats text so that a terminal displays it and does not interpret it.

use std::fmt::{self, Write as _};

/// Displays text on one line, with control characters and bidirectional overrides escaped.
pub(crate) struct Escaped<'a>(pub(crate) &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for character in self.0.chars() {
            let reorders_text =
                matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            if reorders_text || (character.is_control() && character != '\t') {
                write!(formatter, "{}", character.escape_default())?;
            } else {
                formatter.write_char(character)?;
            }
        }
        Ok(())
    }
}

/// Displays text as [`Escaped`] does, but keeps its line breaks.
pub(crate) struct EscapedLines<'a>(pub(crate) &'a str);

impl fmt::Display for EscapedLines<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for line in self.0.split_inclusive('\n') {
            let text = line.strip_suffix("\r\n").or(line.strip_suffix('\n')).unwrap_or(line);
            let line_break = &line[text.len()..];
            write!(formatter, "{}{line_break}", Escaped(text))?;
        }
        Ok(())
    }
}

/// Returns the start of a text, escaped and on one line.
pub(crate) fn excerpt(text: &str, max_characters: usize) -> String {
    // Each run of whitespace becomes one space. This is lazy, because the text may be very long.
    let mut characters =
        text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let start: String = characters.by_ref().take(max_characters).collect();
    let ellipsis = if characters.next().is_some() { "…" } else { "" };
    format!("{}{ellipsis}", Escaped(&start))
}

pub(crate) fn seconds(milliseconds: u64) -> String {
    format!("{:.2} s", milliseconds as f64 / 1000.0)
}
