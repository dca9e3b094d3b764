//! The SQL that creates, claims and appends to runs.
//!
//! Each function refuses a request before its first write, because a refusal rolls nothing back.

use std::time::SystemTime;

use folkmoot_core::journal::{Claimant, Entry, SessionLink, StoreError};
use rusqlite::{OptionalExtension as _, params};

use super::{
    accounts,
    error::DbError,
    process_lock::WORKERS,
    reading::{self, RunRow, StoredEntries},
    schema::Database,
    words,
};
use crate::{
    lease::{LatestRun, Lease, check_link},
    rows::{Charge, NewRow, StatusChange, SummaryColumns, to_millis},
};

/// Selects the position of a run's next record, unless the lease has ended.
const NEXT_SEQ: &str = "SELECT coalesce((SELECT max(seq) + 1 FROM records WHERE run = ?1), 0)
                        FROM runs WHERE number = ?1 AND epoch = ?2";

pub(super) fn create(
    database: &Database,
    run: &str,
    link: Option<&SessionLink>,
    summary: &SummaryColumns,
    rows: &[NewRow],
) -> Result<Lease, DbError> {
    if !RunRow::select(database, "id = ?", [run])?.is_empty() {
        return Err(StoreError::Exists(run.into()).into());
    }
    if let Some(link) = link {
        let latest = match reading::latest(database, &link.session)? {
            Some(run) => Some(LatestRun { holder: run.holder(database)?, id: run.id }),
            None => None,
        };
        check_link(link.follows.as_deref(), latest)?;
    }
    let sql = "INSERT INTO runs (id, conversation, epoch, owner, team, user, task, session, evaluation, forked_from, kept_entries)
               VALUES (?, ?, 1, ?, ?, ?, ?, ?, ?, ?, ?)";
    let conversation = link.map(|link| &link.session);
    let owner = database.process_lock.token()?;
    let SummaryColumns { team, user, task, session, is_evaluation, forked_from, kept_entries } =
        summary;
    let values = params![
        run,
        conversation,
        owner,
        team,
        user,
        task,
        session,
        is_evaluation,
        forked_from,
        kept_entries
    ];
    let number = database.connection.prepare_cached(sql)?.insert(values)?;
    let lease = Lease { number, epoch: 1 };
    append(database, lease, rows)?;
    Ok(lease)
}

/// Returns the new lease, and the run's entries after the first `known`.
pub(super) fn claim(
    database: &Database,
    prefix: &str,
    known: usize,
    claimant: Claimant,
) -> Result<(Lease, Vec<Entry>), DbError> {
    let run = reading::find(database, prefix)?;
    let epoch = run.holder(database)?.next_epoch(claimant, &run.id, run.epoch)?;
    run.ensure_latest(database)?;
    let entries = StoredEntries::read(database, &run, known)?.decode()?;
    let owner = match claimant {
        Claimant::Process => database.process_lock.token()?,
        Claimant::Worker { .. } => WORKERS,
    };
    // Workers never own a run that has stopped, because nothing would free it again.
    let sql = "UPDATE runs SET epoch = ?1, owner = iif(?2 = ?3 AND stop IS NOT NULL, NULL, ?2)
               WHERE number = ?4";
    database.connection.prepare_cached(sql)?.execute(params![epoch, owner, WORKERS, run.number])?;
    Ok((Lease { number: run.number, epoch }, entries))
}

pub(super) fn append(database: &Database, lease: Lease, rows: &[NewRow]) -> Result<(), DbError> {
    let connection = &database.connection;
    let mut select = connection.prepare_cached(NEXT_SEQ)?;
    let next_seq = select.query_row([lease.number, lease.epoch], |row| row.get(0)).optional()?;
    let next_seq: i64 = next_seq.ok_or(StoreError::Superseded)?;

    let now = to_millis(SystemTime::now());
    let mut insert = connection
        .prepare_cached("INSERT INTO records (run, seq, key, at, body) VALUES (?, ?, ?, ?, ?)")?;
    for (seq, row) in (next_seq..).zip(rows) {
        insert.execute(params![lease.number, seq, row.key, now, row.body])?;
        match row.status_change {
            Some(StatusChange::Stops(stop)) => {
                let sql = "UPDATE runs SET stop = ?, owner = NULL WHERE number = ?";
                connection.execute(sql, params![stop.to_string(), lease.number])?;
            }
            Some(StatusChange::Resumes) => {
                connection
                    .execute("UPDATE runs SET stop = NULL WHERE number = ?", [lease.number])?;
            }
            None => {}
        }
    }
    if rows.iter().any(NewRow::stops_run) {
        words::index(connection, lease.number)?;
    }
    if let Some(charge) = Charge::of(rows) {
        accounts::charge(database, lease.number, &charge)?;
    }
    Ok(())
}

pub(super) fn share(database: &Database, id: &str, readers: &[String]) -> Result<(), DbError> {
    let run = RunRow::select(database, "id = ?", [id])?.pop();
    let run = run.ok_or_else(|| StoreError::NoSuchRun(id.into()))?;
    database.connection.execute("DELETE FROM readers WHERE run = ?", [run.number])?;
    let mut insert =
        database.connection.prepare("INSERT INTO readers (run, user) VALUES (?, ?)")?;
    for reader in readers {
        insert.execute(params![run.number, reader])?;
    }
    Ok(())
}

/// Passes a run to the workers or to nobody. This does nothing if the lease has already ended.
pub(super) fn set_owner(
    database: &Database,
    lease: Lease,
    owner: Option<&str>,
) -> Result<(), DbError> {
    let sql = "UPDATE runs SET owner = ? WHERE number = ? AND epoch = ? AND owner IS NOT NULL";
    database.connection.prepare_cached(sql)?.execute(params![owner, lease.number, lease.epoch])?;
    Ok(())
}

/// Frees a run. If it has an unstored end, storing that is what frees it.
pub(super) fn release(
    database: &Database,
    lease: Lease,
    unstored_end: Option<&[NewRow]>,
) -> Result<(), DbError> {
    let Some(rows) = unstored_end else { return set_owner(database, lease, None) };
    match append(database, lease, rows) {
        // The run has been claimed or deleted since.
        Err(DbError::Refused(_)) => Ok(()),
        stored => stored,
    }
}

#[cfg(test)]
mod tests {
    use rusqlite::StatementStatus;

    use super::*;
    use crate::sqlite::process_lock::PendingReleases;

    #[test]
    fn an_append_compiles_no_sql_after_the_first() -> Result<(), DbError> {
        let database = Database::open(None, PendingReleases::default())?;
        let lease = create(&database, "run", None, &SummaryColumns::of(&[]), &[])?;
        for syncs in [true, false, true] {
            database.sync_commits(syncs)?;
            append(&database, lease, &[])?;
        }
        let select = database.connection.prepare_cached(NEXT_SEQ)?;
        assert_eq!(select.get_status(StatementStatus::RePrepare), 0);
        Ok(())
    }
}
