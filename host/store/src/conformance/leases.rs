//! Cases about which process owns a run.

use folkmoot_core::{
    journal::{RunStatus, Store, StoreError},
    types::StopKind,
};
use futures_util::future::join_all;

use super::{
    Case,
    expect::{CaseResult, expect_eq, expect_error, expect_ok},
    fixtures::{appended, claim, finished, logged, resumed, run, status},
};

pub(super) const CASES: &[Case<dyn Store>] = cases![
    an_owned_run_is_busy,
    dropping_a_journal_frees_its_run,
    finishing_frees_a_run_at_once,
    a_superseded_journal_writes_nothing,
    a_superseded_journal_frees_nothing,
    one_of_several_claims_wins,
];

async fn an_owned_run_is_busy(store: &dyn Store) -> CaseResult {
    let journal = run("a").create(store).await?;
    expect_eq("an owned run is running", status(store, "a").await?, RunStatus::Running)?;
    let rule = "a run cannot be claimed while a process holds its journal";
    expect_error(rule, claim(store, "a").await, StoreError::Busy("a".into()))?;
    let rule = "a refused claim leaves the owner able to append";
    expect_ok(rule, journal.append(&[logged("1", "one")]).await)
}

async fn dropping_a_journal_frees_its_run(store: &dyn Store) -> CaseResult {
    run("a").interrupt(store).await?;
    let rule = "a run whose journal was dropped before its end is interrupted";
    expect_eq(rule, status(store, "a").await?, RunStatus::Interrupted)?;

    let journal = expect_ok("an interrupted run can be claimed", claim(store, "a").await)?;
    expect_eq("a claimed run is running", status(store, "a").await?, RunStatus::Running)?;
    let rule = "a claimed run cannot be claimed again";
    expect_error(rule, claim(store, "a").await, StoreError::Busy("a".into()))?;

    journal.append(&[resumed()]).await?;
    drop(journal);
    expect_ok("a run is free as soon as its journal is dropped", claim(store, "a").await)?;
    expect_eq("a new owner's entries follow the old ones", appended(store, "a").await?, [resumed()])
}

async fn finishing_frees_a_run_at_once(store: &dyn Store) -> CaseResult {
    let first = run("a").create(store).await?;
    first.append(&[logged("1", "one"), finished(StopKind::Waiting)]).await?;
    let rule = "a `Finished` record frees its run, even while the journal is still held";
    let second = expect_ok(rule, claim(store, "a").await)?;

    let rule = "a claim alone does not change the status of a run that has stopped";
    expect_eq(rule, status(store, "a").await?, RunStatus::Finished(StopKind::Waiting))?;
    second.append(&[resumed()]).await?;
    let rule = "a `Resumed` record makes a run unfinished again";
    expect_eq(rule, status(store, "a").await?, RunStatus::Running)?;
    second.append(&[finished(StopKind::Text)]).await?;
    let rule = "the latest `Finished` record gives a run its status";
    expect_eq(rule, status(store, "a").await?, RunStatus::Finished(StopKind::Text))
}

async fn a_superseded_journal_writes_nothing(store: &dyn Store) -> CaseResult {
    let old = run("a").create(store).await?;
    old.append(&[finished(StopKind::Waiting)]).await?;
    let new = claim(store, "a").await?;
    new.append(&[resumed()]).await?;

    let late = [logged("1", "late"), finished(StopKind::Error)];
    let rule = "a superseded journal cannot append";
    expect_error(rule, old.append(&late).await, StoreError::Superseded)?;
    let rule = "a refused append changes nothing";
    expect_eq(rule, appended(store, "a").await?, [finished(StopKind::Waiting), resumed()])?;
    expect_eq(rule, status(store, "a").await?, RunStatus::Running)?;

    drop(new);
    let rule = "a journal stays superseded after the newer owner has gone";
    expect_error(rule, old.append(&late).await, StoreError::Superseded)
}

async fn a_superseded_journal_frees_nothing(store: &dyn Store) -> CaseResult {
    let oldest = run("a").create(store).await?;
    oldest.append(&[finished(StopKind::Waiting)]).await?;
    let older = claim(store, "a").await?;
    older.append(&[resumed(), logged("1", "one")]).await?;
    older.append(&[finished(StopKind::Waiting)]).await?;
    let owner = claim(store, "a").await?;
    owner.append(&[resumed()]).await?;

    drop(oldest);
    let rule = "dropping a superseded journal leaves the run with its new owner";
    expect_error(rule, claim(store, "a").await, StoreError::Busy("a".into()))?;

    // A store may either refuse this call or ignore it.
    _ = older.hand_over().await;
    let rule = "a superseded journal cannot hand the run over to the workers";
    expect_error(rule, claim(store, "a").await, StoreError::Busy("a".into()))
}

async fn one_of_several_claims_wins(store: &dyn Store) -> CaseResult {
    run("a").interrupt(store).await?;
    let claims = join_all((0..4).map(|_| claim(store, "a"))).await;
    let winners = claims.iter().filter(|claimed| claimed.is_ok()).count();
    expect_eq("exactly one of several simultaneous claims succeeds", winners, 1)
}
