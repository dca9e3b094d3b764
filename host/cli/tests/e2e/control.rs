//! Stopping a run from outside, and the one last event that every run has.

mod delivery;
mod empty_replies;

use std::time::Duration;

use folkmoot_host::{
    Agent, Content, Event, FnTool, Member, Model, ModelError, ModelProgress, ModelReply,
    ModelRequest, Run, RunStatus, StopKind, Turn, TurnError, async_trait,
};
use serde_json::json;

use crate::support::*;

async fn read_until(run: &mut Run, wanted: impl Fn(&Event) -> bool) {
    while !wanted(&run.next_event().await.expect("the run ended too soon")) {}
}

fn stuck_in_a_tool() -> Member {
    let wait = FnTool::new("wait", "", |_: Pair| std::future::pending::<Result<(), String>>());
    scripted("ann", [call("wait", json!({ "a": 0, "b": 0 }))]).with_tool(wait)
}

#[tokio::test]
async fn cancelling_during_a_tool_call_ends_the_stream_and_the_record() -> anyhow::Result<()> {
    let host = host();
    let mut run = host.run(&team([stuck_in_a_tool()]).build()?, "Begin.");
    read_until(&mut run, |event| matches!(event, Event::ToolCall { .. })).await;
    assert_eq!(host.runs(1).await?[0].status, RunStatus::Running);
    run.handle().cancel();
    assert_eq!(
        Story::of(run).await.events.iter().map(|event| &event["stop"]["kind"]).collect::<Vec<_>>(),
        ["cancelled"]
    );
    assert_eq!(host.runs(1).await?[0].status, RunStatus::Finished(StopKind::Cancelled));
    Ok(())
}

#[tokio::test]
async fn a_run_waits_for_its_reader_and_cancelling_skips_the_backlog() -> anyhow::Result<()> {
    let host = host();
    let mut run = host.run(&team([talker("ann")]).build()?, "Begin.");
    let id = run.id().to_owned();
    read_until(&mut run, |event| matches!(event, Event::Message { turn: 1, .. })).await;
    tokio::time::sleep(Duration::from_millis(100)).await;
    run.handle().cancel();
    let Some(Event::RunFinished { turns, .. }) = run.next_event().await else {
        panic!("a backlog was delivered")
    };
    let stored = host
        .recording(&id)
        .await?
        .events()?
        .into_iter()
        .filter(|event| matches!(event, Event::Message { turn: 1.., .. }));
    assert_eq!(stored.count(), turns as usize);
    assert!(turns < 20, "{turns} turns went unread");
    Ok(())
}

#[tokio::test]
async fn a_run_that_is_cancelled_at_once_still_starts_and_finishes() -> anyhow::Result<()> {
    let run = host().run(&team([talker("ann")]).build()?, "Begin.");
    run.handle().cancel();
    assert_eq!(Story::of(run).await.stop(), "cancelled");
    Ok(())
}

#[tokio::test]
async fn dropping_a_run_cancels_it() -> anyhow::Result<()> {
    let host = host();
    let mut run = host.run(&team([stuck_in_a_tool()]).build()?, "Begin.");
    read_until(&mut run, |event| matches!(event, Event::ToolCall { .. })).await;
    drop(run);
    while host.runs(1).await?[0].status == RunStatus::Running {}
    assert_eq!(host.runs(1).await?[0].status, RunStatus::Finished(StopKind::Cancelled));
    Ok(())
}

#[tokio::test]
async fn an_outside_stop_lets_the_turn_finish() -> anyhow::Result<()> {
    let long = ModelReply::new("word ".repeat(100));
    let model =
        folkmoot_host::Scripted::new().replies("ann", long.clone()).pace(Duration::from_nanos(1));
    let mut run = host().run(&team([Member::new("ann").with_model(model)]).build()?, "Begin.");
    read_until(&mut run, |event| matches!(event, Event::TextDelta { .. })).await;
    run.handle().stop();
    let outcome = run.finish().await;
    assert_eq!((outcome.stop.kind, outcome.answer), (StopKind::External, Some(long.content)));
    Ok(())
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

#[tokio::test]
async fn a_panic_costs_an_agent_its_turn_and_in_a_model_ends_the_run() {
    let story =
        play(team([Member::new("ann").with_agent(Panics), Member::new("bob").with_model(Panics)]))
            .await;
    assert_eq!(story.said(), ["[ann could not take its turn: it panicked: the agent's bug]"]);
    assert_eq!((story.stop(), story.detail()), ("error", "it panicked: the model's bug"));
}
