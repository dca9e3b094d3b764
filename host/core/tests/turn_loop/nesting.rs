//! Teams inside teams, and agents as tools.

use folkmoot_core::{
    team::{Member, Pattern, StopCondition, Subagent},
    types::{ModelReply, StopKind},
};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn an_inner_team_speaks_in_the_chat_or_reports_to_it() -> anyhow::Result<()> {
    let inner = team([talker("x"), talker("y")]).max_turns(2).build()?;
    let public = Member::new("pair").with_team(inner.clone());
    let run = run_team(team([public, talker("bob")]).max_turns(3)).await;
    assert_eq!(run.said(), ["x 1", "y 1", "bob 1", "x 2", "y 2"]);
    assert_eq!(run.all("message")[1]["within"], json!(["pair"]));
    assert_eq!(run.requests[2].lines, ["user: Begin.", "x: x 1", "y: y 1"]);

    let private = talker("pair").with_team(inner).with_report("Sum up.");
    let run = run_team(team([private, talker("bob")]).max_turns(2)).await;
    assert_has(run.requests[2].text(), "y 1");
    assert_eq!(run.requests[3].lines, ["user: Begin.", "pair: pair 1"]);
    Ok(())
}

#[tokio::test]
async fn a_subagent_sees_only_its_tasks_and_remembers_them() -> anyhow::Result<()> {
    let ask = |task| call("helper", json!({ "task": task }));
    let ann = scripted("ann", [ask("One."), ask("Two."), ModelReply::new("done")])
        .with_subagent(Subagent::new(talker("helper"))?);
    let run = run_team(team([ann]).max_turns(1)).await;
    assert_eq!(run.results(), ["helper 1", "helper 2"]);
    assert_eq!(run.requests[3].lines, ["user: One.", "assistant: helper 1", "user: Two."]);
    Ok(())
}

#[tokio::test]
async fn the_outer_teams_budget_stops_an_inner_team() -> anyhow::Result<()> {
    let endless = Member::new("inner").with_team(team([talker("x")]).build()?);
    let run = run_team(team([endless]).stop(StopCondition::tokens(50))).await;
    assert_eq!(run.stop(), "tokens");
    assert!(run.said().len() < 10, "{run:?}");
    Ok(())
}

#[tokio::test]
async fn cancelling_a_run_stops_an_inner_team() -> anyhow::Result<()> {
    let inner = Member::new("inner").with_team(team([stuck_in_a_tool("x")]).build()?);
    let outer = team([inner]).pattern(Pattern::Sequence).build()?;
    let mut run = TestHost::new().start(&outer, "Begin.");
    read_until_tool_call(&mut run).await;
    run.handle().cancel();
    assert_eq!(run.finish().await.stop.kind, StopKind::Cancelled);
    Ok(())
}
