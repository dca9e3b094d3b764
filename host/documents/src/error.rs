//! What stops an update or a search, and what only leaves something out.

use std::{io, path::PathBuf};

use folkmoot_core::{role::ExecutorError, types::ModelError};

/// Why documents could not be indexed or searched at all.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// One of the folders does not exist, or is a file.
    #[error("there is no folder {}", .0.display())]
    NoFolder(PathBuf),
    /// The index, which is in the cache, cannot be used.
    #[error("cannot use the index of the documents, {}: {cause}", path.display())]
    Index {
        /// Its file.
        path: PathBuf,
        /// What went wrong.
        cause: String,
    },
    /// The sandbox cannot be used.
    #[error("cannot run the parsers of the documents: {0}")]
    Sandbox(#[from] ExecutorError),
    /// A thread of the update failed.
    #[error("cannot read the documents: {0}")]
    Task(#[from] tokio::task::JoinError),
}

/// Something that an update or a search had to leave out.
#[derive(Debug, thiserror::Error)]
pub enum Warning {
    /// A document or a folder could not be read.
    #[error("skipped {name}: {reason}")]
    Skipped {
        /// Its name, as a passage would cite it.
        name: String,
        /// What is wrong with it.
        reason: String,
    },
    /// Some of a document's pages are only pictures.
    #[error("skipped {pages} of {name}: a page with only pictures may be a scan; run OCR on it")]
    Scans {
        /// Its name, as a passage would cite it.
        name: String,
        /// Such as `pages 2, 5`.
        pages: String,
    },
    /// Nothing can be found, since no document has any text.
    #[error("the folders hold no document that can be searched")]
    Empty,
    /// Some passages, or the query, are ranked by words alone.
    #[error("the documents are searched by words alone, since the embeddings failed: {0}")]
    Embeddings(ModelError),
}

/// Why one document cannot be read, in words for people.
#[derive(Debug, serde::Deserialize)]
pub(crate) struct Unreadable(pub(crate) String);

impl From<io::Error> for Unreadable {
    fn from(error: io::Error) -> Self {
        Self(error.to_string())
    }
}
