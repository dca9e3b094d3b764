//! The SQL that finds runs and reads them.

use folkmoot_core::journal::{Entry, RunQuery, RunSummary, StoreError};
use sqlx::{PgConnection, QueryBuilder, Row as _, postgres::PgRow, query, query_as};

use super::{Fault, Hash, WORKERS, text};
use crate::{
    custody::Holder,
    rows::{EXCERPT_LENGTH, decode, excerpt, status, time},
};

/// The runs that pass a `WHERE` clause.
macro_rules! runs {
    ($clause:literal) => {
        query(concat!("SELECT number, id, conversation, length, owner, folkmoot.is_alive(owner), epoch FROM folkmoot.runs WHERE ", $clause))
    };
}

/// A row of `runs`.
pub(super) struct Run {
    pub(super) number: i64,
    pub(super) id: String,
    pub(super) conversation: Hash,
    pub(super) length: i64,
    pub(super) holder: Holder,
    pub(super) epoch: i64,
}

impl Run {
    fn read(row: PgRow) -> sqlx::Result<Self> {
        Ok(Self {
            number: row.try_get(0)?,
            id: row.try_get(1)?,
            conversation: Hash(row.try_get(2)?),
            length: row.try_get(3)?,
            holder: holder(row.try_get(4)?, row.try_get(5)?),
            epoch: row.try_get(6)?,
        })
    }

    pub(super) fn refuse_if_going(&self) -> Result<(), StoreError> {
        self.holder.refuse_if_going(&self.id)
    }
}

fn holder(owner: Option<i64>, is_alive: bool) -> Holder {
    match owner {
        Some(WORKERS) => Holder::Workers,
        _ if is_alive => Holder::Process,
        _ => Holder::Nobody,
    }
}

pub(super) async fn find(connection: &mut PgConnection, prefix: &str) -> Result<Run, Fault> {
    // Ids are ASCII, so this range is the ids that start with the prefix.
    let found = runs!("$1 != '' AND id >= $1 AND id < $1 || chr(127) LIMIT 2").bind(as_id(prefix));
    let mut found = found.try_map(Run::read).fetch_all(connection).await?;
    match found.pop() {
        Some(run) if found.is_empty() => Ok(run),
        Some(_) => Err(StoreError::Ambiguous(prefix.into()).into()),
        None => Err(StoreError::NoSuchRun(prefix.into()).into()),
    }
}

pub(super) async fn by_id(connection: &mut PgConnection, id: &str) -> Result<Option<Run>, Fault> {
    Ok(runs!("id = $1").bind(id).try_map(Run::read).fetch_optional(connection).await?)
}

pub(super) async fn latest(
    connection: &mut PgConnection,
    conversation: Hash,
) -> Result<Option<Run>, Fault> {
    let latest = runs!("conversation = $1 ORDER BY number DESC LIMIT 1").bind(conversation.0);
    Ok(latest.try_map(Run::read).fetch_optional(connection).await?)
}

/// Locks a run's conversation, and gives the run if it is then the latest.
pub(super) async fn seize(transaction: &mut PgConnection, run: Run) -> Result<Run, Fault> {
    run.conversation.lock(transaction).await?;
    match latest(transaction, run.conversation).await? {
        Some(last) if last.number == run.number => Ok(last),
        Some(later) if later.number > run.number => Err(StoreError::Overtaken(later.id).into()),
        _ => Err(StoreError::NoSuchRun(run.id).into()),
    }
}

pub(super) async fn list(
    connection: &mut PgConnection,
    query: &RunQuery,
) -> Result<Vec<RunSummary>, Fault> {
    // A run of format 1 has its whole task here, of which a character takes up to four bytes.
    let task_bytes = 4 * (EXCERPT_LENGTH + 1);
    let mut select = QueryBuilder::new(format!(
        r#"SELECT id, team, "user", substring(task FOR {task_bytes}), started, stop, owner, folkmoot.is_alive(owner),
                EXISTS (SELECT FROM folkmoot.runs later WHERE later.conversation = runs.conversation AND later.number > runs.number)
         FROM folkmoot.runs WHERE true"#,
    ));
    if let Some(id) = &query.id {
        select.push(" AND id = ").push_bind(as_id(id));
    }
    if let Some(id) = &query.before {
        select
            .push(" AND number < (SELECT number FROM folkmoot.runs WHERE id = ")
            .push_bind(as_id(id))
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
    let summary = |(id, team, user, task, started, stop, owner, is_alive, has_later)| {
        let user: Option<Vec<u8>> = user;
        let task: Vec<u8> = task;
        Ok(RunSummary::new(
            id,
            text(team)?,
            user.map(text).transpose()?,
            excerpt(&String::from_utf8_lossy(&task)),
            time(started),
            status(stop, has_later, holder(owner, is_alive))?,
        ))
    };
    select.build_query_as().fetch_all(connection).await?.into_iter().map(summary).collect()
}

/// A run's entries, but for the first `known`.
pub(super) async fn entries(
    connection: &mut PgConnection,
    run: &Run,
    known: usize,
) -> Result<Vec<Entry>, Fault> {
    let select = query_as(
        "SELECT seq, key, body FROM folkmoot.records WHERE run = $1 AND seq >= $2 ORDER BY seq",
    );
    let rows = select.bind(run.number).bind(known as i64).fetch_all(connection).await?;
    (known..)
        .zip(rows)
        .map(|(expected, (seq, key, body))| Ok(decode(&run.id, expected, (seq, text(key)?, body))?))
        .collect()
}

/// PostgreSQL refuses a text with a NUL, which should only match no run.
fn as_id(text: &str) -> String {
    text.replace('\0', " ")
}
