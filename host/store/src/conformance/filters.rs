//! Cases about finding runs by what happened in them, and about what they used.

use std::time::{Duration, SystemTime};

use folkmoot_core::{
    journal::{DeleteRuns, Entry, Record, RunStatus, Store, StoreError},
    types::StopKind,
};
use serde_json::json;

use super::{
    Case,
    expect::{CaseResult, expect_empty, expect_eq},
    fixtures::{AWKWARD_TEXT, NewRun, all_runs, claim, entry, finished, logged, resumed, run},
    listing::filtered,
};

pub(super) const CASES: &[Case<dyn Store>] = cases![
    runs_are_found_by_status,
    runs_are_found_by_session_and_as_evaluations,
    runs_are_found_by_time,
    runs_are_found_by_what_was_said,
    a_search_sees_what_was_said_since_the_last_stop,
    a_search_keeps_to_the_other_filters,
    a_run_is_found_by_those_it_is_shared_with,
    only_a_runs_own_model_calls_count,
];

async fn runs_are_found_by_status(store: &dyn Store) -> CaseResult {
    let _journal = run("running").create(store).await?;
    run("interrupted").interrupt(store).await?;
    run("waiting").stop(store, StopKind::Waiting).await?;
    run("overtaken").in_session("s", None).stop(store, StopKind::Waiting).await?;
    run("complete").in_session("s", Some("overtaken")).complete(store).await?;
    for status in [
        RunStatus::Running,
        RunStatus::Interrupted,
        RunStatus::Overtaken,
        RunStatus::Finished(StopKind::Waiting),
        RunStatus::Finished(StopKind::Complete),
    ] {
        let found = filtered(store, |query| {
            query.status = Some(status);
            query.limit = 1;
        });
        let rule = "`status` keeps only the runs with that status, and `limit` applies after it";
        expect_eq(rule, found.await?, [status.to_string()])?;
    }
    Ok(())
}

async fn runs_are_found_by_session_and_as_evaluations(store: &dyn Store) -> CaseResult {
    run("a").in_session(AWKWARD_TEXT, None).complete(store).await?;
    let mut trial = run("b").first_entries();
    if let Record::Started(header) = &mut trial[0].record {
        header.evaluation = true;
    }
    store.create("b", None, &trial).await?;

    let runs = store.list(all_runs()).await?;
    let found = Vec::from_iter(runs.iter().map(|run| (run.session.as_deref(), run.is_evaluation)));
    let rule = "a summary has the `session` and `evaluation` of the run's header";
    expect_eq(rule, found, [(None, true), (Some(AWKWARD_TEXT), false)])?;

    let in_session = filtered(store, |query| query.session = Some(AWKWARD_TEXT.into())).await?;
    expect_eq("`session` keeps only the runs whose header has that session", in_session, ["a"])?;
    for (wanted, id) in [(true, "b"), (false, "a")] {
        let found = filtered(store, |query| query.is_evaluation = Some(wanted)).await?;
        expect_eq("`is_evaluation` keeps only the trials, or only the others", found, [id])?;
    }
    Ok(())
}

async fn runs_are_found_by_time(store: &dyn Store) -> CaseResult {
    const HOUR: Duration = Duration::from_secs(3600);
    run("a").complete(store).await?;
    let earlier = Some(SystemTime::now() - HOUR);
    let later = Some(SystemTime::now() + HOUR);
    let rule = "`since` keeps only the runs that have an entry from that time or later";
    expect_eq(rule, filtered(store, |query| query.since = earlier).await?, ["a"])?;
    expect_empty(rule, filtered(store, |query| query.since = later).await?)?;
    let rule = "`until` keeps only the runs that began before that time";
    expect_eq(rule, filtered(store, |query| query.until = later).await?, ["a"])?;
    expect_empty(rule, filtered(store, |query| query.until = earlier).await?)
}

async fn runs_are_found_by_what_was_said(store: &dyn Store) -> CaseResult {
    NewRun { task: "Book the CAFÉ in Oslo.", ..run("a") }.complete(store).await?;
    run("b").create(store).await?.append(&[replied("m", 1, AWKWARD_TEXT)]).await?;
    run("c").create(store).await?.append(&[logged("1", "Oslo")]).await?;

    let saying = |text: &str| filtered(store, |query| query.text = Some(text.into()));
    let rule = "`text` keeps only the runs whose records have all its `Words`";
    expect_eq(rule, saying("oslo").await?, ["a"])?;
    expect_eq(rule, saying("café, the").await?, ["a"])?;
    expect_eq(rule, saying(AWKWARD_TEXT).await?, ["b"])?;
    expect_empty(rule, saying("content").await?)?;
    for absent in ["B%k", "Osl", "Oslo Bergen", "Oslo OR Bergen", "*", ""] {
        expect_empty(rule, saying(absent).await?)?;
    }
    Ok(())
}

