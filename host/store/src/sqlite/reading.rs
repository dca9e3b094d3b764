//! The SQL that finds runs and reads them.

use folkmoot_core::journal::{Entry, RunQuery, RunSummary, StoreError};
use rusqlite::{Params, ToSql, params};

use super::{Claim, Fault, schema::Database};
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
        let claim = Claim { number: self.number, epoch: self.epoch };
        database.owner.holder(self.owner.as_deref(), claim)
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
    let mut sql = String::from(
        "SELECT number, epoch, owner, stop, id, team, user, task,
                coalesce((SELECT at FROM records WHERE run = number AND seq = 0), 0),
                EXISTS (SELECT * FROM runs later WHERE later.conversation = runs.conversation AND later.number > runs.number)
         FROM runs WHERE true",
    );
    let mut values = Vec::<&dyn ToSql>::new();
    for (condition, value) in [
        (" AND id = ?", &query.id),
        (" AND team = ?", &query.team),
        (" AND user = ?", &query.user),
        (" AND number < (SELECT number FROM runs WHERE id = ?)", &query.before),
    ] {
        if let Some(value) = value {
            sql += condition;
            values.push(value);
        }
    }
    if query.is_unfinished {
        sql += " AND stop IS NULL";
    }
    sql += " ORDER BY number DESC LIMIT ?";
    values.push(&query.limit);

    let mut select = database.connection.prepare_cached(&sql)?;
    let rows = select.query_and_then(&*values, |row| {
        let (number, epoch, owner, stop, id, team, user, task, started, has_later) =
            row.try_into()?;
        let owner: Option<String> = owner;
        let holder = database.owner.holder(owner.as_deref(), Claim { number, epoch })?;
        Ok(RunSummary::new(id, team, user, task, time(started), status(stop, has_later, holder)?))
    })?;
    rows.collect()
}

/// Some of a run's records as they are stored. Decoding them need not hold the database.
pub(super) struct Records {
    run: String,
    first: usize,
    rows: Vec<(i64, String, String)>,
}

impl Records {
    /// All but the first `known`.
    pub(super) fn read(database: &Database, run: &Run, known: usize) -> Result<Self, Fault> {
        let sql = "SELECT seq, key, body FROM records WHERE run = ? AND seq >= ? ORDER BY seq";
        let mut select = database.connection.prepare_cached(sql)?;
        let rows = select.query_map(params![run.number, known], |row| row.try_into())?;
        Ok(Self { run: run.id.clone(), first: known, rows: rows.collect::<Result<_, _>>()? })
    }

    pub(super) fn decode(self) -> Result<Vec<Entry>, StoreError> {
        let Self { run, first, rows } = self;
        (first..).zip(rows).map(|(expected, row)| decode(&run, expected, row)).collect()
    }
}
