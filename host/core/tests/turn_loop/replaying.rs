//! Running a team again against a stored run's journal.

use std::sync::atomic::Ordering;

use async_trait::async_trait;
use folkmoot_core::{
    builtin::Human,
    role::{Agent, Turn, TurnError},
    run::request_at,
    team::{Member, Pattern},
    types::{Content, ModelReply},
};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_replay_calls_no_model_and_no_tool() -> anyhow::Result<()> {
    let (tool, calls) = counter("count");
    // This model rejects any call after the first run's two.
    let model = Scripted::one_per_call([Ok(call("count", json!({}))), Ok(ModelReply::new("done"))]);
    let team = team([Member::new("ann").with_model(model).with_tool(tool)]).max_turns(1).build()?;
    let host = TestHost::new();
    let id = host.run(&team, "Begin.").await.id().to_owned();

    let replay = host.replay(&team, &id).await;
    assert_eq!(replay.results(), ["1"]);
    assert_eq!(replay.said(), ["done"]);
    assert_eq!(calls.load(Ordering::Relaxed), 1);
    Ok(())
}

#[tokio::test]
async fn a_changed_team_diverges_at_the_first_step_that_differs() -> anyhow::Result<()> {
    let bob = || saying("bob", &["b"]).with_instructions("Old.");
    let team_with = |bob| team([saying("ann", &["a"]), bob]);
    let original = team_with(bob()).max_turns(2).build()?;
    let host = TestHost::new();
    let id = host.run(&original, "Begin.").await.id().to_owned();
    assert_eq!(host.replay(&original, &id).await.stop(), "turns");
    assert_has(request_at(&original, host.history(&id).await, "2/@bob/0").await?, "Old.");

    for (changed, difference) in [
        (
            team_with(bob().with_instructions("New.")).max_turns(2),
            "step 2/@bob/0 differs from the record: bob sends its model other instructions",
        ),
        (team_with(bob().with_tool(divide())).max_turns(2), "bob sends its model other tools"),
        (
            team_with(bob().with_agent(SaysOne)).max_turns(2),
            "step 2/@bob differs from the record: bob says \"1\", and said \"b\"",
        ),
        (team_with(bob()).max_turns(1), "step 2 differs from the record: the chat ends"),
        (team_with(bob()).max_turns(3), "step 3 differs from the record"),
        (
            team_with(bob()).pattern(Pattern::Parallel),
            "step 1 differs from the record: the turn goes to `ann`, `bob`",
        ),
    ] {
        let replay = host.replay(&changed.build()?, &id).await;
        assert_eq!(replay.stop(), "diverged");
        assert_has(replay.detail(), difference);
    }
    Ok(())
}

#[tokio::test]
async fn a_run_that_failed_or_waits_replays_as_far_as_it_went() -> anyhow::Result<()> {
    let ann = || saying("ann", &["a"]);
    let me = Member::new("me").with_agent(Human);
    let host = TestHost::new();
    for (team, stop) in [(team([ann()]), "error"), (team([ann(), me]), "waiting")] {
        let team = team.build()?;
        let replay = host.replay(&team, host.run(&team, "Begin.").await.id()).await;
        assert_eq!(replay.said(), ["a"]);
        assert_eq!(replay.stop(), stop);
    }
    Ok(())
}

struct SaysOne;

#[async_trait]
impl Agent for SaysOne {
    async fn take_turn(&self, _: &mut Turn) -> Result<Content, TurnError> {
        Ok("1".into())
    }
}
