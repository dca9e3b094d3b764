//! Sessions, in which each run continues the chat of the run before it.

mod after_failure;
mod long;

use folkmoot_core::{
    journal::RunStatus,
    run::{ResumeOptions, RunOptions},
    team::{Pattern, StopCondition},
    types::ModelReply,
};

use crate::support::*;

#[tokio::test]
async fn a_second_run_keeps_the_history_and_restarts_the_pattern_and_the_stop_condition()
-> anyhow::Result<()> {
    let ann = scripted("ann", [call("divide", pair(234, 2)), ModelReply::new("done")])
        .with_tool(divide());
    let team = team([ann, talker("bob")])
        .pattern(Pattern::Sequence)
        .stop(StopCondition::messages(3))
        .build()?;
    let host = TestHost::new();
    let ask =
        |task, session, user| host.run(&team, RunOptions::new(task).session(session).user(user));
    ask("First.", "s", "ada").await;
    assert_eq!(ask("Other.", "t", "ada").await.requests[0].lines, ["user: Other."]);
    assert_eq!(ask("Other.", "s", "bo").await.requests[0].lines, ["user: Other."]);

    let second = ask("Second.", "s", "ada").await;
    assert_eq!(second.speakers(), ["ann", "bob"]);
    assert_eq!(second.stop(), "messages");
    assert_eq!(
        second.requests[0].lines,
        [
            "user: First.",
            "assistant: [tool calls: 1]",
            "tool: 117",
            "assistant: done",
            "bob: bob 1",
            "user: Second."
        ]
    );
    assert_eq!(host.replay(&team, second.id()).await.stop(), "messages");
    Ok(())
}

#[tokio::test]
async fn two_runs_of_one_session_are_never_interleaved() -> anyhow::Result<()> {
    let stuck = team([stuck_in_a_tool("ann")]).build()?;
    let quick = team([talker("ann")]).max_turns(1).build()?;
    let host = TestHost::new();
    let options = || RunOptions::new("Begin.").session("s");
    let mut first = host.start(&stuck, options());
    let id = first.id().to_owned();
    read_until_tool_call(&mut first).await;
    assert_has(host.run(&quick, options()).await.detail(), "is still going");

    first.handle().cancel();
    first.finish().await;
    assert_eq!(host.run(&quick, options()).await.stop(), "turns");
    assert_eq!(host.status(&id).await, RunStatus::Overtaken);
    let too_late = CapturedRun::of(host.resume(&stuck, &id, ResumeOptions::new()).await?).await;
    assert_has(too_late.detail(), "has carried this conversation on");
    Ok(())
}
