//! Cases about runs that have been handed over to workers.

use folkmoot_core::{
    journal::{Claimant, Journal, RunStatus, Store, StoreError},
    types::StopKind,
};

use super::{
    Case,
    expect::{CaseResult, expect_eq, expect_error, expect_ok},
    fixtures::{appended, claim, finished, logged, run, status},
};

pub(super) const CASES: &[Case<dyn Store>] = cases![
    workers_keep_a_run_until_it_stops,
    a_worker_cannot_claim_from_a_process,
    a_later_worker_replaces_an_earlier_one,
    an_earlier_worker_is_refused,
    workers_never_keep_a_stopped_run,
];

/// A realistic time at which a turn was scheduled, in microseconds since 1970.
const NOON: i64 = 1_750_075_200_000_000;

async fn workers_keep_a_run_until_it_stops(store: &dyn Store) -> CaseResult {
    run("a").hand_over(store).await?;
    let with_workers = || StoreError::WithWorkers("a".into());
    let rule = "a run that was handed over is running";
    expect_eq(rule, status(store, "a").await?, RunStatus::Running)?;
    let rule = "a process cannot claim a run that the workers have";
    expect_error(rule, claim(store, "a").await, with_workers())?;

    let rule = "a worker can claim a run that was handed over";
    drop(expect_ok(rule, claim_as_worker(store, Some(NOON)).await)?);
    let rule = "a run stays with the workers when one of them drops its journal";
    expect_eq(rule, status(store, "a").await?, RunStatus::Running)?;
    expect_error(rule, claim(store, "a").await, with_workers())?;

    let worker = claim_as_worker(store, Some(NOON + 1)).await?;
    worker.append(&[finished(StopKind::Waiting)]).await?;
    expect_ok("a `Finished` record frees a run from the workers", claim(store, "a").await)?;
    let rule = "a process's claim supersedes the last worker";
    expect_error(rule, worker.append(&[logged("1", "late")]).await, StoreError::Superseded)
}

async fn a_worker_cannot_claim_from_a_process(store: &dyn Store) -> CaseResult {
    let _journal = run("a").create(store).await?;
    let rule = "a worker cannot claim a run while a process holds its journal";
    for scheduled_at in [Some(NOON), None] {
        let claimed = claim_as_worker(store, scheduled_at).await;
        expect_error(rule, claimed, StoreError::Busy("a".into()))?;
    }
    Ok(())
}

async fn a_later_worker_replaces_an_earlier_one(store: &dyn Store) -> CaseResult {
    run("a").hand_over(store).await?;
    let entries = [logged("1", "first"), logged("2", "second"), logged("3", "third")];
    let late = [logged("1", "late")];
    let first = claim_as_worker(store, Some(NOON)).await?;
    first.append(&entries[..1]).await?;

    let rule = "a worker that was scheduled later replaces the one that has the run";
    let second = expect_ok(rule, claim_as_worker(store, Some(NOON + 1)).await)?;
    expect_error(rule, first.append(&late).await, StoreError::Superseded)?;
    second.append(&entries[1..2]).await?;

    let rule = "a worker's claim with no time always wins";
    let third = expect_ok(rule, claim_as_worker(store, None).await)?;
    expect_error(rule, second.append(&late).await, StoreError::Superseded)?;
    third.append(&entries[2..]).await?;
    expect_eq("only the current worker's entries are stored", appended(store, "a").await?, entries)
}

async fn an_earlier_worker_is_refused(store: &dyn Store) -> CaseResult {
    run("a").hand_over(store).await?;
    let worker = claim_as_worker(store, Some(NOON)).await?;
    let rule = "a worker's claim is refused unless its time is later than that of the last claim";
    for scheduled_at in [NOON - 1, NOON] {
        let claimed = claim_as_worker(store, Some(scheduled_at)).await;
        expect_error(rule, claimed, StoreError::Superseded)?;
    }
    let rule = "a refused claim leaves the worker able to append";
    expect_ok(rule, worker.append(&[logged("1", "one")]).await)
}

/// No later record would free such a run, so it could never be resumed or deleted.
async fn workers_never_keep_a_stopped_run(store: &dyn Store) -> CaseResult {
    run("a").stop(store, StopKind::Waiting).await?;
    let rule = "a worker can claim a run that has stopped";
    let _worker = expect_ok(rule, claim_as_worker(store, Some(NOON)).await)?;
    let rule = "a worker's claim leaves a run that has stopped free";
    expect_ok(rule, claim(store, "a").await)?;

    let journal = run("b").create(store).await?;
    journal.append(&[finished(StopKind::Waiting)]).await?;
    journal.hand_over().await?;
    let rule = "handing over a run after its `Finished` record leaves it free";
    expect_ok(rule, claim(store, "b").await)?;
    Ok(())
}

/// Claims the run `a`.
async fn claim_as_worker(
    store: &dyn Store,
    scheduled_at: Option<i64>,
) -> Result<Box<dyn Journal>, StoreError> {
    let (journal, _) = store.claim("a", 0, Claimant::Worker { scheduled_at }).await?;
    Ok(journal)
}
