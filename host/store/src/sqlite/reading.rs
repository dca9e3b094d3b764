//! The SQL that finds runs and reads them.

use folkmoot_core::journal::{Entry, StoreError};
use rusqlite::{Params, params};

use super::{error::DbError, schema::Database};
use crate::{
    lease::{Lease, LeaseHolder},
    rows::StoredRow,
};

/// A row of the table `runs`.
pub(super) struct RunRow {
    pub(super) number: i64,
    pub(super) id: String,
    /// The column `conversation`.
    pub(super) session: Option<String>,
    pub(super) epoch: i64,
    owner: Option<String>,
}

impl RunRow {
    /// Returns the rows that pass a `WHERE` clause.
    pub(super) fn select(
        database: &Database,
        clause: &str,
        values: impl Params,
    ) -> Result<Vec<Self>, DbError> {
        let sql = format!("SELECT number, id, conversation, epoch, owner FROM runs WHERE {clause}");
        let mut select = database.connection.prepare_cached(&sql)?;
        let rows = select.query_and_then(values, |row| {
            let (number, id, session, epoch, owner) = row.try_into()?;
            Ok(Self { number, id, session, epoch, owner })
        })?;
        rows.collect()
    }

    pub(super) fn holder(&self, database: &Database) -> Result<LeaseHolder, DbError> {
        let lease = Lease { number: self.number, epoch: self.epoch };
        database.process_lock.holder(self.owner.as_deref(), lease)
    }

    /// Fails if the run is still running.
    pub(super) fn ensure_free(&self, database: &Database) -> Result<(), DbError> {
        Ok(self.holder(database)?.ensure_free(&self.id)?)
    }

    /// Fails if a later run has continued the session.
    pub(super) fn ensure_latest(&self, database: &Database) -> Result<(), DbError> {
        if let Some(session) = &self.session
            && let Some(latest) = latest(database, session)?
            && latest.number != self.number
        {
            return Err(StoreError::Overtaken(latest.id).into());
        }
        Ok(())
    }
}

/// Returns the one run whose id starts with `prefix`.
pub(super) fn find(database: &Database, prefix: &str) -> Result<RunRow, DbError> {
    // Ids are ASCII, so this range holds exactly the ids that start with the prefix.
    let mut found = RunRow::select(
        database,
        "?1 != '' AND id >= ?1 AND id < ?1 || char(127) LIMIT 2",
        [prefix],
    )?;
    match found.pop() {
        Some(run) if found.is_empty() => Ok(run),
        Some(_) => Err(StoreError::Ambiguous(prefix.into()).into()),
        None => Err(StoreError::NoSuchRun(prefix.into()).into()),
    }
}

pub(super) fn latest(database: &Database, session: &str) -> Result<Option<RunRow>, DbError> {
    Ok(RunRow::select(database, "conversation = ? ORDER BY number DESC LIMIT 1", [session])?.pop())
}

/// A run's entries as they are stored. The caller can decode them without holding up the database.
pub(super) struct StoredEntries {
    run: String,
    first_seq: usize,
    rows: Vec<StoredRow>,
}

impl StoredEntries {
    /// Reads all but the first `known`.
    pub(super) fn read(database: &Database, run: &RunRow, known: usize) -> Result<Self, DbError> {
        let sql = "SELECT seq, key, body FROM records WHERE run = ? AND seq >= ? ORDER BY seq";
        let mut select = database.connection.prepare_cached(sql)?;
        let rows = select.query_map(params![run.number, known], |row| {
            let (seq, key, body) = row.try_into()?;
            Ok(StoredRow { seq, key, body })
        })?;
        Ok(Self { run: run.id.clone(), first_seq: known, rows: rows.collect::<Result<_, _>>()? })
    }

    pub(super) fn decode(self) -> Result<Vec<Entry>, StoreError> {
        (self.first_seq..).zip(self.rows).map(|(seq, row)| row.decode(&self.run, seq)).collect()
    }
}
