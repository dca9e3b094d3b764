//! Deletes runs. What is left of a conversation can always be read.
//!
//! Deleting is how one makes room, and a commit needs about as much room in the log as it frees.
//! So a run first leaves `runs`, and its records are then erased in many small commits.

use std::time::SystemTime;

use folkmoot_core::journal::{DeleteRuns, StoreError};

use super::{
    Fault,
    reading::{Run, find},
    schema::Database,
    worker::{Access, Worker},
};
use crate::{custody::Holder, rows::millis};

/// How many conversations one commit of a prune takes.
const CONVERSATIONS: usize = 50;
/// How many bytes a commit erases at first. Later ones take more, as there is more room.
const FIRST_BUDGET: u64 = 256 << 10;
const LAST_BUDGET: u64 = 16 << 20;
/// Erasing even the smallest record may write a page.
const PAGE: u64 = 4096;

/// The latest run of each idle conversation. A run that is in none counts as one by itself.
const IDLE: &str = "stop IS NOT 'waiting' AND number IN (
    SELECT max(number) FROM runs GROUP BY coalesce(conversation, id)
    HAVING max(coalesce((SELECT at FROM records WHERE run = number ORDER BY seq DESC LIMIT 1), 0)) < ?)";

pub(super) async fn delete(worker: &Worker, which: DeleteRuns) -> Result<Vec<String>, StoreError> {
    if let DeleteRuns::IdleSince(time) = which {
        return prune(worker, time).await;
    }
    let delete = move |database: &Database| match &which {
        DeleteRuns::Run(prefix) => {
            let run = find(database, prefix)?;
            run.refuse_if_overtaken(database)?;
            remove(database, vec![run])
        }
        DeleteRuns::ConversationOf(prefix) => {
            remove(database, conversation(database, &find(database, prefix)?)?)
        }
        other => Err(Fault::Format(format!("it cannot delete {other:?}"))),
    };
    worker.run(Access::Bulk, delete).await
}

async fn prune(worker: &Worker, since: SystemTime) -> Result<Vec<String>, StoreError> {
    let find_idle = move |database: &Database| {
        let mut idle = Vec::new();
        for run in Run::all(database, IDLE, [millis(since)])? {
            if run.holder(database)? == Holder::Nobody {
                idle.push(run);
            }
        }
        Ok(idle)
    };
    let mut idle = worker.run(Access::Read, find_idle).await?;
    let mut deleted = Vec::new();
    while !idle.is_empty() {
        let some = idle.split_off(idle.len().saturating_sub(CONVERSATIONS));
        let remove = move |database: &Database| remove_if_untouched(database, &some);
        deleted.extend(worker.run(Access::Bulk, remove).await?);
    }
    Ok(deleted)
}

/// Passes over a conversation whose latest run has been taken or followed since it was found idle.
fn remove_if_untouched(database: &Database, idle: &[Run]) -> Result<Vec<String>, Fault> {
    let mut doomed = Vec::new();
    for then in idle {
        let runs = conversation(database, then)?;
        if runs.last().is_some_and(|now| now.number == then.number && now.epoch == then.epoch) {
            doomed.extend(runs);
        }
    }
    remove(database, doomed)
}

/// Oldest first.
fn conversation(database: &Database, run: &Run) -> Result<Vec<Run>, Fault> {
    let clause = "number = ? OR conversation = ? ORDER BY number";
    Run::all(database, clause, (run.number, &run.conversation))
}

fn remove(database: &Database, runs: Vec<Run>) -> Result<Vec<String>, Fault> {
    runs.iter().try_for_each(|run| run.refuse_if_going(database))?;
    for sql in ["DELETE FROM runs WHERE number = ?", "INSERT INTO deleted_runs VALUES (?)"] {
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

/// Erases the records of deleted runs, even those that an earlier attempt has left.
pub(super) async fn reclaim(worker: &Worker) -> Result<(), StoreError> {
    let mut leftovers = worker.run(Access::Read, leftovers).await?.into_iter().peekable();
    let mut freed: u64 = 0;
    while leftovers.peek().is_some() {
        let mut budget = (freed / 4).clamp(FIRST_BUDGET, LAST_BUDGET);
        let mut some = Vec::new();
        while let Some(record) = leftovers.next_if(|next| some.is_empty() || next.bytes < budget) {
            budget = budget.saturating_sub(record.bytes + PAGE);
            freed += record.bytes;
            some.push(record);
        }
        worker.run(Access::Bulk, move |database| erase(database, &some)).await?;
    }
    Ok(())
}

/// Large ones come last, when there is room for them.
fn leftovers(database: &Database) -> Result<Vec<Leftover>, Fault> {
    let mut select = database.connection.prepare(
        "SELECT run, seq, octet_length(body) FROM records WHERE run IN deleted_runs
         ORDER BY max(octet_length(body), ?), rowid DESC",
    )?;
    let rows = select.query_and_then([FIRST_BUDGET], |row| {
        let (run, seq, bytes) = row.try_into()?;
        Ok(Leftover { run, seq, bytes })
    })?;
    rows.collect()
}

fn erase(database: &Database, records: &[Leftover]) -> Result<(), Fault> {
    let connection = &database.connection;
    let mut erase = connection.prepare_cached("DELETE FROM records WHERE run = ? AND seq = ?")?;
    let mut finish = connection.prepare_cached(
        "DELETE FROM deleted_runs WHERE number = ?1 AND NOT EXISTS (SELECT * FROM records WHERE run = ?1)",
    )?;
    for Leftover { run, seq, .. } in records {
        erase.execute([run, seq])?;
        finish.execute([run])?;
    }
    Ok(())
}
