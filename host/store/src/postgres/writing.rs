//! The SQL by which a run is owned and written.
//!
//! Whoever adds, takes or deletes a run holds the lock of its conversation. An append needs none.

use folkmoot_core::journal::{Claimant, Entry, SessionLink, StoreError};
use sqlx::{PgConnection, query, query_scalar};

use super::{Fault, Hash, WORKERS, reading};
use crate::{
    custody::may_follow,
    rows::{Effect, Heading, Row},
};

/// A run, as of the epoch in which it was taken.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Claim {
    number: i64,
    epoch: i64,
}

const APPEND: &str = "
    WITH run AS (
        UPDATE folkmoot.runs
        SET batch = $3, length = length + cardinality($4), touched = coalesce($4[cardinality($4)], touched),
            stop = CASE WHEN $7 THEN $8 ELSE stop END, owner = CASE WHEN $8 IS NULL THEN owner END
        WHERE number = $1 AND epoch = $2 AND batch < $3
        RETURNING length - cardinality($4) AS next
    )
    INSERT INTO folkmoot.records (run, seq, at, key, body)
    SELECT $1, next + place - 1, at, key, body FROM run, unnest($4, $5, $6) WITH ORDINALITY AS new (at, key, body, place)";

pub(super) async fn create(
    transaction: &mut PgConnection,
    run: &str,
    place: Option<&SessionLink>,
    entries: &[Entry],
    times: &[i64],
    owner: Option<i64>,
) -> Result<Claim, Fault> {
    let conversation = place
        .map_or_else(|| Hash::of(&["run", run]), |place| Hash::of_conversation(&place.session));
    conversation.lock(transaction).await?;
    if reading::by_id(transaction, run).await?.is_some() {
        return Err(StoreError::Exists(run.into()).into());
    }
    if let Some(SessionLink { follows, .. }) = place {
        let last = reading::latest(transaction, conversation).await?;
        may_follow(follows.as_deref(), last.as_ref().map(|run| (&*run.id, run.holder)))?;
    }
    let Heading { team, user, task } = Heading::of(entries);
    let insert = r#"INSERT INTO folkmoot.runs (id, conversation, owner, started, touched, team, task, "user")
                    VALUES ($1, $2, $3, $4, $4, $5, $6, $7) RETURNING number"#;
    let insert = query_scalar(insert)
        .bind(run)
        .bind(conversation.0)
        .bind(owner)
        .bind(times.first().unwrap_or(&0));
    let claim = Claim {
        number: insert
            .bind(team.as_bytes())
            .bind(task.as_bytes())
            .bind(user.as_deref().map(str::as_bytes))
            .fetch_one(&mut *transaction)
            .await?,
        epoch: 1,
    };
    append(transaction, claim, 0, &Row::encode(entries), times).await?;
    Ok(claim)
}

pub(super) async fn take(
    transaction: &mut PgConnection,
    run: &str,
    known: usize,
    (taker, owner): (Claimant, i64),
) -> Result<(Claim, Vec<Entry>), Fault> {
    let run = reading::find(transaction, run).await?;
    let run = reading::seize(transaction, run).await?;
    let epoch = run.holder.yield_to(taker, &run.id, run.epoch)?;
    // Workers have no run that has stopped, since nothing would free it.
    let raise = "UPDATE folkmoot.runs SET epoch = $2, batch = 0, owner = CASE WHEN $3 != $4 OR stop IS NULL THEN $3 END WHERE number = $1";
    query(raise)
        .bind(run.number)
        .bind(epoch)
        .bind(owner)
        .bind(WORKERS)
        .execute(&mut *transaction)
        .await?;
    // Only now, since the earlier owner may have written until the epoch rose.
    Ok((Claim { number: run.number, epoch }, reading::entries(transaction, &run, known).await?))
}

/// Leaves a run that is going to the workers, or to nobody.
pub(super) async fn leave(
    connection: &mut PgConnection,
    claim: Claim,
    to: Option<i64>,
) -> Result<(), Fault> {
    let leave = query(
        "UPDATE folkmoot.runs SET owner = $3 WHERE number = $1 AND epoch = $2 AND owner IS NOT NULL",
    );
    Ok(leave.bind(claim.number).bind(claim.epoch).bind(to).execute(connection).await.map(drop)?)
}

/// One statement, which stores nothing if this batch has landed already.
pub(super) async fn append(
    connection: &mut PgConnection,
    claim: Claim,
    batch: i64,
    rows: &[Row],
    times: &[i64],
) -> Result<(), Fault> {
    let (keys, bodies): (Vec<_>, Vec<_>) =
        rows.iter().map(|row| (row.key.as_bytes(), &*row.body)).unzip();
    let effect = rows.iter().rev().find_map(|row| row.effect);
    let stop = if let Some(Effect::Stops(stop)) = effect { Some(stop.to_string()) } else { None };
    let append = query(APPEND)
        .bind(claim.number)
        .bind(claim.epoch)
        .bind(batch)
        .bind(times)
        .bind(keys)
        .bind(bodies);
    if append.bind(effect.is_some()).bind(stop).execute(&mut *connection).await?.rows_affected()
        == 0
    {
        let own = query("SELECT FROM folkmoot.runs WHERE number = $1 AND epoch = $2")
            .bind(claim.number)
            .bind(claim.epoch);
        own.fetch_optional(connection).await?.ok_or(StoreError::Superseded)?;
    }
    Ok(())
}
