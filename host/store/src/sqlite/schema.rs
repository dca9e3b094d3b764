//! Opens the database, and brings its format up to date.

use std::{
    cell::Cell,
    fs, io,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use rusqlite::{Connection, ErrorCode, TransactionBehavior, config::DbConfig};

use super::{
    error::DbError,
    process_lock::{PendingReleases, ProcessLock},
    words,
};
use crate::rows::format_too_new;

/// Marks the file as Folkmoot's. It is "Folk" in ASCII.
const APPLICATION_ID: i32 = 0x466f_6c6b;

/// Each migration takes the format to the next version. A released migration never changes.
const MIGRATIONS: [&str; 2] = [include_str!("format-1.sql"), include_str!("format-2.sql")];

/// How long to wait for another process's write.
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

/// How long a checkpoint waits for other processes. Writers wait behind it meanwhile.
const CHECKPOINT_TIMEOUT: Duration = Duration::from_millis(200);

/// A server uses more statements than the default of 16, and a cache that is too small never hits.
const CACHED_STATEMENTS: usize = 64;

/// An open store.
pub(super) struct Database {
    pub(super) connection: Connection,
    pub(super) process_lock: ProcessLock,
    /// The last value given to [`sync_commits`](Self::sync_commits).
    syncs: Cell<Option<bool>>,
}

impl Database {
    /// Opens the file, and creates it if necessary. With no `path`, the database is in memory.
    pub(super) fn open(
        path: Option<&Path>,
        pending_releases: PendingReleases,
    ) -> Result<Self, DbError> {
        let mut connection = match path {
            Some(path) => {
                if let Some(folder) = path.parent() {
                    fs::create_dir_all(folder)?;
                }
                create_private(path)?;
                // An absolute path is never read as a URI or as `:memory:`.
                Connection::open(std::path::absolute(path)?)?
            }
            None => Connection::open_in_memory()?,
        };
        connection.busy_timeout(BUSY_TIMEOUT)?;
        // This comes before any setting is written, so that another program's file stays untouched.
        let version = format_version(&connection)?;
        if version < MIGRATIONS.len() {
            migrate(&mut connection)?;
        }
        // On macOS a plain sync leaves the data in the drive's cache.
        connection.pragma_update(None, "fullfsync", true)?;
        // A cascade would delete a run's records in one commit, which needs as much space as it frees.
        connection.pragma_update(None, "foreign_keys", false)?;
        // Deleted chats must not stay readable in the file.
        connection.pragma_update(None, "secure_delete", true)?;
        // Otherwise SQLite plans some cached statements again for each new set of values.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        let process_lock = ProcessLock::new(path, pending_releases);
        Ok(Self { connection, process_lock, syncs: Cell::new(None) })
    }

    /// Sets whether commits wait for the disk. A commit that does not wait still survives the death
    /// of the process, and a power cut never leaves only a part of it.
    pub(super) fn sync_commits(&self, syncs: bool) -> rusqlite::Result<()> {
        if self.syncs.get() != Some(syncs) {
            let level = if syncs { "FULL" } else { "NORMAL" };
            self.connection.pragma_update(None, "synchronous", level)?;
            self.syncs.set(Some(syncs));
        }
        Ok(())
    }

    /// Moves the write-ahead log into the main file and frees its space, unless another process is
    /// using it.
    pub(super) fn checkpoint(&self) -> rusqlite::Result<()> {
        self.connection.busy_timeout(CHECKPOINT_TIMEOUT)?;
        let moved = self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()));
        self.connection.busy_timeout(BUSY_TIMEOUT)?;
        moved
    }
}

fn migrate(connection: &mut Connection) -> Result<(), DbError> {
    // This makes the file shrink when runs are deleted. It takes effect only on a new store.
    connection.pragma_update(None, "auto_vacuum", "FULL")?;
    use_write_ahead_log(connection)?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // The version is read again under the lock, because another process may have migrated first.
    for (from, migration) in MIGRATIONS.into_iter().enumerate().skip(format_version(&transaction)?)
    {
        transaction.execute_batch(migration)?;
        if from == 1 {
            words::index_all(&transaction)?;
        }
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", MIGRATIONS.len())?;
    Ok(transaction.commit()?)
}

/// SQLite ignores its busy timeout for this change, so this function retries by itself. That
/// matters when several processes start on a new store at once.
fn use_write_ahead_log(connection: &Connection) -> rusqlite::Result<()> {
    let started = Instant::now();
    loop {
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && started.elapsed() < BUSY_TIMEOUT =>
            {
                thread::sleep(Duration::from_millis(5));
            }
            result => return result,
        }
    }
}

/// Returns 0 for an empty file. Fails if this release cannot use the file.
fn format_version(connection: &Connection) -> Result<usize, DbError> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                 FROM pragma_application_id, pragma_user_version";
    match connection.query_row(query, [], |row| <(i32, usize, u32)>::try_from(row))? {
        (0, 0, 0) => Ok(0),
        (APPLICATION_ID, version, _) if version <= MIGRATIONS.len() => Ok(version),
        (APPLICATION_ID, version, _) => {
            Err(DbError::Unsupported(format_too_new(version, MIGRATIONS.len())))
        }
        _ => Err(DbError::Unsupported("it is another program's database".into())),
    }
}

/// Chats are private, so only the user may read the file. SQLite gives its other files the same mode.
fn create_private(path: &Path) -> io::Result<()> {
    match folkmoot_os::files::private_file().open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}
