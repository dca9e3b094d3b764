//! Creates plugin projects, and builds them into components.
//!
//! The SDKs are not published, so they are embedded in this crate. Each project gets a copy of its
//! language's SDK in `.folkmoot/sdk`, where the author's editor and tests can find it too.

mod component;
mod embedded;
mod language;
mod process;
mod project;
mod role;
mod toolchain;
mod world;

pub use language::Language;
pub use project::{FolderError, Project};
pub use role::Role;
pub use toolchain::Toolchains;
