//! The formats of documents, and the reading of the two that need no sandbox.

use std::{fs, mem, path::Path};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde::Serialize;

use crate::{error::Unreadable, passage::Block};

/// The parsers' script knows a format by its name in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Format {
    Text,
    Markdown,
    Html,
    Pdf,
    Word,
    PowerPoint,
}

impl Format {
    /// Returns `None` for a file that is no document, such as an image, and an error for a document
    /// in a format that cannot be read.
    pub(crate) fn of(path: &Path) -> Option<Result<Self, Unreadable>> {
        let save_as = |extension| Err(Unreadable(format!("save it as {extension}")));
        Some(match &*path.extension()?.to_str()?.to_ascii_lowercase() {
            "txt" | "text" | "rst" => Ok(Self::Text),
            "md" | "markdown" | "mdx" => Ok(Self::Markdown),
            "html" | "htm" | "xhtml" => Ok(Self::Html),
            "pdf" => Ok(Self::Pdf),
            "docx" => Ok(Self::Word),
            "pptx" => Ok(Self::PowerPoint),
            "doc" | "odt" | "rtf" => save_as(".docx"),
            "ppt" | "odp" => save_as(".pptx"),
            _ => return None,
        })
    }

    /// `media_type` is in lower case, and has no parameters.
    pub(crate) fn of_media_type(media_type: &str) -> Option<Self> {
        let (kind, subtype) = media_type.split_once('/')?;
        match subtype {
            "html" | "xhtml+xml" => Some(Self::Html),
            "pdf" => Some(Self::Pdf),
            _ if subtype.ends_with(".wordprocessingml.document") => Some(Self::Word),
            _ if subtype.ends_with(".presentationml.presentation") => Some(Self::PowerPoint),
            _ if kind == "text" || subtype.ends_with("json") || subtype.ends_with("xml") => {
                Some(Self::Text)
            }
            _ => None,
        }
    }

    pub(crate) fn needs_sandbox(self) -> bool {
        !matches!(self, Self::Text | Self::Markdown)
    }
}

/// Reads a file of plain text or Markdown.
pub(crate) fn read_text(path: &Path, format: Format) -> Result<Vec<Block>, Unreadable> {
    let bytes = fs::read(path)?;
    // A byte order mark overrides the encoding, so this reads Windows's UTF-16 too.
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(Unreadable("it is not UTF-8 text; save it as UTF-8".into()));
    }
    // These suggest UTF-16 with no byte order mark, in which no word would ever be found.
    if text.contains('\0') {
        return Err(Unreadable("it has NUL bytes; save it as UTF-8 without them".into()));
    }
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    Ok(if format == Format::Markdown { markdown_blocks(&text) } else { vec![Block::Text(text)] })
}

/// Splits Markdown at its headings. What lies between them stays as it was written.
fn markdown_blocks(source: &str) -> Vec<Block> {
    // Without this option, the last line of the front matter would count as a heading.
    let parser = Parser::new_ext(source, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS);
    let mut blocks = Vec::new();
    let mut text_start = 0;
    let mut title = String::new();
    for (event, range) in parser.into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { .. }) => {
                let before = source.get(text_start..range.start).unwrap_or_default();
                blocks.push(Block::Text(before.into()));
                text_start = range.end;
                title.clear();
            }
            Event::Text(text) | Event::Code(text) => title.push_str(&text),
            Event::SoftBreak | Event::HardBreak => title.push(' '),
            Event::End(TagEnd::Heading(level)) => {
                blocks.push(Block::Heading { level: level as u8, title: mem::take(&mut title) });
            }
            _ => {}
        }
    }
    blocks.push(Block::Text(source[text_start..].into()));
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::passage;

    #[test]
    fn only_real_headings_divide_markdown() {
        let source =
            "---\nowner: ada\n---\nThe `cp` tool\n===\n```\n# a comment\n```\n## *Flags*\n-r";
        let passages = passage::split(markdown_blocks(source));
        let headings = Vec::from_iter(passages.iter().map(|passage| &passage.heading));
        assert_eq!(headings, ["", "The cp tool", "The cp tool > Flags"]);
        assert_eq!(passages[1].text, "```\n# a comment\n```");
    }
}
