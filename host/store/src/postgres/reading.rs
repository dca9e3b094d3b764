//! The SQL that finds runs and reads them.

use folkmoot_core::journal::{Entry, StoreError};
use sqlx::{PgConnection, Row as _, postgres::PgRow, query, query_as};

use super::{error::DbError, name_hash::NameHash};
use crate::{lease::LeaseHolder, rows::StoredRow};

/// The `owner` of a run while workers have it.
pub(super) const WORKERS: i64 = 0;

/// Selects the [`RunRow`]s that pass a `WHERE` clause.
macro_rules! select_runs {
    ($clause:literal) => {
        query(concat!(
            "SELECT number, id, conversation, length, epoch, owner, folkmoot.is_alive(owner)
             FROM folkmoot.runs WHERE ",
            $clause
        ))
    };
}

/// A row of the table `runs`.
pub(super) struct RunRow {
    pub(super) number: i64,
    pub(super) id: String,
    /// The column `conversation`.
    pub(super) session: NameHash,
    /// How many entries the run has.
    pub(super) length: i64,
    pub(super) epoch: i64,
    pub(super) holder: LeaseHolder,
}

impl RunRow {
    fn read(row: PgRow) -> sqlx::Result<Self> {
        Ok(Self {
            number: row.try_get("number")?,
            id: row.try_get("id")?,
            session: NameHash(row.try_get("conversation")?),
            length: row.try_get("length")?,
            epoch: row.try_get("epoch")?,
            holder: read_holder(&row)?,
        })
    }

    /// Fails if the run is still running.
    pub(super) fn ensure_free(&self) -> Result<(), StoreError> {
        self.holder.ensure_free(&self.id)
    }
}

pub(super) fn read_holder(row: &PgRow) -> sqlx::Result<LeaseHolder> {
    let owner: Option<i64> = row.try_get("owner")?;
    Ok(if owner == Some(WORKERS) {
        LeaseHolder::Workers
    } else if row.try_get("is_alive")? {
        LeaseHolder::Process
    } else {
        LeaseHolder::Nobody
    })
}

/// Returns the one run whose id starts with `prefix`.
pub(super) async fn find(connection: &mut PgConnection, prefix: &str) -> Result<RunRow, DbError> {
    // Ids are ASCII, so this range holds exactly the ids that start with the prefix.
    let select = select_runs!("$1 != '' AND id >= $1 AND id < $1 || chr(127) LIMIT 2");
    let mut found =
        select.bind(without_nul(prefix)).try_map(RunRow::read).fetch_all(connection).await?;
    match found.pop() {
        Some(run) if found.is_empty() => Ok(run),
        Some(_) => Err(StoreError::Ambiguous(prefix.into()).into()),
        None => Err(StoreError::NoSuchRun(prefix.into()).into()),
    }
}

/// Finds a run and locks its session. Fails unless the run is then the latest of that session.
pub(super) async fn find_latest_and_lock(
    transaction: &mut PgConnection,
    prefix: &str,
) -> Result<RunRow, DbError> {
    let run = find(transaction, prefix).await?;
    run.session.lock(transaction).await?;
    match latest(transaction, run.session).await? {
        Some(latest) if latest.number == run.number => Ok(latest),
        Some(latest) if latest.number > run.number => Err(StoreError::Overtaken(latest.id).into()),
        _ => Err(StoreError::NoSuchRun(run.id).into()),
    }
}

pub(super) async fn by_id(
    connection: &mut PgConnection,
    id: &str,
) -> Result<Option<RunRow>, DbError> {
    Ok(select_runs!("id = $1").bind(id).try_map(RunRow::read).fetch_optional(connection).await?)
}

pub(super) async fn latest(
    connection: &mut PgConnection,
    session: NameHash,
) -> Result<Option<RunRow>, DbError> {
    let select = select_runs!("conversation = $1 ORDER BY number DESC LIMIT 1").bind(session.0);
    Ok(select.try_map(RunRow::read).fetch_optional(connection).await?)
}

/// Returns a run's entries after the first `known`.
pub(super) async fn entries(
    connection: &mut PgConnection,
    run: &RunRow,
    known: usize,
) -> Result<Vec<Entry>, DbError> {
    let sql =
        "SELECT seq, key, body FROM folkmoot.records WHERE run = $1 AND seq >= $2 ORDER BY seq";
    let rows = query_as(sql).bind(run.number).bind(known as i64).fetch_all(connection).await?;
    let mut entries = Vec::with_capacity(rows.len());
    for (expected_seq, (seq, key, body)) in (known..).zip(rows) {
        let row = StoredRow { seq, key: String::from_utf8(key)?, body };
        entries.push(row.decode(&run.id, expected_seq)?);
    }
    Ok(entries)
}

/// PostgreSQL rejects text that holds a NUL, whereas such an id should simply match no run.
pub(super) fn without_nul(id: &str) -> String {
    id.replace('\0', " ")
}
