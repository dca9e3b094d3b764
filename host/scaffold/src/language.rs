//! One module for each language's build.

mod c;
mod javascript;
mod python;
mod rust;
mod sandboxed;

use std::{fmt, path::Path};

use anyhow::Result;

use crate::Toolchains;

/// A language that has an SDK.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// Built by Cargo.
    Rust,
    /// Built by componentize-py.
    Python,
    /// Built by jco, on QuickJS. TypeScript too.
    JavaScript,
    /// Built by Clang.
    C,
}

/// One build. Its paths are absolute.
pub(crate) struct Job<'a> {
    pub(crate) project: &'a Path,
    /// Empty, and removed afterwards.
    pub(crate) scratch: &'a Path,
    pub(crate) toolchains: &'a Toolchains,
}

impl Language {
    /// Every language.
    pub const ALL: [Self; 4] = [Self::Rust, Self::Python, Self::JavaScript, Self::C];

    /// Its name on the command line, and that of its folders of SDK and templates.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::JavaScript => "javascript",
            Self::C => "c",
        }
    }

    /// What runs a new project's test, in its folder.
    pub fn test_command(self) -> &'static str {
        match self {
            Self::Rust => "cargo test",
            Self::Python => "PYTHONPATH=.folkmoot/sdk/src python3 -m unittest",
            Self::JavaScript => "npm test",
            Self::C => "make test",
        }
    }

    /// Looks for what a user must install to build in it.
    ///
    /// # Errors
    ///
    /// What is missing, and how to get it.
    pub fn check_tools(self) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        match self {
            Self::Rust => rust::check_tools(scratch.path()),
            Self::Python => python::check_tools(),
            Self::JavaScript => javascript::check_node().and_then(|()| javascript::check_npm()),
            Self::C => c::Clang::find(scratch.path()).map(drop),
        }
    }

    /// The files by which a project is known to be in this language.
    pub(crate) fn entries(self) -> &'static [&'static str] {
        match self {
            Self::Rust => &["Cargo.toml"],
            Self::Python => &["plugin.py"],
            Self::JavaScript => &javascript::ENTRIES,
            Self::C => &["plugin.c"],
        }
    }

    pub(crate) fn link_sdk(self, project: &Path) -> Result<()> {
        if self == Self::JavaScript { javascript::link_sdk(project) } else { Ok(()) }
    }

    /// The bytes of the component.
    pub(crate) fn build(self, job: &Job) -> Result<Vec<u8>> {
        match self {
            Self::Rust => rust::build(job),
            Self::Python => python::build(job),
            Self::JavaScript => javascript::build(job),
            Self::C => c::build(job),
        }
    }
}

impl fmt::Display for Language {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
