//! Cases about deleting runs.

use std::{
    thread,
    time::{Duration, SystemTime},
};

use folkmoot_core::{
    journal::{DeleteRuns, Store, StoreError},
    types::StopKind,
};

use super::{
    Case,
    expect::{CaseResult, expect_empty, expect_eq, expect_error, expect_ok},
    fixtures::{all_runs, appended, claim, finished, listed, logged, resumed, run},
};

pub(super) const CASES: &[Case<dyn Store>] = cases![
    a_deleted_run_is_gone,
    a_deleted_runs_journal_writes_nothing,
    a_running_run_is_never_deleted,
    a_session_is_deleted_from_its_end,
    a_whole_session_can_be_deleted,
    pruning_spares_running_and_waiting_sessions,
    pruning_spares_sessions_with_a_recent_entry,
];

async fn a_deleted_run_is_gone(store: &dyn Store) -> CaseResult {
    run("ab1").complete(store).await?;
    run("ac2").complete(store).await?;
    let kept = store.read("ac2", 0).await?;
    let delete_run = |prefix: &str| store.delete(DeleteRuns::Run(prefix.into()));

    let rule = "a prefix that matches no run, or several, deletes nothing";
    expect_error(rule, delete_run("").await, StoreError::NoSuchRun(String::new()))?;
    expect_error(rule, delete_run("z").await, StoreError::NoSuchRun("z".into()))?;
    expect_error(rule, delete_run("a").await, StoreError::Ambiguous("a".into()))?;
    expect_eq("`delete` takes a prefix and returns whole ids", delete_run("ab").await?, ["ab1"])?;

    let rule = "a deleted run is gone, even before `reclaim`";
    expect_error(rule, store.read("ab1", 0).await, StoreError::NoSuchRun("ab1".into()))?;
    expect_eq(rule, listed(store, all_runs()).await?, ["ac2"])?;
    store.reclaim().await?;
    expect_eq("deleting a run leaves the others whole", store.read("ac2", 0).await?, kept)
}

async fn a_deleted_runs_journal_writes_nothing(store: &dyn Store) -> CaseResult {
    let old = run("a").create(store).await?;
    old.append(&[finished(StopKind::Complete)]).await?;
    store.delete(DeleteRuns::Run("a".into())).await?;
    let late = [logged("1", "late")];
    let rule = "the journal of a deleted run cannot append";
    expect_error(rule, old.append(&late).await, StoreError::Superseded)?;

    let _new = expect_ok("a deleted run's id can be used again", run("a").create(store).await)?;
    let rule = "the journal of a deleted run cannot append to a new run with the same id";
    expect_error(rule, old.append(&late).await, StoreError::Superseded)?;
    store.reclaim().await?;
    let rule = "a new run has nothing of a deleted run with the same id";
    expect_eq(rule, store.read("a", 0).await?, run("a").first_entries())
}

async fn a_running_run_is_never_deleted(store: &dyn Store) -> CaseResult {
    run("a").in_session("s", None).complete(store).await?;
    let journal = run("b").in_session("s", Some("a")).create(store).await?;
    let requests = [DeleteRuns::Run("b".into()), DeleteRuns::SessionOf("a".into())];

    let rule = "a run that a process owns is not deleted";
    for request in requests.clone() {
        expect_error(rule, store.delete(request).await, StoreError::Busy("b".into()))?;
    }
    journal.hand_over().await?;
    let rule = "a run that the workers have is not deleted";
    for request in requests {
        expect_error(rule, store.delete(request).await, StoreError::WithWorkers("b".into()))?;
    }
    expect_eq("a refused deletion deletes nothing", listed(store, all_runs()).await?, ["b", "a"])
}

