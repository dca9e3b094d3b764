//! The SQL that creates, claims and appends to runs.
//!
//! Creating, claiming or deleting a run takes the lock of its session. An append needs no lock.

use std::time::SystemTime;

use folkmoot_core::journal::{Claimant, Entry, SessionLink, StoreError};
use sqlx::{PgConnection, query, query_scalar};

use super::{
    error::DbError,
    name_hash::NameHash,
    reading::{self, WORKERS, without_nul},
    words,
};
use crate::{
    accounts::today,
    lease::{LatestRun, Lease, check_link},
    rows::{Charge, NewRow, StatusChange, SummaryColumns, to_millis},
};

/// `times` says when each entry was written. A run with no `owner` is free from the start.
pub(super) async fn create(
    transaction: &mut PgConnection,
    run: &str,
    link: Option<&SessionLink>,
    entries: &[Entry],
    times: &[i64],
    owner: Option<i64>,
) -> Result<Lease, DbError> {
    let session = match link {
        Some(link) => NameHash::of_session(&link.session),
        None => NameHash::of_lone_run(run),
    };
    session.lock(transaction).await?;
    if reading::by_id(transaction, run).await?.is_some() {
        return Err(StoreError::Exists(run.into()).into());
    }
    if let Some(link) = link {
        let latest = reading::latest(transaction, session).await?;
        let latest = latest.map(|run| LatestRun { id: run.id, holder: run.holder });
        check_link(link.follows.as_deref(), latest)?;
    }
    let summary = SummaryColumns::of(entries);
    let sql = r#"INSERT INTO folkmoot.runs
                     (id, conversation, owner, started, touched, team, task, "user", session, evaluation, kept_entries, forked_from)
                 VALUES ($1, $2, $3, $4, $4, $5, $6, $7, $8, $9, $10, $11) RETURNING number"#;
    let number = query_scalar(sql)
        .bind(run)
        .bind(session.0)
        .bind(owner)
        .bind(times.first().unwrap_or(&0))
        .bind(summary.team.as_bytes())
        .bind(summary.task.as_bytes())
        .bind(summary.user.as_deref().map(str::as_bytes))
        .bind(summary.session.as_deref().map(str::as_bytes))
        .bind(summary.is_evaluation)
        .bind(summary.kept_entries)
        .bind(summary.forked_from)
        .fetch_one(&mut *transaction)
        .await?;
    let lease = Lease { number, epoch: 1 };
    append(transaction, lease, 0, &NewRow::encode_first(entries), times).await?;
    Ok(lease)
}

/// Returns the new lease, and the run's entries after the first `known`.
pub(super) async fn claim(
    transaction: &mut PgConnection,
    prefix: &str,
    known: usize,
    claimant: Claimant,
    owner: i64,
) -> Result<(Lease, Vec<Entry>), DbError> {
    let run = reading::find_latest_and_lock(transaction, prefix).await?;
    let epoch = run.holder.next_epoch(claimant, &run.id, run.epoch)?;
    // Workers never own a run that has stopped, because nothing would free it again.
    let sql = "UPDATE folkmoot.runs
               SET epoch = $2, batch = 0, owner = CASE WHEN $3 != $4 OR stop IS NULL THEN $3 END
               WHERE number = $1";
    let update = query(sql).bind(run.number).bind(epoch).bind(owner).bind(WORKERS);
    update.execute(&mut *transaction).await?;
    // The entries are read last, because the previous owner could append until the epoch rose.
    let entries = reading::entries(transaction, &run, known).await?;
    Ok((Lease { number: run.number, epoch }, entries))
}

