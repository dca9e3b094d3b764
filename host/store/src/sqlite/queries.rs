//! The SQL.

use std::time::{Duration, SystemTime};

use folkmoot_core::{
    StopKind,
    journal::{Entry, Record, RunStatus, RunSummary, StoreError},
};
use rusqlite::{OptionalExtension as _, params};

use super::{Fault, schema::Database};

/// A run, as of the epoch in which it was taken.
#[derive(Clone, Copy)]
pub(super) struct Claim {
    number: i64,
    epoch: i64,
}

/// An entry, encoded by its caller so that the store's thread need not.
pub(super) struct Row {
    key: String,
    body: String,
    stop: Option<StopKind>,
}

impl Row {
    pub(super) fn encode(entries: &[Entry]) -> Vec<Self> {
        let encode = |Entry { key, record }: &Entry| Self {
            key: key.as_str().into(),
            body: serde_json::to_string(record).expect("a record has string keys only"),
            stop: if let Record::Finished { stop, .. } = record { Some(stop.kind) } else { None },
        };
        entries.iter().map(encode).collect()
    }
}

pub(super) fn create(database: &Database, run: &str, rows: &[Row]) -> Result<Claim, Fault> {
    let mut insert = database
        .connection
        .prepare_cached("INSERT INTO runs (id, epoch, owner) VALUES (?, 1, ?)")?;
    let claim = Claim { number: insert.insert([run, database.owner.token(run)?])?, epoch: 1 };
    append(database, claim, rows)?;
    Ok(claim)
}

pub(super) fn append(database: &Database, claim: Claim, rows: &[Row]) -> Result<(), Fault> {
    let connection = &database.connection;
    let next = "SELECT coalesce((SELECT max(seq) + 1 FROM records WHERE run = ?1), 0)
                FROM runs WHERE number = ?1 AND epoch = ?2";
    let next =
        connection.prepare_cached(next)?.query_row([claim.number, claim.epoch], |row| row.get(0));
    let next: i64 = next.optional()?.ok_or(StoreError::Superseded)?;

    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64;
    let mut insert = connection
        .prepare_cached("INSERT INTO records (run, seq, key, at, body) VALUES (?, ?, ?, ?, ?)")?;
    for (seq, row) in (next..).zip(rows) {
        insert.execute(params![claim.number, seq, row.key, now, row.body])?;
        if let Some(stop) = row.stop {
            connection.execute(
                "UPDATE runs SET stop = ? WHERE number = ?",
                params![stop.to_string(), claim.number],
            )?;
        }
    }
    Ok(())
}

pub(super) fn list(database: &Database, limit: u32) -> Result<Vec<RunSummary>, Fault> {
    let mut select = database.connection.prepare(
        "SELECT id, owner, stop, started.at, started.body ->> 'team', task.body ->> 'content' FROM runs
         JOIN records started ON started.run = number AND started.seq = 0
         JOIN records task ON task.run = number AND task.seq = 1
         ORDER BY number DESC LIMIT ?",
    )?;
    let rows = select.query_and_then([limit], |row| {
        let (id, owner, stop, at, team, task): (_, String, Option<String>, _, _, _) =
            row.try_into()?;
        let status = match stop {
            Some(stop) => RunStatus::Finished(serde_json::from_value(stop.into())?),
            None if database.owner.is_alive(&owner)? => RunStatus::Running,
            None => RunStatus::Interrupted,
        };
        Ok(RunSummary::new(
            id,
            team,
            task,
            SystemTime::UNIX_EPOCH + Duration::from_millis(at),
            status,
        ))
    })?;
    rows.collect()
}

pub(super) fn read(database: &Database, prefix: &str) -> Result<Vec<Entry>, Fault> {
    let connection = &database.connection;
    // Ids are ASCII, so this range is the ids that start with the prefix.
    let mut find = connection
        .prepare("SELECT number FROM runs WHERE id >= ?1 AND id < ?1 || char(127) LIMIT 2")?;
    let numbers: Vec<i64> =
        find.query_map([prefix], |row| row.get(0))?.collect::<Result<_, _>>()?;
    let number = match numbers[..] {
        [number] => number,
        [] => return Err(StoreError::NoSuchRun(prefix.into()).into()),
        _ => return Err(StoreError::Ambiguous(prefix.into()).into()),
    };
    let mut select =
        connection.prepare("SELECT key, body FROM records WHERE run = ? ORDER BY seq")?;
    let rows = select.query_and_then([number], |row| {
        let (key, body): (String, String) = row.try_into()?;
        Ok(Entry { key: key.into(), record: serde_json::from_str(&body)? })
    })?;
    rows.collect()
}
