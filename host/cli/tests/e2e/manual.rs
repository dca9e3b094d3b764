//! Tests the manual: the README and every page under `docs/`.
//!
//! A page is followed from top to bottom, as a reader would follow it. The first line of a fenced
//! block decides what happens to the block:
//!
//! | Block | What the tests do with it |
//! |---|---|
//! | Any with `title="PATH"` | It is written to that file. Under `examples/`, it must equal that file |
//! | `sh` | Each command is run. It must exit with 0, unless it ends in `# exits with N` |
//! | `text`, straight after `sh` | It is compared with what those commands print. See [`output`] |
//! | `toml`, a team with its models | It is checked, and then run against a mock model |
//! | `toml`, scripted replies | A team is run on them |
//! | `toml`, with `needs` | It is parsed as a plugin's manifest |
//! | `toml`, part of a team file | It is checked against the schema |
//! | `rust` | It is a documentation test of the crate that includes the page |
//! | Any other | It is an illustration, unless a test in [`snippets`] picks it out |
//!
//! In a command, `RUN` stands for the latest run. [`commands`] has the rules by which a command is
//! skipped or sent to a local server, and [`prerequisites`] has the files that a page may take for
//! granted. A new page needs no entry anywhere.
#![expect(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod commands;
mod mock;
mod output;
mod page;
mod prerequisites;
mod snippets;

use std::path::Path;

use crate::support::repository;
use page::Page;

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in Page::all() {
        for link in page.links() {
            if !link.starts_with("https:") && !resolves(&page, &link) {
                broken.push(format!("{}: {link}", page.path));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

fn resolves(page: &Page, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    if file.is_empty() {
        return page.has_anchor(anchor);
    }
    let target = Path::new(&page.path).with_file_name(file);
    if !repository().join(&target).exists() {
        return false;
    }
    anchor.is_empty() || Page::read(&target.to_string_lossy()).has_anchor(anchor)
}

#[test]
fn the_index_links_to_every_page() {
    let links = Page::read("docs/README.md").links();
    for page in Page::all() {
        let Some(name) = page.path.strip_prefix("docs/") else { continue };
        assert!(name == "README.md" || links.iter().any(|link| link == name), "{name}");
    }
}

/// Commands in a block of such a language would never be run.
#[test]
fn no_block_has_another_name_for_the_shell_or_no_language() {
    for page in Page::all() {
        for block in &page.blocks {
            let is_overlooked = ["", "bash", "console", "shell", "zsh"].contains(&&*block.language);
            assert!(!is_overlooked, "{}: mark this as `sh` or `text`:\n{}", page.path, block.code);
        }
    }
}
