//! Stop conditions, and the limits that end a run when no condition does.

use std::time::Duration;

use folkmoot_core::{
    builtin::FnTool,
    team::{Member, StopCondition},
    types::ModelReply,
};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_stop_word_counts_only_in_a_members_message() -> anyhow::Result<()> {
    let echo = FnTool::new("echo", "", async |_: Pair| Ok::<_, String>("DONE"));
    let replies = [
        ModelReply::new("DONE?").call("echo", pair(1, 1)),
        ModelReply::new("working"),
        ModelReply::new("All DONE."),
    ];
    let team = team([scripted("ann", replies).with_tool(echo)]).stop(StopCondition::text("DONE"));
    let run = TestHost::new().run(&team.build()?, "Say DONE.").await;
    assert_eq!(run.stop(), "text");
    assert_eq!(run.said(), ["working", "All DONE."]);
    Ok(())
}

#[tokio::test]
async fn only_from_limits_a_marker_to_those_speakers() {
    let members = [saying("ann", &["OK"]), saying("PM", &["Good.\n**OK**."])];
    let run = run_team(team(members).stop(StopCondition::marker("OK").only_from(["PM"]))).await;
    assert_eq!(run.speakers(), ["ann", "PM"]);
    assert_eq!(run.detail(), "PM said \"OK\"");
}

#[tokio::test]
async fn a_message_limit_counts_the_task_and_no_tool_events() {
    let ann =
        scripted("ann", [call("divide", pair(4, 2)), ModelReply::new("2")]).with_tool(divide());
    let run = run_team(team([ann, talker("bob")]).stop(StopCondition::messages(3))).await;
    assert_eq!(run.stop(), "messages");
    assert_eq!(run.speakers(), ["ann", "bob"]);
}

#[tokio::test]
async fn a_token_budget_applies_even_when_no_usage_is_reported() {
    let run = run_team(team([talker("ann")]).stop(StopCondition::tokens(50))).await;
    assert_eq!(run.stop(), "tokens");
    assert_eq!(run.end()["usage"]["estimated"], true);
}

#[tokio::test]
async fn source_and_tool_conditions_let_the_turn_finish() {
    let talkers = team(["ann", "bob", "cy"].map(talker));
    let run = run_team(talkers.stop(StopCondition::source(["bob"]))).await;
    assert_eq!(run.stop(), "source");
    assert_eq!(run.said().len(), 2);

    let divide_by = |b| [call("divide", pair(4, b)), ModelReply::new(format!("by {b}"))];
    let ann = scripted("ann", [divide_by(0), divide_by(2)].concat()).with_tool(divide());
    let run = run_team(team([ann]).stop(StopCondition::tool("divide"))).await;
    assert_eq!(run.stop(), "tool");
    assert_eq!(run.said(), ["by 0", "by 2"]);
}

#[tokio::test]
async fn a_call_condition_counts_failed_and_refused_calls_of_an_inner_team() -> anyhow::Result<()> {
    for arguments in [pair(4, 2), pair(4, 0), json!({})] {
        let replies = [ModelReply::new("wait"), call("divide", arguments), ModelReply::new("done")];
        let inner = team([scripted("ann", replies).with_tool(divide())]).max_turns(1).build()?;
        let outer = team([Member::new("crew").with_team(inner)]);
        let run = run_team(outer.stop(StopCondition::call("divide"))).await;
        assert_eq!(run.stop(), "tool");
        assert_eq!(run.said(), ["wait", "done"]);
    }
    Ok(())
}

#[tokio::test]
async fn a_timeout_interrupts_a_turn_and_keeps_no_fragment() {
    let slow = Scripted::saying(&["never said"]).with_word_delay(Duration::from_secs(3600));
    let timeout = StopCondition::timeout(Duration::from_millis(20));
    let run = run_team(team([Member::new("ann").with_model(slow)]).stop(timeout)).await;
    assert_eq!(run.stop(), "timeout");
    assert_eq!(run.said().len(), 0);
}

#[tokio::test]
async fn all_remembers_its_met_conditions_and_takes_precedence_over_the_turn_limit() {
    let either = StopCondition::any([StopCondition::text("never"), StopCondition::messages(4)]);
    let both = StopCondition::all([StopCondition::text("ann 1"), either]);
    let run = run_team(team([talker("ann")]).stop(both).max_turns(3)).await;
    assert_eq!(run.stop(), "messages");
    assert_eq!(run.said().len(), 3);
}

#[tokio::test]
async fn only_a_team_that_could_run_for_ever_gets_the_default_turn_limit() {
    let endless = StopCondition::all([StopCondition::text("never"), StopCondition::messages(5)]);
    assert_eq!(run_team(team([talker("ann")]).stop(endless)).await.end()["turns"], 100);
    let bounded = StopCondition::messages(120);
    assert_eq!(run_team(team([talker("ann")]).stop(bounded)).await.end()["turns"], 119);
}

#[tokio::test]
async fn three_empty_or_repeated_turns_in_a_row_stall_the_run() {
    let ann = saying("ann", &["a", "a", "", "b", "b ", "", " ", "unreached"]);
    let run = run_team(team([ann])).await;
    assert_eq!(run.stop(), "stalled");
    assert_eq!(run.said().len(), 7);
}

#[tokio::test]
async fn runs_of_one_team_share_no_state() -> anyhow::Result<()> {
    let host = TestHost::new();
    let both = StopCondition::all([StopCondition::text("ann 1"), StopCondition::messages(4)]);
    let team = team(["ann", "bob"].map(talker)).stop(both).build()?;
    let (first, second) = tokio::join!(host.run(&team, "One."), host.run(&team, "Two."));
    let third = host.run(&team, "Three.").await;
    for run in [first, second, third] {
        assert_eq!(run.said(), ["ann 1", "bob 1", "ann 2"]);
    }
    Ok(())
}
