//! The SQLite file that holds a collection's passages, their words and their vectors.
//!
//! It is a cache: it can be deleted at any time, and several processes may share it.

mod reading;
mod vector;
mod writing;

use std::{
    error,
    fs::{self, File},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use folkmoot_os::files::create_private_folder;
use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode};
use unicode_normalization::UnicodeNormalization as _;

pub use reading::Hit;
pub(crate) use reading::{PassageId, StoredDocument};
pub(crate) use writing::{Change, Contents};

use crate::{error::Error, folder::Folder};

/// Part of the file's name. Raise it when the schema, the parsers or the splitting change, so that
/// documents are read again.
const REVISION: u32 = 2;
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);
/// A search by meaning reads every vector, which large pages and a memory map make quick.
const SETTINGS: &str = "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; \
                        PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; \
                        PRAGMA mmap_size = 1073741824;";

#[derive(Clone)]
pub(crate) struct Index {
    path: Arc<PathBuf>,
    /// The first use opens this.
    connection: Arc<Mutex<Option<Connection>>>,
}

impl Index {
    /// Describes the index that these folders have in `cache`. Nothing is opened yet.
    pub(crate) fn new(cache: &Path, folders: &[Folder]) -> Self {
        let mut hasher = blake3::Hasher::new();
        for path in folders.iter().flat_map(|folder| [&folder.name, &folder.canonical]) {
            hasher.update(path.as_os_str().as_encoded_bytes()).update(b"\0");
        }
        let name = format!("{:.32}-{REVISION}.db", hasher.finalize().to_hex().as_str());
        Self { path: Arc::new(cache.join(name)), connection: Arc::default() }
    }

    /// Returns the same index with a connection of its own, so that both can be read at once.
    pub(crate) fn with_own_connection(&self) -> Self {
        Self { path: Arc::clone(&self.path), connection: Arc::default() }
    }

    /// Does `work` on a thread that may block.
    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        let index = self.clone();
        let task = tokio::task::spawn_blocking(move || {
            let mut slot = index.connection.lock();
            let connection = match slot.take() {
                Some(connection) => connection,
                None => open(&index.path).map_err(|cause| index.error(cause))?,
            };
            work(slot.insert(connection)).map_err(|cause| {
                if is_damage(&cause) {
                    return index.error(format!("{cause}; delete it, and it will be made again"));
                }
                index.error(cause)
            })
        });
        task.await?
    }

    fn error(&self, cause: impl ToString) -> Error {
        Error::Index { path: self.path.to_path_buf(), cause: cause.to_string() }
    }
}

/// Opens the file. If it is missing or damaged, an empty one is made.
fn open(path: &Path) -> Result<Connection, Box<dyn error::Error>> {
    // The index holds the documents' text, which other users may have no right to read.
    create_private_folder(path.parent().unwrap_or(path))?;
    // SQLite does not wait for another process that is switching a new file to its write-ahead log.
    let lock = File::create(path.with_extension("lock"))?;
    lock.lock()?;
    match connect(path) {
        Err(error) if is_damage(&error) => {
            fs::remove_file(path)?;
            Ok(connect(path)?)
        }
        other => Ok(other?),
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.execute_batch(SETTINGS)?;
    connection.execute_batch(include_str!("index/schema.sql"))?;
    Ok(connection)
}

fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt))
}

/// Gives ligatures, full-width letters and decomposed accents their usual spelling, and drops the
/// soft hyphens that would divide a word.
fn normalize(text: &str) -> String {
    if text.is_ascii() {
        return text.into();
    }
    text.nfkc().filter(|letter| *letter != '\u{ad}').collect()
}
