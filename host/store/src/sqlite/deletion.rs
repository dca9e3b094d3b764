//! Deletes runs, always leaving the rest of a session readable.
//!
//! People delete runs to free disk space, but a commit needs about as much space in the write-ahead
//! log as it frees. So a run is first removed from `runs`, and its records are then erased in many
//! small commits.

use std::time::SystemTime;

use folkmoot_core::journal::{DeleteRuns, StoreError};

use super::{
    db_thread::DbThread,
    error::DbError,
    job::Access,
    reading::{RunRow, find},
    schema::Database,
};
use crate::{lease::LeaseHolder, rows::to_millis};

/// How many sessions a prune removes in one commit.
const SESSIONS_PER_COMMIT: usize = 50;
/// How many bytes the first commit erases. Later commits erase more, as space becomes free.
const MIN_BYTES_PER_COMMIT: u64 = 256 << 10;
const MAX_BYTES_PER_COMMIT: u64 = 16 << 20;
/// Erasing even the smallest record may write a page.
const PAGE_BYTES: u64 = 4096;

/// Selects the latest run of each idle session. A run that is in no session counts as its own.
const IDLE: &str = "stop IS NOT 'waiting' AND number IN (
    SELECT max(number) FROM runs GROUP BY coalesce(conversation, id)
    HAVING max(coalesce((SELECT at FROM records WHERE run = number ORDER BY seq DESC LIMIT 1), 0)) < ?)";

pub(super) async fn delete(db: &DbThread, which: DeleteRuns) -> Result<Vec<String>, StoreError> {
    if let DeleteRuns::IdleSince(time) = which {
        return prune(db, time).await;
    }
    let delete = move |database: &Database| match &which {
        DeleteRuns::Run(prefix) => {
            let run = find(database, prefix)?;
            run.ensure_latest(database)?;
            remove(database, vec![run])
        }
        DeleteRuns::SessionOf(prefix) => {
            let run = find(database, prefix)?;
            remove(database, session_runs(database, &run)?)
        }
        other => Err(DbError::Unsupported(format!("it cannot delete {other:?}"))),
    };
    db.run(Access::Bulk, delete).await
}

async fn prune(db: &DbThread, since: SystemTime) -> Result<Vec<String>, StoreError> {
    let find_idle = move |database: &Database| {
        let mut idle = Vec::new();
        for run in RunRow::select(database, IDLE, [to_millis(since)])? {
            if run.holder(database)? == LeaseHolder::Nobody {
                idle.push(run);
            }
        }
        Ok(idle)
    };
    let mut idle = db.run(Access::Read, find_idle).await?;
    let mut deleted = Vec::new();
    while !idle.is_empty() {
        let chunk = idle.split_off(idle.len().saturating_sub(SESSIONS_PER_COMMIT));
        let remove = move |database: &Database| remove_if_still_idle(database, &chunk);
        deleted.extend(db.run(Access::Bulk, remove).await?);
    }
    Ok(deleted)
}

/// Skips a session whose latest run has been claimed or followed since it was found to be idle.
fn remove_if_still_idle(database: &Database, idle: &[RunRow]) -> Result<Vec<String>, DbError> {
    let mut to_remove = Vec::new();
    for found in idle {
        let runs = session_runs(database, found)?;
        let is_same = |run: &RunRow| run.number == found.number && run.epoch == found.epoch;
        if runs.last().is_some_and(is_same) {
            to_remove.extend(runs);
        }
    }
    remove(database, to_remove)
}

/// Returns all the runs of this run's session, oldest first.
fn session_runs(database: &Database, run: &RunRow) -> Result<Vec<RunRow>, DbError> {
    let clause = "number = ? OR conversation = ? ORDER BY number";
    RunRow::select(database, clause, (run.number, &run.session))
}

fn remove(database: &Database, runs: Vec<RunRow>) -> Result<Vec<String>, DbError> {
    for run in &runs {
        run.ensure_free(database)?;
    }
    for sql in [
        "DELETE FROM runs WHERE number = ?",
        "DELETE FROM readers WHERE run = ?",
        "INSERT INTO deleted_runs VALUES (?)",
    ] {
        let mut statement = database.connection.prepare_cached(sql)?;
        for run in &runs {
            statement.execute([run.number])?;
        }
    }
    Ok(runs.into_iter().map(|run| run.id).collect())
}

/// A record of a deleted run.
struct Leftover {
    run: i64,
    seq: i64,
    bytes: u64,
}

/// Erases the records of deleted runs, including any that an earlier attempt left behind.
pub(super) async fn reclaim(db: &DbThread) -> Result<(), StoreError> {
    let mut leftovers = db.run(Access::Read, leftovers).await?.into_iter().peekable();
    let mut freed: u64 = 0;
    while leftovers.peek().is_some() {
        let mut budget = (freed / 4).clamp(MIN_BYTES_PER_COMMIT, MAX_BYTES_PER_COMMIT);
        let mut chunk = Vec::new();
        while let Some(record) = leftovers.next_if(|next| chunk.is_empty() || next.bytes < budget) {
            budget = budget.saturating_sub(record.bytes + PAGE_BYTES);
            freed += record.bytes;
            chunk.push(record);
        }
        db.run(Access::Bulk, move |database| erase(database, &chunk)).await?;
    }
    Ok(())
}

/// Large records come last, because by then there is space to erase them.
fn leftovers(database: &Database) -> Result<Vec<Leftover>, DbError> {
    let mut select = database.connection.prepare(
        "SELECT run, seq, octet_length(body) FROM records WHERE run IN deleted_runs
         ORDER BY max(octet_length(body), ?), rowid DESC",
    )?;
    let rows = select.query_and_then([MIN_BYTES_PER_COMMIT], |row| {
        let (run, seq, bytes) = row.try_into()?;
        Ok(Leftover { run, seq, bytes })
    })?;
    rows.collect()
}

fn erase(database: &Database, records: &[Leftover]) -> Result<(), DbError> {
    let connection = &database.connection;
    let mut erase = connection.prepare_cached("DELETE FROM records WHERE run = ? AND seq = ?")?;
    let mut finish = connection.prepare_cached(
        "DELETE FROM deleted_runs WHERE number = ?1 AND NOT EXISTS (SELECT * FROM records WHERE run = ?1)",
    )?;
    let mut unindex = connection.prepare_cached("DELETE FROM run_words WHERE rowid = ?")?;
    for Leftover { run, seq, .. } in records {
        erase.execute([run, seq])?;
        if finish.execute([run])? > 0 {
            unindex.execute([run])?;
        }
    }
    Ok(())
}
