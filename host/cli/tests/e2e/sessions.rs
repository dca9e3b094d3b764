//! Conversations that go on across runs.

mod cut_short;
mod long;

use folkmoot_host::{
    Event, FnTool, ModelReply, Pattern, ResumeOptions, RunOptions, RunStatus, StopCondition,
};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_second_query_keeps_the_history_and_starts_the_pattern_and_the_stop_afresh()
-> anyhow::Result<()> {
    let ann =
        scripted("ann", [call("divide", json!({ "a": 234, "b": 2 })), ModelReply::new("done")])
            .with_tool(divide());
    let team = team([ann, talker("bob")])
        .pattern(Pattern::Sequence)
        .stop(StopCondition::messages(3))
        .build()?;
    let host = host();
    let ask = async |task, session, user| {
        play_on(&host, &team, RunOptions::new(task).session(session).user(user)).await
    };
    ask("First.", "s", "ada").await;
    for (session, user) in [("t", "ada"), ("s", "bo")] {
        assert_eq!(lines(&ask("Other.", session, user).await.requests[0]), ["user: Other."]);
    }
    let second = ask("Second.", "s", "ada").await;
    assert_eq!((second.speakers(), second.stop()), (vec!["ann", "bob"], "messages"));
    assert_eq!(
        lines(&second.requests[0]),
        [
            "user: First.",
            "assistant: ",
            "tool: 117",
            "assistant: done",
            "user: bob: bob 1\n\nSecond."
        ]
    );
    assert_eq!(
        Story::of(host.replay(&team, host.recording(second.run()).await?)).await.stop(),
        "messages"
    );
    Ok(())
}

#[tokio::test]
async fn two_runs_of_one_conversation_are_never_interleaved() -> anyhow::Result<()> {
    let wait = FnTool::new("wait", "", |_: Pair| std::future::pending::<Result<(), String>>());
    let stuck = team([scripted("ann", [call("wait", json!({ "a": 0, "b": 0 }))]).with_tool(wait)])
        .build()?;
    let (host, quick) = (host(), team([talker("ann")]).max_turns(1).build()?);
    let options = || RunOptions::new("Begin.").session("s");
    let mut first = host.run(&stuck, options());
    let id = first.id().to_owned();
    while !matches!(first.next_event().await, Some(Event::ToolCall { .. }) | None) {}
    assert_has(play_on(&host, &quick, options()).await.detail(), "is still going");

    first.handle().cancel();
    first.finish().await;
    assert_eq!(play_on(&host, &quick, options()).await.stop(), "turns");
    assert_eq!(host.runs(2).await?[1].status, RunStatus::Overtaken);
    let late =
        Story::of(host.resume(&stuck, host.recording(&id).await?, ResumeOptions::new())?).await;
    assert_has(late.detail(), "has carried this conversation on");
    Ok(())
}
