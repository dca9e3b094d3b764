//! Opens the database, and brings its format up to date.

use std::{cell::Cell, fs, io, path::Path, time::Duration};

use rusqlite::{Connection, TransactionBehavior};

use super::{
    Fault,
    owner::{Abandoned, Owner},
};
use crate::rows::too_new;

/// Marks the file as ours: "Folk".
const APPLICATION_ID: i32 = 0x466f_6c6b;

/// Each takes the format to the next version. Released ones never change.
const MIGRATIONS: [&str; 2] = [include_str!("format-1.sql"), include_str!("format-2.sql")];

/// How long to wait for another process's write.
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

/// How long a checkpoint waits for other processes. Writers wait behind it meanwhile.
const CHECKPOINT_TIMEOUT: Duration = Duration::from_millis(200);

/// An open store.
pub(super) struct Database {
    pub(super) connection: Connection,
    pub(super) owner: Owner,
    /// What [`sync_commits`](Self::sync_commits) has set last.
    syncs: Cell<Option<bool>>,
}

impl Database {
    /// Opens the file, making it if need be, or else a database in memory.
    pub(super) fn open(path: Option<&Path>, abandoned: Abandoned) -> Result<Self, Fault> {
        let mut connection = match path {
            Some(path) => {
                path.parent().map_or(Ok(()), fs::create_dir_all)?;
                create_private(path)?;
                // An absolute path is never read as a URI or as `:memory:`.
                Connection::open(std::path::absolute(path)?)?
            }
            None => Connection::open_in_memory()?,
        };
        connection.busy_timeout(BUSY_TIMEOUT)?;
        // Before any setting is written, so that someone else's file is left as it was.
        let version = format_version(&connection)?;
        if version < MIGRATIONS.len() {
            migrate(&mut connection)?;
        }
        // On macOS a plain sync leaves the data in the drive's cache.
        connection.pragma_update(None, "fullfsync", true)?;
        // A cascade would delete a run's records in one commit, which needs as much room as it frees.
        connection.pragma_update(None, "foreign_keys", false)?;
        // What is deleted is overwritten.
        connection.pragma_update(None, "secure_delete", true)?;
        Ok(Self { connection, owner: Owner::new(path, abandoned), syncs: Cell::new(None) })
    }

    /// Sets whether commits wait for the disk. One that does not still survives the death of the
    /// process, and a power cut never leaves a part of it.
    pub(super) fn sync_commits(&self, syncs: bool) -> rusqlite::Result<()> {
        if self.syncs.get() != Some(syncs) {
            let level = if syncs { "FULL" } else { "NORMAL" };
            self.connection.pragma_update(None, "synchronous", level)?;
            self.syncs.set(Some(syncs));
        }
        Ok(())
    }

    /// Moves the log into the main file and gives its room back, unless another process is in the way.
    pub(super) fn checkpoint(&self) -> rusqlite::Result<()> {
        self.connection.busy_timeout(CHECKPOINT_TIMEOUT)?;
        let moved = self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()));
        self.connection.busy_timeout(BUSY_TIMEOUT)?;
        moved
    }
}

fn migrate(connection: &mut Connection) -> Result<(), Fault> {
    // So that the file shrinks when runs are deleted. It can only be set on a new store.
    connection.pragma_update(None, "auto_vacuum", "FULL")?;
    use_write_ahead_log(connection)?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Read again under the lock: another process may have got here first.
    for migration in &MIGRATIONS[format_version(&transaction)?..] {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", MIGRATIONS.len())?;
    Ok(transaction.commit()?)
}

/// SQLite does not wait out its busy timeout for this change, so processes that start together
/// on a new store must.
fn use_write_ahead_log(connection: &Connection) -> rusqlite::Result<()> {
    let started = std::time::Instant::now();
    loop {
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(error)
                if error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseBusy)
                    && started.elapsed() < BUSY_TIMEOUT =>
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            result => return result,
        }
    }
}

fn format_version(connection: &Connection) -> Result<usize, Fault> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                 FROM pragma_application_id, pragma_user_version";
    match connection.query_row(query, [], |row| <(i32, usize, u32)>::try_from(row))? {
        (0, 0, 0) => Ok(0),
        (APPLICATION_ID, version, _) if version <= MIGRATIONS.len() => Ok(version),
        (APPLICATION_ID, version, _) => Err(Fault::Format(too_new(version, MIGRATIONS.len()))),
        _ => Err(Fault::Format("it is another program's database".into())),
    }
}

/// Chats are the user's own business. SQLite gives its side files the same mode.
fn create_private(path: &Path) -> io::Result<()> {
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}
