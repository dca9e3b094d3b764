//! Reads the texts at the top level of a `SKILL.md`'s front matter.
//!
//! That is all of YAML that a skill needs. Unlike YAML, a plain text may hold `: `, as the
//! descriptions of many published skills do.

const FENCE: &str = "---";

pub(super) struct FrontMatter<'a> {
    lines: Vec<&'a str>,
}

impl<'a> FrontMatter<'a> {
    /// Returns a file's front matter, and the text after it.
    pub(super) fn split(text: &'a str) -> Result<(Self, &'a str), String> {
        let mut rest = text.trim_start();
        let mut next_line = || {
            let line = rest.split_inclusive('\n').next()?;
            rest = &rest[line.len()..];
            Some(line.trim_end())
        };
        if next_line() != Some(FENCE) {
            return Err("it must start with a line of `---`, a `name` and a `description`".into());
        }
        let mut lines = Vec::new();
        loop {
            match next_line() {
                Some(FENCE) => return Ok((Self { lines }, rest)),
                Some(line) => lines.push(line),
                None => return Err("its front matter must end with a line of `---`".into()),
            }
        }
    }

    /// Returns a key's text as one line, or `None` if it is missing or empty.
    pub(super) fn text(&self, key: &str) -> Result<Option<String>, String> {
        let mut lines = self.lines.iter().copied();
        let value_in =
            |line: &'a str| line.strip_prefix(key)?.trim_start().strip_prefix(':').map(str::trim);
        let Some(first) = lines.find_map(value_in) else { return Ok(None) };
        let mut parts = vec![first];
        parts.extend(lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t'])));

        let joined = parts.join(" ");
        let text = match joined.trim_start().chars().next() {
            Some('|' | '>') => parts[1..].join(" "),
            Some(quote @ ('"' | '\'')) => {
                unquote(&joined.trim_start()[1..], quote).ok_or_else(|| {
                    format!("the quoted text of `{key}` is not closed, or has a bad escape")
                })?
            }
            _ => Vec::from_iter(parts.into_iter().map(without_comment)).join(" "),
        };
        let line = Vec::from_iter(text.split_whitespace()).join(" ");
        Ok(if line.is_empty() { None } else { Some(line) })
    }
}

fn without_comment(line: &str) -> &str {
    if line.starts_with('#') {
        return "";
    }
    line.split_once(" #").map_or(line, |(before, _)| before)
}

/// Reads up to the closing quote. `text` starts after the opening one.
fn unquote(text: &str, quote: char) -> Option<String> {
    let mut letters = text.chars().peekable();
    let mut unquoted = String::new();
    loop {
        match letters.next()? {
            '\'' if quote == '\'' && letters.next_if_eq(&'\'').is_some() => unquoted.push('\''),
            '\\' if quote == '"' => match letters.next()? {
                'x' => unquoted.push(code_point(&mut letters, 2)?),
                'u' => unquoted.push(code_point(&mut letters, 4)?),
                'U' => unquoted.push(code_point(&mut letters, 8)?),
                'n' | 'r' | 't' => unquoted.push(' '),
                escaped => unquoted.push(escaped),
            },
            letter if letter == quote => return Some(unquoted),
            letter => unquoted.push(letter),
        }
    }
}

fn code_point(letters: &mut impl Iterator<Item = char>, digits: usize) -> Option<char> {
    char::from_u32(u32::from_str_radix(&String::from_iter(letters.take(digits)), 16).ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_write_a_text_gives_the_same() -> Result<(), String> {
        for value in [
            "Use when: it's café time",
            "Use when: it's # a comment\n  café time",
            "\n  Use when: it's café time",
            ">-\n  Use when: it's\n\n  café time",
            "| # a comment\n  Use when: it's\n  café time",
            "'Use when: it''s café time' # a comment",
            "\"Use when:\\nit's\n  caf\\u00e9 time\"",
        ] {
            let text = format!("---\nmetadata:\n  about: no\nabout: {value}\nname: a\n---\nBody");
            let (front_matter, body) = FrontMatter::split(&text)?;
            assert_eq!(front_matter.text("about")?.as_deref(), Some("Use when: it's café time"));
            assert_eq!(body, "Body");
        }
        Ok(())
    }

    #[test]
    fn what_is_not_closed_is_an_error() -> Result<(), String> {
        assert!(FrontMatter::split("---\nname: a\n").is_err());
        assert!(FrontMatter::split("---\nname: 'a\n---")?.0.text("name").is_err());
        Ok(())
    }
}
