//! Stopping a run from outside, and the one last event that every run has.

mod delivery;
mod empty_replies;

use std::time::Duration;

use async_trait::async_trait;
use folkmoot_core::{
    journal::RunStatus,
    model::{Model, ModelProgress, ModelRequest},
    role::{Agent, Turn, TurnError},
    run::Run,
    team::Member,
    types::{Content, Event, ModelError, ModelReply, StopKind},
};

use crate::support::*;

#[tokio::test]
async fn cancelling_during_a_tool_call_ends_the_stream_and_the_journal() -> anyhow::Result<()> {
    let host = TestHost::new();
    let mut run = host.start(&team([stuck_in_a_tool("ann")]).build()?, "Begin.");
    let id = run.id().to_owned();
    read_until_tool_call(&mut run).await;
    assert_eq!(host.status(&id).await, RunStatus::Running);

    run.handle().cancel();
    let remaining = CapturedRun::of(run).await.events;
    assert_eq!(remaining.len(), 1);
    assert_eq!(remaining[0]["stop"]["kind"], "cancelled");
    assert_eq!(host.status(&id).await, RunStatus::Finished(StopKind::Cancelled));
    Ok(())
}

#[tokio::test]
async fn a_run_waits_for_its_reader_and_cancelling_skips_the_backlog() -> anyhow::Result<()> {
    let host = TestHost::new();
    let mut run = host.start(&team([talker("ann")]).build()?, "Begin.");
    read_until(&mut run, |event| matches!(event, Event::Message { turn: 1, .. })).await;
    tokio::time::sleep(Duration::from_millis(100)).await;
    run.handle().cancel();
    let Some(Event::RunFinished { turns, .. }) = run.next_event().await else {
        panic!("a backlog was delivered")
    };
    let stored = host.history(run.id()).await.events()?;
    let messages = stored.iter().filter(|event| matches!(event, Event::Message { turn: 1.., .. }));
    assert_eq!(messages.count(), turns as usize);
    assert!(turns < 20, "{turns} turns went unread");
    Ok(())
}

#[tokio::test]
async fn a_run_that_is_cancelled_at_once_still_starts_and_finishes() -> anyhow::Result<()> {
    let run = TestHost::new().start(&team([talker("ann")]).build()?, "Begin.");
    run.handle().cancel();
    assert_eq!(CapturedRun::of(run).await.stop(), "cancelled");
    Ok(())
}

#[tokio::test]
async fn dropping_a_run_cancels_it() -> anyhow::Result<()> {
    let host = TestHost::new();
    let mut run = host.start(&team([stuck_in_a_tool("ann")]).build()?, "Begin.");
    let id = run.id().to_owned();
    read_until_tool_call(&mut run).await;
    drop(run);
    while host.status(&id).await == RunStatus::Running {
        tokio::task::yield_now().await;
    }
    assert_eq!(host.status(&id).await, RunStatus::Finished(StopKind::Cancelled));
    Ok(())
}

#[tokio::test]
async fn an_external_stop_lets_the_turn_finish() -> anyhow::Result<()> {
    let long = "word ".repeat(100);
    let model = Scripted::saying(&[&long]).with_word_delay(Duration::from_nanos(1));
    let team = team([Member::new("ann").with_model(model)]).build()?;
    let mut run = TestHost::new().start(&team, "Begin.");
    read_until(&mut run, |event| matches!(event, Event::TextDelta { .. })).await;
    run.handle().stop();
    let outcome = run.finish().await;
    assert_eq!(outcome.stop.kind, StopKind::External);
    assert_eq!(outcome.answer, Some(long.into()));
    Ok(())
}

#[tokio::test]
async fn an_agents_panic_fails_its_turn_and_a_models_panic_ends_the_run() {
    let members = [Member::new("ann").with_agent(Panics), Member::new("bob").with_model(Panics)];
    let run = run_team(team(members)).await;
    assert_eq!(run.said(), ["[ann could not take its turn: it panicked: the agent's bug]"]);
    assert_eq!(run.stop(), "error");
    assert_eq!(run.detail(), "it panicked: the model's bug");
}

async fn read_until(run: &mut Run, is_wanted: impl Fn(&Event) -> bool) {
    while !is_wanted(&run.next_event().await.expect("the run ended too soon")) {}
}

struct Panics;

#[async_trait]
impl Agent for Panics {
    async fn take_turn(&self, _: &mut Turn) -> Result<Content, TurnError> {
        panic!("the agent's bug")
    }
}

#[async_trait]
impl Model for Panics {
    fn name(&self) -> &str {
        "panics"
    }

    async fn complete(
        &self,
        _: &ModelRequest,
        _: &mut ModelProgress,
    ) -> Result<ModelReply, ModelError> {
        panic!("the model's bug")
    }
}
