//! The SQL by which a run is owned and written. A refusal always comes before the first write.

use std::time::SystemTime;

use folkmoot_core::journal::{Claimant, Entry, SessionLink, StoreError};
use rusqlite::{OptionalExtension as _, params};

use super::{Fault, WORKERS, reading, schema::Database};
use crate::{
    custody::may_follow,
    rows::{Effect, Heading, Row, millis},
};

/// A run, as of the epoch in which it was taken.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Claim {
    pub(super) number: i64,
    pub(super) epoch: i64,
}

pub(super) fn create(
    database: &Database,
    run: &str,
    place: Option<&SessionLink>,
    Heading { team, user, task }: &Heading,
    rows: &[Row],
) -> Result<Claim, Fault> {
    if !reading::Run::all(database, "id = ?", [run])?.is_empty() {
        return Err(StoreError::Exists(run.into()).into());
    }
    if let Some(SessionLink { session, follows }) = place {
        let last = reading::latest(database, session)?;
        let holder = last.as_ref().map(|run| run.holder(database)).transpose()?;
        may_follow(follows.as_deref(), last.as_ref().map(|run| &*run.id).zip(holder))?;
    }
    let sql = "INSERT INTO runs (id, conversation, epoch, owner, team, user, task)
               VALUES (?, ?, 1, ?, ?, ?, ?)";
    let conversation = place.map(|place| &place.session);
    let values = params![run, conversation, database.owner.token()?, team, user, task];
    let claim =
        Claim { number: database.connection.prepare_cached(sql)?.insert(values)?, epoch: 1 };
    append(database, claim, rows)?;
    Ok(claim)
}

pub(super) fn take(
    database: &Database,
    run: &str,
    known: usize,
    taker: Claimant,
) -> Result<(Claim, Vec<Entry>), Fault> {
    let run = reading::find(database, run)?;
    let epoch = run.holder(database)?.yield_to(taker, &run.id, run.epoch)?;
    run.refuse_if_overtaken(database)?;
    let tail = reading::Records::read(database, &run, known)?.decode()?;
    let owner = match taker {
        Claimant::Process => database.owner.token()?,
        Claimant::Worker { .. } => WORKERS,
    };
    // Workers have no run that has stopped, since nothing would free it.
    let sql = "UPDATE runs SET epoch = ?1, owner = iif(?2 = ?3 AND stop IS NOT NULL, NULL, ?2) WHERE number = ?4";
    database.connection.prepare_cached(sql)?.execute(params![epoch, owner, WORKERS, run.number])?;
    Ok((Claim { number: run.number, epoch }, tail))
}

/// Leaves a run that is going to the workers, or to nobody.
pub(super) fn leave(database: &Database, claim: Claim, to: Option<&str>) -> Result<(), Fault> {
    let sql = "UPDATE runs SET owner = ? WHERE number = ? AND epoch = ? AND owner IS NOT NULL";
    database.connection.prepare_cached(sql)?.execute(params![to, claim.number, claim.epoch])?;
    Ok(())
}

/// Leaves a run to nobody, after storing its `end` if that is still to do.
pub(super) fn free(database: &Database, claim: Claim, end: Option<&[Row]>) -> Result<(), Fault> {
    match end.map(|rows| append(database, claim, rows)) {
        None => leave(database, claim, None),
        // It has been taken or deleted since.
        Some(Err(Fault::Refused(_))) => Ok(()),
        Some(stored) => stored,
    }
}

pub(super) fn append(database: &Database, claim: Claim, rows: &[Row]) -> Result<(), Fault> {
    let connection = &database.connection;
    let next = "SELECT coalesce((SELECT max(seq) + 1 FROM records WHERE run = ?1), 0)
                FROM runs WHERE number = ?1 AND epoch = ?2";
    let next =
        connection.prepare_cached(next)?.query_row([claim.number, claim.epoch], |row| row.get(0));
    let next: i64 = next.optional()?.ok_or(StoreError::Superseded)?;

    let now = millis(SystemTime::now());
    let mut insert = connection
        .prepare_cached("INSERT INTO records (run, seq, key, at, body) VALUES (?, ?, ?, ?, ?)")?;
    for (seq, row) in (next..).zip(rows) {
        insert.execute(params![claim.number, seq, row.key, now, row.body])?;
        match row.effect {
            Some(Effect::Stops(stop)) => connection.execute(
                "UPDATE runs SET stop = ?, owner = NULL WHERE number = ?",
                params![stop.to_string(), claim.number],
            )?,
            Some(Effect::Resumes) => connection
                .execute("UPDATE runs SET stop = NULL WHERE number = ?", [claim.number])?,
            None => 0,
        };
    }
    Ok(())
}
