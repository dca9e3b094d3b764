//! Reads the manual's pages.

use std::fs;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::support::repository;

pub(super) struct Page {
    /// Its path in the repository.
    pub(super) path: String,
    pub(super) blocks: Vec<Block>,
    text: String,
}

/// A fenced block of code.
pub(super) struct Block {
    pub(super) language: String,
    /// The path in its `title="PATH"`.
    pub(super) file: Option<String>,
    pub(super) code: String,
    /// Whether it comes straight after another block, with no prose between them.
    pub(super) is_attached: bool,
}

impl Page {
    /// Returns the README and every page under `docs/`.
    pub(super) fn all() -> Vec<Self> {
        let mut pages = vec![Self::read("README.md")];
        let mut folders = vec![String::from("docs")];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(repository().join(&folder)).unwrap() {
                let path = format!("{folder}/{}", entry.unwrap().file_name().display());
                if repository().join(&path).is_dir() {
                    folders.push(path);
                } else if path.ends_with(".md") {
                    pages.push(Self::read(&path));
                }
            }
        }
        pages.sort_by(|first, second| first.path.cmp(&second.path));
        pages
    }

    pub(super) fn read(path: &str) -> Self {
        let text = fs::read_to_string(repository().join(path)).unwrap();
        Self { path: path.into(), blocks: parse_blocks(&text), text }
    }

    /// Returns the code of the first block in this language that contains `part`.
    #[track_caller]
    pub(super) fn code(&self, language: &str, part: &str) -> &str {
        let found = self
            .blocks
            .iter()
            .find(|block| block.language == language && block.code.contains(part));
        let Some(block) = found else { panic!("{}: no {language} block has {part:?}", self.path) };
        &block.code
    }

    /// Returns the targets of its links and images.
    pub(super) fn links(&self) -> Vec<String> {
        let target = |event| match event {
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                Some(dest_url.into_string())
            }
            _ => None,
        };
        Parser::new_ext(&self.text, Options::ENABLE_TABLES).filter_map(target).collect()
    }

    /// Whether GitHub would give one of its headings this anchor.
    pub(super) fn has_anchor(&self, anchor: &str) -> bool {
        let mut heading = String::new();
        for event in Parser::new(&self.text) {
            match event {
                Event::Start(Tag::Heading { .. }) => heading.clear(),
                Event::Text(text) | Event::Code(text) => heading += &text,
                Event::End(TagEnd::Heading(_)) if anchor_of(&heading) == anchor => return true,
                _ => {}
            }
        }
        false
    }
}

fn anchor_of(heading: &str) -> String {
    let is_dropped = |letter: char| !letter.is_alphanumeric() && !"-_".contains(letter);
    heading.to_lowercase().replace(' ', "-").replace(is_dropped, "")
}

fn parse_blocks(text: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut events = Parser::new(text);
    let mut is_attached = false;
    while let Some(event) = events.next() {
        let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) = event else {
            is_attached = false;
            continue;
        };
        let mut code = String::new();
        while let Some(Event::Text(text)) = events.next() {
            code += &text;
        }
        let language = info.split([' ', ',']).next().unwrap_or_default().into();
        let file = info.split_once("title=").map(|(_, title)| title.trim_matches('"').into());
        blocks.push(Block { language, file, code, is_attached });
        is_attached = true;
    }
    blocks
}

#[test]
fn a_block_knows_its_file_and_whether_prose_comes_before_it() {
    let blocks =
        parse_blocks("```toml title=\"a/b.toml\"\nx\ny\n```\n\nSo:\n\n```sh\n```\n\n```text\n```");
    assert_eq!(blocks[0].language, "toml");
    assert_eq!(blocks[0].file.as_deref(), Some("a/b.toml"));
    assert_eq!(blocks[0].code, "x\ny\n");
    let attached: Vec<_> = blocks.iter().map(|block| block.is_attached).collect();
    assert_eq!(attached, [false, false, true]);
}