async fn a_search_sees_what_was_said_since_the_last_stop(store: &dyn Store) -> CaseResult {
    let rule = "`text` finds a run by all that was said in it, whether or not it has stopped";
    let search = || filtered(store, |query| query.text = Some(format!("begin {AWKWARD_TEXT}")));
    run("a").stop(store, StopKind::Waiting).await?;
    expect_empty(rule, search().await?)?;
    let journal = claim(store, "a").await?;
    journal.append(&[resumed(), replied("m", 1, AWKWARD_TEXT)]).await?;
    expect_eq(rule, search().await?, ["a"])?;
    journal.append(&[finished(StopKind::Complete)]).await?;
    expect_eq(rule, search().await?, ["a"])
}

async fn a_search_keeps_to_the_other_filters(store: &dyn Store) -> CaseResult {
    let long_name = "x".repeat(100);
    let ada = format!("{long_name} ada");
    let bo = format!("{long_name} bo");
    NewRun { user: Some(&ada), ..run("a") }.complete(store).await?;
    NewRun { user: Some(&ada), ..run("b") }.interrupt(store).await?;
    NewRun { user: Some(&bo), ..run("c") }.complete(store).await?;
    NewRun { user: Some(&ada), ..run("d") }.complete(store).await?;
    let page = |before: Option<&str>| {
        filtered(store, |query| {
            query.text = Some("begin".into());
            query.team = Some("team".into());
            query.user = Some(ada.clone());
            query.before = before.map(Into::into);
            query.limit = 2;
        })
    };
    let rule = "a search is filtered, ordered and paged as any list is";
    expect_eq(rule, page(None).await?, ["d", "b"])?;
    expect_eq(rule, page(Some("b")).await?, ["a"])
}

async fn a_run_is_found_by_those_it_is_shared_with(store: &dyn Store) -> CaseResult {
    run("a").complete(store).await?;
    run("ab").complete(store).await?;
    let shared_with = |user: &str| filtered(store, |query| query.shared_with = Some(user.into()));
    store.share("a", &[AWKWARD_TEXT.into(), "bo".into()]).await?;
    let rule = "`shared_with` keeps only the runs that are shared with that user";
    expect_eq(rule, shared_with(AWKWARD_TEXT).await?, ["a"])?;
    expect_empty(rule, shared_with("Bo").await?)?;
    let readers = store.list(all_runs()).await?.into_iter().flat_map(|run| run.readers);
    expect_eq("a summary has the run's readers", Vec::from_iter(readers), ["bo", AWKWARD_TEXT])?;

    store.share("a", &["cy".into()]).await?;
    expect_empty("`share` replaces the readers", shared_with("bo").await?)?;
    store.delete(DeleteRuns::SessionOf("ab".into())).await?;
    let missing = matches!(store.share("ab", &[]).await, Err(StoreError::NoSuchRun(_)));
    expect_eq("`share` fails with `NoSuchRun` for an unknown id", missing, true)
}

async fn only_a_runs_own_model_calls_count(store: &dyn Store) -> CaseResult {
    let replies =
        [replied("big", 1, AWKWARD_TEXT), replied("hook", 2, ""), replied("small", 3, "")];
    run("source").create(store).await?.append(&replies).await?;
    run("unasked").create(store).await?.append(&[replied("other", 4, "")]).await?;
    let mut copies = run("fork").first_entries();
    if let Record::Started(header) = &mut copies[0].record {
        let origin = json!({ "run": "source", "turn": 2, "kept_entries": 3 });
        header.forked = serde_json::from_value(origin).ok();
    }
    copies.push(replies[0].clone());
    store.create("fork", None, &copies).await?.append(&[replied("small", 5, "")]).await?;

    let mut calls = store.usage(&["source".into(), "fork".into(), "absent".into()]).await?;
    calls.sort_by_key(|call| call.usage.input_tokens);
    let found = calls.iter().map(|call| (&*call.run, &*call.model, call.usage.input_tokens));
    let rule = "`usage` has each reply of those runs, but for a hook's and a fork's copies";
    let expected = [("source", "big", 1), ("source", "small", 3), ("fork", "small", 5)];
    expect_eq(rule, Vec::from_iter(found), expected)?;
    let costs = Vec::from_iter(calls.iter().map(|call| call.usage.cost.map(f64::from)));
    expect_eq("`usage` has each reply's cost", costs, [Some(0.000_000_25); 3])?;

    let forks = filtered(store, |query| query.forked_from = Some("source".into())).await?;
    expect_eq("`forked_from` keeps only the forks of that run", forks, ["fork"])?;

    let calling = |model: &str| filtered(store, |query| query.model = Some(model.into()));
    let rule = "`model` keeps only the runs whose `usage` has that model";
    expect_eq(rule, calling("small").await?, ["fork", "source"])?;
    expect_eq(rule, calling("big").await?, ["source"])?;
    expect_empty(rule, calling("hook").await?)
}

fn replied(model: &str, input_tokens: u64, text: &str) -> Entry {
    let usage = json!({ "input_tokens": input_tokens, "output_tokens": 1, "cost": 0.000_000_25 });
    let record = json!({
        "type": "replied",
        "source": "ann",
        "model": model,
        "request": "00",
        "reply": { "content": text, "usage": usage },
        "duration_ms": 1,
    });
    entry("1/@ann/0", record)
}
