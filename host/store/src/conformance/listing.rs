//! Cases about listing runs.

use std::time::{Duration, SystemTime};

use folkmoot_core::{
    journal::{RunQuery, Store, StoreError},
    types::StopKind,
};
use futures_util::future::BoxFuture;

use super::{
    Case,
    expect::{CaseResult, expect_empty, expect_eq},
    fixtures::{AWKWARD_TEXT, NewRun, all_runs, listed, run},
};

pub(super) const CASES: &[Case<dyn Store>] = cases![
    runs_are_listed_newest_first,
    a_summary_repeats_the_first_entries,
    a_long_task_is_cut,
    filters_match_exactly,
    unfinished_runs_can_be_listed,
];

async fn runs_are_listed_newest_first(store: &dyn Store) -> CaseResult {
    for id in ["c", "a", "d", "b"] {
        run(id).complete(store).await?;
    }
    let rule = "runs are listed in the reverse order of their creation";
    expect_eq(rule, listed(store, all_runs()).await?, ["b", "d", "a", "c"])?;
    let rule = "`limit` keeps only the newest runs";
    expect_eq(rule, listed(store, RunQuery::from(2)).await?, ["b", "d"])?;
    expect_empty(rule, listed(store, RunQuery::from(0)).await?)?;

    let before = |id: &str| filtered(store, |query| query.before = Some(id.into()));
    let rule = "`before` keeps only the runs that were created before that run";
    expect_eq(rule, before("d").await?, ["a", "c"])?;
    expect_empty(rule, before("c").await?)?;
    expect_empty("`before` matches nothing if that run is unknown", before("z").await?)
}

async fn a_summary_repeats_the_first_entries(store: &dyn Store) -> CaseResult {
    // This allows for a database whose clock differs a little from this machine's.
    const TOLERANCE: Duration = Duration::from_secs(60);
    let text = AWKWARD_TEXT;
    NewRun { team: text, user: Some(text), task: text, ..run("a") }.complete(store).await?;
    run("b").complete(store).await?;

    let runs = store.list(all_runs()).await?;
    let summaries = Vec::from_iter(
        runs.iter().map(|run| (run.team.as_str(), run.user.as_deref(), run.task.as_str())),
    );
    let rule = "a summary has the team and user of the run's header, and the text of its task";
    expect_eq(rule, summaries, [("team", None, "Begin."), (text, Some(text), text)])?;

    let now = SystemTime::now();
    let is_recent = |time| (now - TOLERANCE..now + TOLERANCE).contains(time);
    let wrong = runs.iter().map(|run| &run.started).filter(|started| !is_recent(*started));
    expect_empty("`started` is the time at which the run was created", wrong.collect())
}

async fn a_long_task_is_cut(store: &dyn Store) -> CaseResult {
    let longest = "🍵".repeat(500);
    let too_long = "🍵".repeat(501);
    NewRun { task: &longest, ..run("a") }.complete(store).await?;
    NewRun { task: &too_long, ..run("b") }.complete(store).await?;
    let tasks = Vec::from_iter(store.list(all_runs()).await?.into_iter().map(|run| run.task));
    let rule = "a summary has the first 500 characters of the task, and `…` if there are more";
    expect_eq(rule, tasks, [format!("{longest}…"), longest])
}

async fn filters_match_exactly(store: &dyn Store) -> CaseResult {
    NewRun { team: "red", user: Some("ann"), ..run("a1") }.complete(store).await?;
    NewRun { team: "red", user: Some("anna"), ..run("b1") }.complete(store).await?;
    NewRun { team: "reddish", user: Some("ann"), ..run("c1") }.complete(store).await?;
    NewRun { team: "blue", user: None, ..run("d1") }.complete(store).await?;

    let with_id = |id: &str| filtered(store, |query| query.id = Some(id.into()));
    let rule = "`id` matches a whole id, and not a prefix";
    expect_eq(rule, with_id("b1").await?, ["b1"])?;
    expect_empty(rule, with_id("b").await?)?;
    expect_empty(rule, with_id(AWKWARD_TEXT).await?)?;

    let of_team = filtered(store, |query| query.team = Some("red".into())).await?;
    expect_eq("`team` keeps only the runs of exactly that team", of_team, ["b1", "a1"])?;

    let of_user = |user: &str| filtered(store, |query| query.user = Some(user.into()));
    let rule = "`user` keeps only the runs of exactly that user";
    expect_eq(rule, of_user("ann").await?, ["c1", "a1"])?;
    for stranger in ["", "ANN", "%", AWKWARD_TEXT] {
        expect_empty(rule, of_user(stranger).await?)?;
    }

    let both = filtered(store, |query| {
        query.team = Some("red".into());
        query.user = Some("ann".into());
        query.limit = 1;
    });
    expect_eq("a run must pass every filter, and `limit` applies last", both.await?, ["a1"])
}

async fn unfinished_runs_can_be_listed(store: &dyn Store) -> CaseResult {
    let _journal = run("running").create(store).await?;
    run("interrupted").interrupt(store).await?;
    run("handed").hand_over(store).await?;
    run("waiting").stop(store, StopKind::Waiting).await?;
    run("complete").complete(store).await?;
    let unfinished = filtered(store, |query| query.is_unfinished = true).await?;
    let rule = "`is_unfinished` keeps only the runs that have not stopped";
    expect_eq(rule, unfinished, ["handed", "interrupted", "running"])
}

/// Returns the ids of the runs that pass the filters which `set` puts in a query.
pub(super) fn filtered(
    store: &dyn Store,
    set: impl FnOnce(&mut RunQuery),
) -> BoxFuture<'_, Result<Vec<String>, StoreError>> {
    let mut query = all_runs();
    set(&mut query);
    Box::pin(listed(store, query))
}
