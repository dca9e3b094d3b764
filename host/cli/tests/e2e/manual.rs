//! Runs the manual's commands, and loads its snippets. Those in Rust are documentation tests.
#![expect(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod commands;
mod snippets;

use std::{fs, path::Path};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::support::*;

/// By their paths in the repository.
fn pages() -> Vec<String> {
    let docs = ["docs", "docs/guides", "docs/reference"].into_iter().flat_map(|folder| {
        let entries = fs::read_dir(repository().join(folder)).unwrap();
        entries.map(move |entry| format!("{folder}/{}", entry.unwrap().file_name().display()))
    });
    docs.filter(|name| name.ends_with(".md")).chain(["README.md".into()]).collect()
}

fn text(page: &str) -> String {
    fs::read_to_string(repository().join(page)).unwrap()
}

/// A page's fenced blocks in one language.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = text(page);
    let events: Vec<_> = Parser::new(&text).collect();
    let block = |pair: &[Event]| match pair {
        [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))), Event::Text(code)]
            if **name == *language =>
        {
            Some(code.to_string())
        }
        _ => None,
    };
    events.windows(2).filter_map(block).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(' ', "-")
            .replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "")
    };
    for page in pages() {
        for event in Parser::new_ext(&text(&page), pulldown_cmark::Options::ENABLE_TABLES) {
            let Event::Start(Tag::Link { dest_url: link, .. } | Tag::Image { dest_url: link, .. }) =
                event
            else {
                continue;
            };
            let (file, heading) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() {
                page.as_str().into()
            } else {
                Path::new(&page).with_file_name(file)
            };
            let has_heading = || {
                text(&target.to_string_lossy())
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(
                link.starts_with("https:")
                    || repository().join(&target).exists() && (heading.is_empty() || has_heading()),
                "{page}: {link}"
            );
        }
    }
}
