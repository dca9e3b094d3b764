//! The SQL that finds runs and reads them.

use folkmoot_core::journal::{Entry, RunQuery, RunSummary, StoreError};
use sqlx::{PgConnection, QueryBuilder, Row as _, postgres::PgRow, query, query_as};

use super::{error::DbError, name_hash::NameHash};
use crate::{
    lease::LeaseHolder,
    rows::{EXCERPT_LENGTH, StoredRow, excerpt, from_millis, status},
};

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

fn read_holder(row: &PgRow) -> sqlx::Result<LeaseHolder> {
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

pub(super) async fn list(
    connection: &mut PgConnection,
    query: &RunQuery,
) -> Result<Vec<RunSummary>, DbError> {
    // A run of format 1 has its whole task in this column. A character takes up to four bytes.
    let task_bytes = 4 * (EXCERPT_LENGTH + 1);
    let mut select = QueryBuilder::new(format!(
        r#"SELECT id, team, "user", substring(task FOR {task_bytes}) AS task, started, stop,
                owner, folkmoot.is_alive(owner),
                EXISTS (SELECT FROM folkmoot.runs later
                        WHERE later.conversation = runs.conversation AND later.number > runs.number)
                    AS is_followed
         FROM folkmoot.runs WHERE true"#,
    ));
    if let Some(id) = &query.id {
        select.push(" AND id = ").push_bind(without_nul(id));
    }
    if let Some(id) = &query.before {
        select
            .push(" AND number < (SELECT number FROM folkmoot.runs WHERE id = ")
            .push_bind(without_nul(id))
            .push(")");
    }
    if let Some(team) = &query.team {
        select.push(" AND team = ").push_bind(team.as_bytes());
    }
    if let Some(user) = &query.user {
        select
            .push(r#" AND "user" IS NOT NULL AND sha256("user") = sha256("#)
            .push_bind(user.as_bytes())
            .push(")");
    }
    if query.is_unfinished {
        select.push(" AND stop IS NULL");
    }
    select.push(" ORDER BY number DESC LIMIT ").push_bind(i64::from(query.limit));
    select.build().fetch_all(connection).await?.iter().map(read_summary).collect()
}

fn read_summary(row: &PgRow) -> Result<RunSummary, DbError> {
    let user: Option<Vec<u8>> = row.try_get("user")?;
    Ok(RunSummary::new(
        row.try_get("id")?,
        String::from_utf8(row.try_get("team")?)?,
        user.map(String::from_utf8).transpose()?,
        // The query may have cut the task in the middle of a character.
        excerpt(&String::from_utf8_lossy(row.try_get("task")?)),
        from_millis(row.try_get("started")?),
        status(row.try_get("stop")?, row.try_get("is_followed")?, read_holder(row)?)?,
    ))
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
fn without_nul(id: &str) -> String {
    id.replace('\0', " ")
}