/// Appends the rows in one statement. It stores nothing if this `batch` is stored already, so the
/// caller can safely repeat it.
pub(super) async fn append(
    connection: &mut PgConnection,
    lease: Lease,
    batch: i64,
    rows: &[NewRow],
    times: &[i64],
) -> Result<(), DbError> {
    const APPEND: &str = r#"
        WITH run AS (
            UPDATE folkmoot.runs
            SET batch = $3,
                length = length + cardinality($4),
                touched = coalesce($4[cardinality($4)], touched),
                stop = CASE WHEN $7 THEN $8 ELSE stop END,
                owner = CASE WHEN $8 IS NULL THEN owner END
            WHERE number = $1 AND epoch = $2 AND batch < $3
            RETURNING length - cardinality($4) AS next, "user", evaluation
        ), charge AS (
            INSERT INTO folkmoot.spending (user_hash, shard, day, tokens, cost)
            SELECT sha256("user"), $1 % 16, $9, $10, $11 FROM run
            WHERE $10 IS NOT NULL AND "user" IS NOT NULL AND NOT evaluation
            ON CONFLICT (user_hash, shard) DO UPDATE SET
                day = greatest(spending.day, $9),
                tokens = CASE WHEN spending.day < $9 THEN 0 ELSE spending.tokens END + $10,
                cost = CASE WHEN spending.day < $9 THEN 0 ELSE spending.cost END + $11
        )
        INSERT INTO folkmoot.records (run, seq, at, key, body)
        SELECT $1, next + place - 1, at, key, body
        FROM run, unnest($4, $5, $6) WITH ORDINALITY AS new (at, key, body, place)"#;

    let keys = Vec::from_iter(rows.iter().map(|row| row.key.as_bytes()));
    let bodies = Vec::from_iter(rows.iter().map(|row| row.body.as_str()));
    let status_change = rows.iter().rev().find_map(|row| row.status_change);
    let stop = match status_change {
        Some(StatusChange::Stops(stop)) => Some(stop.to_string()),
        Some(StatusChange::Resumes) | None => None,
    };
    // The index comes first, so that a run is never stopped and missing from it.
    if stop.is_some() {
        words::index(connection, lease, rows).await?;
    }
    let charge = Charge::of(rows);
    let inserted = query(APPEND)
        .bind(lease.number)
        .bind(lease.epoch)
        .bind(batch)
        .bind(times)
        .bind(keys)
        .bind(bodies)
        .bind(status_change.is_some())
        .bind(stop)
        .bind(today())
        .bind(charge.as_ref().map(|charge| charge.tokens))
        .bind(charge.as_ref().map(|charge| charge.cost))
        .execute(&mut *connection)
        .await?;
    if inserted.rows_affected() == 0 {
        // Either the batch was stored before, or the lease has ended.
        let sql = "SELECT FROM folkmoot.runs WHERE number = $1 AND epoch = $2";
        let select = query(sql).bind(lease.number).bind(lease.epoch);
        select.fetch_optional(connection).await?.ok_or(StoreError::Superseded)?;
    }
    Ok(())
}

pub(super) async fn share(
    transaction: &mut PgConnection,
    id: &str,
    readers: &[String],
) -> Result<(), DbError> {
    // The lock makes two changes of one run's readers follow each other.
    let select = query_scalar("SELECT number FROM folkmoot.runs WHERE id = $1 FOR NO KEY UPDATE");
    let run: Option<i64> = select.bind(without_nul(id)).fetch_optional(&mut *transaction).await?;
    let run = run.ok_or_else(|| StoreError::NoSuchRun(id.into()))?;
    query("DELETE FROM folkmoot.readers WHERE run = $1")
        .bind(run)
        .execute(&mut *transaction)
        .await?;
    let readers = Vec::from_iter(readers.iter().map(String::as_bytes));
    let insert = query(r#"INSERT INTO folkmoot.readers (run, "user") SELECT $1, unnest($2)"#);
    insert.bind(run).bind(readers).execute(transaction).await?;
    Ok(())
}

/// Passes a run to the workers or to nobody. This does nothing if the lease has already ended.
pub(super) async fn set_owner(
    connection: &mut PgConnection,
    lease: Lease,
    owner: Option<i64>,
) -> Result<(), DbError> {
    let sql = "UPDATE folkmoot.runs SET owner = $3
               WHERE number = $1 AND epoch = $2 AND owner IS NOT NULL";
    query(sql).bind(lease.number).bind(lease.epoch).bind(owner).execute(connection).await?;
    Ok(())
}

/// Returns the `times` for this many entries that are written now.
pub(super) fn times_now(count: usize) -> Vec<i64> {
    vec![to_millis(SystemTime::now()); count]
}
