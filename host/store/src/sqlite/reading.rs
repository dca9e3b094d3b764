//! The SQL that finds runs and reads them.

use folkmoot_core::journal::{Entry, RunQuery, RunSummary, StoreError};
use rusqlite::{Params, named_params, params};

use super::{Fault, schema::Database};
use crate::{
    custody::Holder,
    rows::{decode, status, time},
};

/// A row of `runs`.
pub(super) struct Run {
    pub(super) number: i64,
    pub(super) id: String,
    pub(super) conversation: Option<String>,
    pub(super) epoch: i64,
    owner: Option<String>,
}

impl Run {
    /// Those that pass a `WHERE` clause.
    pub(super) fn all(
        database: &Database,
        clause: &str,
        values: impl Params,
    ) -> Result<Vec<Self>, Fault> {
        let sql = format!("SELECT number, id, conversation, epoch, owner FROM runs WHERE {clause}");
        let mut select = database.connection.prepare_cached(&sql)?;
        let rows = select.query_and_then(values, |row| {
            let (number, id, conversation, epoch, owner) = row.try_into()?;
            Ok(Self { number, id, conversation, epoch, owner })
        })?;
        rows.collect()
    }

    pub(super) fn holder(&self, database: &Database) -> Result<Holder, Fault> {
        database.owner.holder(self.owner.as_deref())
    }

    pub(super) fn refuse_if_going(&self, database: &Database) -> Result<(), Fault> {
        Ok(self.holder(database)?.refuse_if_going(&self.id)?)
    }

    pub(super) fn refuse_if_overtaken(&self, database: &Database) -> Result<(), Fault> {
        let last = self.conversation.as_ref().map(|conversation| latest(database, conversation));
        match last.transpose()?.flatten() {
            Some(later) if later.number != self.number => {
                Err(StoreError::Overtaken(later.id).into())
            }
            _ => Ok(()),
        }
    }
}

pub(super) fn find(database: &Database, prefix: &str) -> Result<Run, Fault> {
    // Ids are ASCII, so this range is the ids that start with the prefix.
    let mut found =
        Run::all(database, "?1 != '' AND id >= ?1 AND id < ?1 || char(127) LIMIT 2", [prefix])?;
    match found.pop() {
        Some(run) if found.is_empty() => Ok(run),
        Some(_) => Err(StoreError::Ambiguous(prefix.into()).into()),
        None => Err(StoreError::NoSuchRun(prefix.into()).into()),
    }
}

pub(super) fn latest(database: &Database, conversation: &str) -> Result<Option<Run>, Fault> {
    Ok(Run::all(database, "conversation = ? ORDER BY number DESC LIMIT 1", [conversation])?.pop())
}

pub(super) fn list(database: &Database, query: &RunQuery) -> Result<Vec<RunSummary>, Fault> {
    // One damaged run must not hide the others.
    let which = if query.id.is_some() { "id = :id" } else { ":id IS NULL" };
    let mut select = database.connection.prepare_cached(&format!(
        "SELECT id, owner, stop, coalesce(started.at, 0),
                coalesce(iif(json_valid(started.body), started.body ->> 'team'), '?') AS team,
                coalesce(iif(json_valid(task.body), coalesce(task.body ->> '$.content.text', task.body ->> 'content')), '?'),
                EXISTS (SELECT * FROM runs later WHERE later.conversation = runs.conversation AND later.number > runs.number)
         FROM runs
         LEFT JOIN records started ON started.run = number AND started.seq = 0
         LEFT JOIN records task ON task.run = number AND task.seq = 1
         WHERE {which} AND (:team IS NULL OR team = :team) AND NOT (:unfinished AND stop IS NOT NULL)
           AND (:before IS NULL OR number < (SELECT number FROM runs WHERE id = :before))
         ORDER BY number DESC LIMIT :limit",
    ))?;
    let RunQuery { limit, id, before, team, is_unfinished, .. } = query;
    let values = named_params! { ":id": id, ":team": team, ":unfinished": is_unfinished, ":before": before, ":limit": limit };
    let rows = select.query_and_then(values, |row| {
        let (id, owner, stop, at, team, task, has_later): (
            _,
            Option<String>,
            Option<String>,
            _,
            _,
            _,
            bool,
        ) = row.try_into()?;
        let status = status(stop, has_later, database.owner.holder(owner.as_deref())?)?;
        Ok(RunSummary::new(id, team, task, time(at), status))
    })?;
    rows.collect()
}

/// A run's entries, but for the first `known`.
pub(super) fn entries(database: &Database, run: &Run, known: usize) -> Result<Vec<Entry>, Fault> {
    let sql = "SELECT seq, key, body FROM records WHERE run = ? AND seq >= ? ORDER BY seq";
    let mut select = database.connection.prepare_cached(sql)?;
    let (mut rows, mut entries) = (select.query(params![run.number, known])?, Vec::new());
    while let Some(row) = rows.next()? {
        entries.push(decode(&run.id, known + entries.len(), row.try_into()?)?);
    }
    Ok(entries)
}
