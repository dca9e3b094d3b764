//! What a session keeps of a run that failed.

use folkmoot_core::{
    builtin::{FnTool, GetState, SetState},
    run::{RunOptions, request_at},
    team::{Member, TeamBuilder},
    types::{ModelErrorKind, ModelReply},
};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn the_tool_calls_of_a_failed_turn_are_kept() -> anyhow::Result<()> {
    let next = run_after(team([pays_and_fails(ModelErrorKind::Unavailable)])).await?;
    assert_eq!(
        next.requests[0].lines,
        [
            "user: Pay.",
            "assistant: [tool calls: 1]",
            "tool: receipt R-77",
            "assistant: [tool calls: 1]",
            "tool: Set.",
            "user: Try again."
        ]
    );
    assert_eq!(next.results(), [r#"{"paid":1}"#]);
    let sent_to_bob = next.requests[2].text();
    assert_has(&sent_to_bob, "cut short after these calls: 付款 (done), set_state (done).");
    assert_lacks(&sent_to_bob, "R-77");
    Ok(())
}

#[tokio::test]
async fn the_tool_calls_of_a_failed_inner_team_are_kept() -> anyhow::Result<()> {
    let inner = team([pays_and_fails(ModelErrorKind::Unavailable)]).build()?;
    let next = run_after(team([Member::new("office").with_team(inner)])).await?;
    assert_has(next.requests[0].text(), "付款 (done)");
    Ok(())
}

#[tokio::test]
async fn a_rejected_tool_result_is_dropped_and_its_call_is_kept() -> anyhow::Result<()> {
    let next = run_after(team([pays_and_fails(ModelErrorKind::Filtered)])).await?;
    let sent = next.requests[0].text();
    assert_has(&sent, "The call was made.");
    assert_has(&sent, "Pay.");
    assert_lacks(&sent, "R-77");
    Ok(())
}

#[tokio::test]
async fn a_message_that_the_next_speakers_provider_rejected_is_dropped() -> anyhow::Result<()> {
    // A script that has ended rejects the request.
    let next = run_after(team([saying("cy", &["FORBIDDEN"]), saying("dee", &[])])).await?;
    assert_has(next.requests[0].text(), "Pay.");
    assert_lacks(next.requests[0].text(), "FORBIDDEN");
    Ok(())
}

#[tokio::test]
async fn a_rejected_task_is_dropped_and_its_request_can_be_shown() -> anyhow::Result<()> {
    let model = Scripted::one_per_call([
        Ok(ModelReply::new("one")),
        Err(ModelErrorKind::Rejected),
        Ok(ModelReply::new("three")),
    ]);
    let team = team([Member::new("ann").with_model(model)]).max_turns(1).build()?;
    let host = TestHost::new();
    let ask = |task| host.run(&team, RunOptions::new(task).session("s"));
    ask("One.").await;
    let rejected = ask("FORBIDDEN").await;
    let next = ask("Three.").await;
    assert_eq!(next.requests[0].lines, ["user: One.", "assistant: one", "user: Three."]);

    assert_has(rejected.detail(), "(step 1/@ann/0)");
    let shown = request_at(&team, host.history(rejected.id()).await, "1/@ann/0").await?;
    assert_eq!(serde_json::from_str::<Request>(&shown)?, rejected.requests[0]);
    Ok(())
}

/// A member that calls two tools, and whose model then fails in this way.
fn pays_and_fails(failure: ModelErrorKind) -> Member {
    let pay = FnTool::new("付款", "Pays.", async |_: Pair| Ok::<_, String>("receipt R-77"));
    let calls = call("付款", pair(1, 2)).call("set_state", json!({ "key": "paid", "value": 1 }));
    let model = Scripted::one_per_call([Ok(calls), Err(failure)]);
    Member::new("ann").with_model(model).with_tool(pay).with_tool(SetState)
}

/// Runs a team that fails, and returns the session's next run, in which ann reads the shared state
/// and bob speaks.
async fn run_after(failing: TeamBuilder) -> anyhow::Result<CapturedRun> {
    let host = TestHost::new();
    let failed = host.run(&failing.build()?, RunOptions::new("Pay.").session("s")).await;
    assert_eq!(failed.stop(), "error");

    let ann = scripted("ann", [call("get_state", json!({})), ModelReply::new("Paid already.")]);
    let team = team([ann.with_tool(GetState), talker("bob")]).max_turns(2).build()?;
    let next = host.run(&team, RunOptions::new("Try again.").session("s")).await;
    assert_eq!(host.replay(&team, next.id()).await.stop(), "turns");
    Ok(next)
}
