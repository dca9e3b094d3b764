//! Crashes a run of each kind of team after each write to its journal, and resumes it.

mod harness;
mod teams;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use folkmoot_core::{
    journal::{DeleteRuns, Entry, InMemoryStore, Record, RunStatus, SessionHistory, StoreError},
    run::RunLease,
    types::{Stop, StopKind},
};
use serde_json::json;

use crate::support::*;
use harness::{CrashTest, FaultyStore, WriteOutcome};

#[tokio::test]
async fn with_repeatable_tools_a_crash_changes_nothing() -> anyhow::Result<()> {
    let test = CrashTest::with_repeatable_tool(Arc::new(InMemoryStore::new()));
    for (name, team) in teams::every_kind(&test)? {
        test.crash_after_each_write(name, &team.build()?).await?;
    }
    Ok(())
}

#[tokio::test]
async fn with_other_tools_no_call_is_made_twice() -> anyhow::Result<()> {
    let test = CrashTest::new(Arc::new(InMemoryStore::new()));
    for (name, team) in teams::every_kind(&test)? {
        test.crash_after_each_write(name, &team.build()?).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_run_on_workers_is_the_same_as_a_run_in_one_process() -> anyhow::Result<()> {
    let test = CrashTest::new(Arc::new(InMemoryStore::new()));
    for (name, team) in teams::every_kind(&test)? {
        test.compare_with_workers(name, &team.build()?).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_replaced_worker_can_neither_write_nor_claim_the_run_again() -> anyhow::Result<()> {
    let team = team([talker("ann")]).build()?;
    let other_host = TestHost::new();
    let sample = other_host.history(other_host.run(&team, "Begin.").await.id()).await;
    let id = sample.id();
    let first_entries = &sample.journals().last().unwrap_or_default()[..2];

    let host = TestHost::new();
    let services = &host.services;
    let store = &*services.store;
    store.create(id, None, first_entries).await?.hand_over().await?;
    let history = SessionHistory::read(store, id).await?;
    let acquire = |scheduled_at| RunLease::acquire(store, history.clone(), Some(scheduled_at));

    let replaced = acquire(100).await?;
    let current = acquire(300).await?;
    let stale_turn = replaced.take_turns(&team, services, false, Duration::ZERO).await;
    assert!(matches!(stale_turn, Err(StoreError::Superseded)));
    assert!(matches!(acquire(200).await, Err(StoreError::Superseded)));
    assert_eq!(current.take_turns(&team, services, false, Duration::ZERO).await?, None);
    assert_eq!(host.status(id).await, RunStatus::Running);

    assert_eq!(acquire(400).await?.end(Stop::cancelled()).await?, StopKind::Cancelled);
    assert_eq!(acquire(500).await?.end(Stop::error("late")).await?, StopKind::Cancelled);
    assert_eq!(json!(host.history(id).await.events()?.last())["turns"], 1);
    // Deleting would be refused if the last worker still owned the run.
    store.delete(DeleteRuns::Run(id.into())).await?;
    Ok(())
}

#[tokio::test]
async fn a_worker_takes_every_turn_that_begins_within_its_time_slice() -> anyhow::Result<()> {
    let team = team([talker("ann")]).max_turns(5).build()?;
    let other_host = TestHost::new();
    let sample = other_host.history(other_host.run(&team, "Begin.").await.id()).await;
    let id = sample.id();
    let entries = sample.journals().last().unwrap_or_default();

    let host = TestHost::new();
    let store = &*host.services.store;
    store.create(id, None, &entries[..2]).await?.hand_over().await?;
    let lease = RunLease::acquire(store, SessionHistory::read(store, id).await?, None).await?;
    let stop = lease.take_turns(&team, &host.services, false, Duration::MAX).await?;
    assert_eq!(stop, Some(StopKind::Turns));
    assert_eq!(store.read(id, 0).await?.len(), entries.len());
    Ok(())
}

#[tokio::test]
async fn a_message_that_could_not_be_stored_is_not_the_answer() -> anyhow::Result<()> {
    let commits_turn_2 =
        |entry: &Entry| entry.key.as_str() == "2" && matches!(entry.record, Record::Committed(_));
    let store = FaultyStore::new(Arc::new(InMemoryStore::new()), move |entries| {
        if entries.iter().any(commits_turn_2) { WriteOutcome::Lost } else { WriteOutcome::Stored }
    });
    let team = team([talker("ann")]).max_turns(2).build()?;
    let outcome = TestHost::on(store).start(&team, "Begin.").finish().await;
    assert_eq!(outcome.stop.kind, StopKind::Error);
    assert_eq!(outcome.turns, 1);
    assert_eq!(outcome.answer, Some("ann 1".into()));
    Ok(())
}
