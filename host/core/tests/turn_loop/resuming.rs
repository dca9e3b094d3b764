//! Continuing a stored run. The tests in `crashes` resume one after each of its writes.

use folkmoot_core::{
    builtin::{FnTool, Human},
    journal::StoreError,
    run::{ResumeError, ResumeOptions},
    team::Member,
    types::{Answer, ModelErrorKind, ModelReply, StopKind},
};

use crate::support::*;

#[tokio::test]
async fn a_run_continues_after_an_outage_and_once_it_is_over_calls_no_model() -> anyhow::Result<()>
{
    let model = Scripted::one_per_call([
        Ok(ModelReply::new("one")),
        Err(ModelErrorKind::Unavailable),
        Ok(ModelReply::new("two")),
    ]);
    let team = team([Member::new("ann").with_model(model)]).max_turns(2).build()?;
    let host = TestHost::new();
    let failed = host.run(&team, "Begin.").await;
    assert_eq!(failed.stop(), "error");

    for new_messages in [&["two"][..], &[]] {
        let resumed = host.resume(&team, failed.id(), ResumeOptions::new()).await?;
        let resumed = CapturedRun::of(resumed).await;
        assert_eq!(resumed.texts("message", "content"), new_messages);
        assert_eq!(resumed.stop(), "turns");
    }
    Ok(())
}

#[tokio::test]
async fn a_run_that_is_still_going_cannot_be_resumed() -> anyhow::Result<()> {
    let team = team([stuck_in_a_tool("ann")]).build()?;
    let host = TestHost::new();
    let mut first = host.start(&team, "Begin.");
    read_until_tool_call(&mut first).await;
    let mut second = host.resume(&team, first.id(), ResumeOptions::new()).await?;
    assert!(matches!(second.stored().await, Err(StoreError::Busy(_))));
    Ok(())
}

#[tokio::test]
async fn an_interrupted_call_is_made_again_only_if_its_tool_is_repeatable() -> anyhow::Result<()> {
    for (is_repeatable, result) in [(false, "outcome is unknown"), (true, "1")] {
        let host = TestHost::new();
        let mut run = host.start(&team([stuck_in_a_tool("ann")]).max_turns(1).build()?, "Begin.");
        let id = run.id().to_owned();
        read_until_tool_call(&mut run).await;
        run.handle().cancel();
        run.finish().await;

        let mut wait = FnTool::new("wait", "", async |_: Pair| Ok::<_, String>(1));
        if is_repeatable {
            wait = wait.repeatable();
        }
        let replies = [call("wait", pair(0, 0)), ModelReply::new("done")];
        let unstuck = team([scripted("ann", replies).with_tool(wait)]).max_turns(1).build()?;
        let options = ResumeOptions::new().accept_changes(true);
        let resumed = CapturedRun::of(host.resume(&unstuck, &id, options).await?).await;
        assert_eq!(resumed.all("tool_call").len(), usize::from(is_repeatable));
        assert_has(resumed.results()[0], result);
        assert_eq!(resumed.stop(), "turns");
    }
    Ok(())
}

#[tokio::test]
async fn a_changed_team_is_refused_until_the_change_is_accepted() -> anyhow::Result<()> {
    let team_with = |instructions| {
        let ann = talker("ann").with_instructions(instructions);
        team([Member::new("me").with_agent(Human), ann]).max_turns(2).build()
    };
    let host = TestHost::new();
    let waiting = host.run(&team_with("Old.")?, "Begin.").await;
    let question = waiting.texts("question", "id")[0];
    let answer = || ResumeOptions::new().answer(question, Answer::Text("Hi.".into()));
    let changed = team_with("New.")?;

    let refused = host.resume(&changed, waiting.id(), answer()).await;
    let Err(ResumeError::TeamChanged(changes)) = refused else { panic!("{refused:?}") };
    assert_eq!(changes, ["the agent `ann`"]);

    let accepted = host.resume(&changed, waiting.id(), answer().accept_changes(true)).await?;
    assert_eq!(accepted.finish().await.stop.kind, StopKind::Turns);
    // The journal now has the changed team, so that change needs no second acceptance.
    let again = host.resume(&changed, waiting.id(), ResumeOptions::new()).await?;
    assert_eq!(again.finish().await.stop.kind, StopKind::Turns);
    Ok(())
}
