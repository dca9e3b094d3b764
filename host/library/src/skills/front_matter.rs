//! Reads the YAML at the top of a `SKILL.md`.

use serde::Deserialize;

const FENCE: &str = "---";
/// The keys that hold prose.
const PROSE_KEYS: [&str; 2] = ["description", "compatibility"];

#[derive(Default, Deserialize)]
pub(super) struct FrontMatter {
    pub(super) name: Option<String>,
    pub(super) description: Option<String>,
    pub(super) compatibility: Option<String>,
}

impl FrontMatter {
    /// Returns a file's front matter, and the text after it.
    pub(super) fn split(text: &str) -> Result<(Self, &str), String> {
        let mut length = 0;
        let mut has_begun = false;
        for line in text.split_inclusive('\n') {
            let is_fence = line.trim_end() == FENCE;
            if is_fence && has_begun {
                return Ok((Self::parse(&text[..length])?, &text[length + line.len()..]));
            }
            if !is_fence && !has_begun && !line.trim().is_empty() {
                break;
            }
            has_begun |= is_fence;
            length += line.len();
        }
        if has_begun {
            return Err("its front matter must end with a line of `---`".into());
        }
        Err("it must start with a line of `---`, a `name` and a `description`".into())
    }

    /// `yaml` starts where the file does, so that an error gives the file's own line.
    fn parse(yaml: &str) -> Result<Self, String> {
        match serde_saphyr::from_str::<Option<Self>>(yaml) {
            Ok(parsed) => Ok(parsed.unwrap_or_default()),
            Err(error) => {
                let repaired = String::from_iter(yaml.split_inclusive('\n').map(as_block));
                serde_saphyr::from_str(&repaired).map_err(|_| {
                    format!("its front matter cannot be read: {}", error.without_snippet())
                })
            }
        }
    }
}

/// Many published skills have a description such as `Use when: asked`, which YAML forbids without
/// quotes. This rewrites such a line as a block of text, and returns any other unchanged.
fn as_block(line: &str) -> String {
    match line.split_once(": ") {
        Some((key, value))
            if PROSE_KEYS.contains(&key)
                && value.trim_start().starts_with(char::is_alphanumeric) =>
        {
            format!("{key}: >\n {}", value.trim_start())
        }
        _ => line.into(),
    }
}
