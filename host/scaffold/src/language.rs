//! The languages that have an SDK. Each one's build is in a module of its own.

mod c;
mod go;
mod javascript;
mod python;
mod rust;
mod snapshot;

use std::{fmt, path::Path};

use anyhow::Result;

use crate::toolchain::Toolchains;

/// A language that has an SDK.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// Built by Cargo.
    Rust,
    /// Built by componentize-py.
    Python,
    /// JavaScript or TypeScript, built by componentize-qjs.
    JavaScript,
    /// Built by the standard Go toolchain.
    Go,
    /// Built by Clang.
    C,
}

/// The folders and tools of one build. The paths are absolute.
pub(crate) struct BuildContext<'a> {
    pub(crate) project: &'a Path,
    /// A temporary folder, which starts empty and is removed after the build.
    pub(crate) scratch: &'a Path,
    pub(crate) toolchains: &'a Toolchains,
}

impl Language {
    /// Every language.
    pub const ALL: [Self; 5] = [Self::Rust, Self::Python, Self::JavaScript, Self::Go, Self::C];

    /// The language's name on the command line. Its SDK and template folders have this name too.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::JavaScript => "javascript",
            Self::Go => "go",
            Self::C => "c",
        }
    }

    /// The command that runs a new project's test from the project's folder.
    pub fn test_command(self) -> &'static str {
        match self {
            Self::Rust => "cargo test",
            Self::Python => "PYTHONPATH=.folkmoot/sdk/src python3 -m unittest",
            Self::JavaScript => "npm test",
            Self::Go => "go test",
            Self::C => "make test",
        }
    }

    /// Checks that the tools that the user must install for this language are present.
    ///
    /// # Errors
    ///
    /// If one is missing. The error says how to install it.
    pub fn check_tools(self) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        match self {
            Self::Rust => rust::check_tools(scratch.path()),
            Self::Python => python::check_tools(),
            Self::JavaScript => javascript::check_node().and_then(|()| javascript::check_npm()),
            Self::Go => go::Go::find(scratch.path()).map(drop),
            Self::C => c::Clang::find(scratch.path()).map(drop),
        }
    }

    /// The files that identify a project as being in this language.
    pub(crate) fn entry_files(self) -> &'static [&'static str] {
        match self {
            Self::Rust => &["Cargo.toml"],
            Self::Python => &["plugin.py"],
            Self::JavaScript => &javascript::ENTRY_FILES,
            Self::Go => &["go.mod"],
            Self::C => &["plugin.c"],
        }
    }

    /// Makes the unpacked SDK importable, in a language that needs a step for that.
    pub(crate) fn link_sdk(self, project: &Path) -> Result<()> {
        if self == Self::JavaScript { javascript::link_sdk(project) } else { Ok(()) }
    }

    /// Builds a project, and returns the bytes of the component.
    pub(crate) fn build(self, context: &BuildContext) -> Result<Vec<u8>> {
        match self {
            Self::Rust => rust::build(context),
            Self::Python => python::build(context),
            Self::JavaScript => javascript::build(context),
            Self::Go => go::build(context),
            Self::C => c::build(context),
        }
    }
}

impl fmt::Display for Language {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
