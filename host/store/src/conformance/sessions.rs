//! Cases about the runs of one session, which must form a single chain.

use folkmoot_core::{
    journal::{RunStatus, Store, StoreError},
    types::StopKind,
};
use futures_util::future::join_all;

use super::{
    Case,
    expect::{CaseResult, expect_eq, expect_error, expect_ok},
    fixtures::{AWKWARD_TEXT, all_runs, claim, listed, run, status},
};

pub(super) const CASES: &[Case<dyn Store>] = cases![
    each_session_has_a_latest_run,
    a_new_run_must_follow_the_latest,
    a_running_run_cannot_be_followed,
    a_followed_run_cannot_be_claimed,
    a_followed_run_with_more_to_do_is_overtaken,
    one_of_several_new_runs_wins,
];

async fn each_session_has_a_latest_run(store: &dyn Store) -> CaseResult {
    let long_name = AWKWARD_TEXT.repeat(200);
    run("b").in_session("s", None).complete(store).await?;
    run("a").in_session("s", Some("b")).complete(store).await?;
    let rule = "any text of any length can name a session";
    expect_ok(rule, run("c").in_session(&long_name, None).complete(store).await)?;
    run("d").complete(store).await?;

    let rule = "`latest` returns the run that was created last in that session";
    expect_eq(rule, store.latest("s").await?.as_deref(), Some("a"))?;
    expect_eq(rule, store.latest(&long_name).await?.as_deref(), Some("c"))?;
    for unknown in ["", "S", "d", AWKWARD_TEXT] {
        expect_eq("an unknown session has no latest run", store.latest(unknown).await?, None)?;
    }
    Ok(())
}

async fn a_new_run_must_follow_the_latest(store: &dyn Store) -> CaseResult {
    run("a").in_session("s", None).complete(store).await?;
    run("b").in_session("s", Some("a")).complete(store).await?;
    let rule = "a new run is refused unless it follows the latest run of its session";
    for follows in [None, Some("a"), Some("gone")] {
        let created = run("c").in_session("s", follows).create(store).await;
        expect_error(rule, created, StoreError::Busy("b".into()))?;
    }
    let rule = "a new run cannot follow a run in a session that has none";
    let created = run("c").in_session("empty", Some("gone")).create(store).await;
    expect_error(rule, created, StoreError::NoSuchRun("gone".into()))?;
    expect_eq("a refused `create` stores nothing", listed(store, all_runs()).await?, ["b", "a"])
}

async fn a_running_run_cannot_be_followed(store: &dyn Store) -> CaseResult {
    let journal = run("a").in_session("s", None).create(store).await?;
    let follow = || run("b").in_session("s", Some("a")).create(store);
    let rule = "a run that a process owns cannot be followed";
    expect_error(rule, follow().await, StoreError::Busy("a".into()))?;
    journal.hand_over().await?;
    let rule = "a run that the workers have cannot be followed";
    expect_error(rule, follow().await, StoreError::WithWorkers("a".into()))
}

async fn a_followed_run_cannot_be_claimed(store: &dyn Store) -> CaseResult {
    run("a").in_session("s", None).interrupt(store).await?;
    let rule = "an interrupted run can be followed";
    expect_ok(rule, run("b").in_session("s", Some("a")).complete(store).await)?;
    run("c").in_session("s", Some("b")).interrupt(store).await?;
    let rule = "only the latest run of a session can be claimed, and the error names it";
    expect_error(rule, claim(store, "a").await, StoreError::Overtaken("c".into()))?;
    expect_error(rule, claim(store, "b").await, StoreError::Overtaken("c".into()))?;
    expect_ok(rule, claim(store, "c").await)?;
    Ok(())
}

async fn a_followed_run_with_more_to_do_is_overtaken(store: &dyn Store) -> CaseResult {
    let stops = [
        ("b", StopKind::Waiting, RunStatus::Overtaken),
        ("c", StopKind::Cancelled, RunStatus::Overtaken),
        ("d", StopKind::External, RunStatus::Overtaken),
        ("e", StopKind::Error, RunStatus::Finished(StopKind::Error)),
        ("f", StopKind::Diverged, RunStatus::Finished(StopKind::Diverged)),
        ("g", StopKind::Turns, RunStatus::Finished(StopKind::Turns)),
    ];
    run("a").in_session("s", None).interrupt(store).await?;
    let mut latest = "a";
    for (id, kind, _) in stops {
        run(id).in_session("s", Some(latest)).stop(store, kind).await?;
        latest = id;
    }
    run("h").in_session("s", Some(latest)).stop(store, StopKind::Waiting).await?;

    let rule = "a followed run is overtaken if it had more to do and had not failed";
    expect_eq(rule, status(store, "a").await?, RunStatus::Overtaken)?;
    for (id, _, expected) in stops {
        expect_eq(rule, status(store, id).await?, expected)?;
    }
    let rule = "the latest run of a session is never overtaken";
    expect_eq(rule, status(store, "h").await?, RunStatus::Finished(StopKind::Waiting))
}

async fn one_of_several_new_runs_wins(store: &dyn Store) -> CaseResult {
    run("a").in_session("s", None).complete(store).await?;
    let follow = |id| run(id).in_session("s", Some("a")).create(store);
    let created = join_all(["b", "c", "d", "e"].map(follow)).await;
    let winners = created.iter().filter(|created| created.is_ok()).count();
    expect_eq("exactly one of several runs that follow the same run is created", winners, 1)
}
