//! Reads folders of documents into passages, keeps an index of them, and searches it.
//!
//! A [`Collection`] is some folders and their index, and a [`Page`] is one document from the web.
//! Plain text and Markdown are read here. Every other format is read by a Python script in the
//! sandbox, so that no parser of a complex format runs in the host.
//!
//! Programs depend on `folkmoot-host` instead of this crate.

mod collection;
mod error;
mod folder;
mod format;
mod index;
mod page;
mod parser;
mod passage;
pub mod ranking;
mod services;
mod update;

pub use collection::{Collection, Found};
pub use error::{Error, Warning};
pub use folder::{Folder, visible_entries};
pub use index::Hit;
pub use page::{Page, PageError, read_file};
pub use services::Services;