async fn a_session_is_deleted_from_its_end(store: &dyn Store) -> CaseResult {
    run("a").in_session("s", None).stop(store, StopKind::Waiting).await?;
    run("b").in_session("s", Some("a")).interrupt(store).await?;
    let rule = "a run that a later run follows is not deleted alone";
    let deleted = store.delete(DeleteRuns::Run("a".into())).await;
    expect_error(rule, deleted, StoreError::Overtaken("b".into()))?;

    let rule = "an interrupted run can be deleted";
    expect_ok(rule, store.delete(DeleteRuns::Run("b".into())).await)?;
    let rule = "deleting a session's latest run makes the run before it the latest";
    expect_eq(rule, store.latest("s").await?.as_deref(), Some("a"))?;
    expect_ok(rule, claim(store, "a").await)?;
    Ok(())
}

async fn a_whole_session_can_be_deleted(store: &dyn Store) -> CaseResult {
    run("a").in_session("s", None).complete(store).await?;
    run("b").in_session("s", Some("a")).complete(store).await?;
    run("c").in_session("s", Some("b")).stop(store, StopKind::Waiting).await?;
    run("d").in_session("other", None).complete(store).await?;
    run("e").complete(store).await?;
    run("f").complete(store).await?;

    let rule = "deleting a run's session deletes its earlier and later runs too";
    let deleted = delete_sorted(store, DeleteRuns::SessionOf("b".into())).await?;
    expect_eq(rule, deleted, ["a", "b", "c"])?;
    expect_eq(rule, store.latest("s").await?, None)?;
    let rule = "a run that is in no session counts as a session by itself";
    expect_eq(rule, delete_sorted(store, DeleteRuns::SessionOf("e".into())).await?, ["e"])?;
    expect_eq("other sessions are left alone", listed(store, all_runs()).await?, ["f", "d"])
}

async fn pruning_spares_running_and_waiting_sessions(store: &dyn Store) -> CaseResult {
    run("a").complete(store).await?;
    run("b").interrupt(store).await?;
    run("c").in_session("idle", None).stop(store, StopKind::Waiting).await?;
    run("d").in_session("idle", Some("c")).complete(store).await?;
    run("e").in_session("waiting", None).complete(store).await?;
    run("f").in_session("waiting", Some("e")).stop(store, StopKind::Waiting).await?;
    run("g").in_session("running", None).complete(store).await?;
    let _journal = run("h").in_session("running", Some("g")).create(store).await?;
    run("i").hand_over(store).await?;

    let hour = Duration::from_secs(3600);
    let deleted = delete_sorted(store, DeleteRuns::IdleSince(SystemTime::now() - hour)).await?;
    expect_empty("pruning spares a run that began after the time", deleted)?;

    let deleted = delete_sorted(store, DeleteRuns::IdleSince(SystemTime::now() + hour)).await?;
    let rule = "pruning deletes each idle session, unless its latest run is running or waiting";
    expect_eq(rule, deleted, ["a", "b", "c", "d"])?;
    expect_eq(rule, listed(store, all_runs()).await?, ["i", "h", "g", "f", "e"])
}

async fn pruning_spares_sessions_with_a_recent_entry(store: &dyn Store) -> CaseResult {
    // Stores keep times in milliseconds. The pause blocks so that it needs no particular runtime.
    const PAUSE: Duration = Duration::from_millis(20);
    run("a").complete(store).await?;
    run("b").in_session("s", None).complete(store).await?;
    run("c").interrupt(store).await?;
    thread::sleep(PAUSE);
    let since = SystemTime::now();
    thread::sleep(PAUSE);
    run("d").in_session("s", Some("b")).complete(store).await?;
    claim(store, "c").await?.append(&[resumed()]).await?;

    let rule = "a session is idle only if none of its runs has appended since the time";
    expect_eq(rule, delete_sorted(store, DeleteRuns::IdleSince(since)).await?, ["a"])?;
    store.reclaim().await?;
    expect_eq("pruning leaves the other runs whole", appended(store, "c").await?, [resumed()])
}

/// A store may return the deleted ids in any order.
async fn delete_sorted(store: &dyn Store, which: DeleteRuns) -> Result<Vec<String>, StoreError> {
    let mut ids = store.delete(which).await?;
    ids.sort();
    Ok(ids)
}
