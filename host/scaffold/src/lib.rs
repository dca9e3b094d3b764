//! Writes plugin projects, and builds them to components.
//!
//! The SDKs are not published, so they are embedded here. Each project gets a copy of its
//! language's in `.folkmoot/sdk`, where its editor and its tests find it too.

mod embedded;
mod language;
mod process;
mod project;
mod role;
mod toolchain;

pub use language::Language;
pub use project::Project;
pub use role::Role;
pub use toolchain::Toolchains;

/// The folder that was named cannot be used, as opposed to a build that failed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct WrongFolder(String);
