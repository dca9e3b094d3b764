//! Stop conditions, and the guards behind them.

use std::time::Duration;

use folkmoot_host::{Member, ModelReply, Scripted, StopCondition as When};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_stop_word_counts_only_in_a_members_message() {
    let echo = folkmoot_host::FnTool::new("echo", "", async |_: Pair| Ok::<_, String>("DONE"));
    let replies = [
        ModelReply::new("DONE?").call("echo", json!({ "a": 1, "b": 1 })),
        ModelReply::new("working"),
        ModelReply::new("All DONE."),
    ];
    let story = play_task(
        team([scripted("ann", replies).with_tool(echo)]).stop(When::text("DONE")),
        "Say DONE.",
    )
    .await;
    assert_eq!((story.stop(), story.said()), ("text", vec!["working", "All DONE."]));
}

#[tokio::test]
async fn from_limits_a_marker_to_its_speakers() {
    let members = [saying("ann", &["OK"]), saying("PM", &["Good.\n**OK**."])];
    let story = play(team(members).stop(When::marker("OK").only_from(["PM"]))).await;
    assert_eq!((story.speakers(), story.detail()), (vec!["ann", "PM"], "PM said \"OK\""));
}

#[tokio::test]
async fn messages_counts_the_task_and_no_tool_events() {
    let ann = scripted("ann", [call("divide", json!({ "a": 4, "b": 2 })), ModelReply::new("2")])
        .with_tool(divide());
    let story = play(team([ann, talker("bob")]).stop(When::messages(3))).await;
    assert_eq!((story.stop(), story.speakers()), ("messages", vec!["ann", "bob"]));
}

#[tokio::test]
async fn a_token_budget_holds_even_when_no_usage_is_reported() {
    let story = play(team([talker("ann")]).stop(When::tokens(50))).await;
    assert_eq!((story.stop(), &story.end()["usage"]["estimated"]), ("tokens", &json!(true)));
}

#[tokio::test]
async fn source_and_tool_hold_after_the_whole_turn() {
    let story = play(team(["ann", "bob", "cy"].map(talker)).stop(When::source(["bob"]))).await;
    assert_eq!((story.stop(), story.said().len()), ("source", 2));

    let divides =
        |b| [call("divide", json!({ "a": 4, "b": b })), ModelReply::new(format!("by {b}"))];
    let ann = scripted("ann", [0, 2].into_iter().flat_map(divides)).with_tool(divide());
    let story = play(team([ann]).stop(When::tool("divide"))).await;
    assert_eq!((story.stop(), story.said()), ("tool", vec!["by 0", "by 2"]));
}

#[tokio::test]
async fn call_holds_on_a_call_that_failed_or_was_refused_in_an_inner_team_too() -> anyhow::Result<()>
{
    for arguments in [json!({ "a": 4, "b": 2 }), json!({ "a": 4, "b": 0 }), json!({})] {
        let replies = [ModelReply::new("wait"), call("divide", arguments), ModelReply::new("done")];
        let inner = team([scripted("ann", replies).with_tool(divide())]).max_turns(1).build()?;
        let story =
            play(team([Member::new("crew").with_team(inner)]).stop(When::call("divide"))).await;
        assert_eq!((story.stop(), story.said()), ("tool", vec!["wait", "done"]));
    }
    Ok(())
}

#[tokio::test]
async fn a_timeout_cuts_a_turn_short_and_keeps_no_fragment() {
    let slow = Member::new("ann")
        .with_model(Scripted::new().says("ann", "never said").pace(Duration::from_secs(3600)));
    let story = play(team([slow]).stop(When::timeout(Duration::from_millis(20)))).await;
    assert_eq!((story.stop(), story.said().len()), ("timeout", 0));
}

#[tokio::test]
async fn all_remembers_what_has_held_and_the_condition_outranks_the_turn_limit() {
    let both =
        When::all([When::text("ann 1"), When::any([When::text("never"), When::messages(4)])]);
    let story = play(team([talker("ann")]).stop(both).max_turns(3)).await;
    assert_eq!((story.stop(), story.said().len()), ("messages", 3));
}

#[tokio::test]
async fn only_a_team_that_could_run_for_ever_gets_the_default_bound() {
    let endless = When::all([When::text("never"), When::messages(5)]);
    assert_eq!(play(team([talker("ann")]).stop(endless)).await.end()["turns"], 100);
    assert_eq!(play(team([talker("ann")]).stop(When::messages(120))).await.end()["turns"], 119);
}

#[tokio::test]
async fn three_turns_in_a_row_that_go_nowhere_stall() {
    let story = play(team([saying("ann", &["a", "a", "", "b", "b ", "", " ", "unreached"])])).await;
    assert_eq!((story.stop(), story.said().len()), ("stalled", 7));
}

#[tokio::test]
async fn a_second_run_keeps_nothing_of_the_first() -> anyhow::Result<()> {
    let (host, team) = (
        host(),
        team(["ann", "bob"].map(talker))
            .stop(When::all([When::text("ann 1"), When::messages(4)]))
            .build()?,
    );
    let (first, second) =
        tokio::join!(Story::of(host.run(&team, "One.")), Story::of(host.run(&team, "Two.")));
    let third = Story::of(host.run(&team, "Three.")).await;
    for story in [first, second, third] {
        assert_eq!(story.said(), ["ann 1", "bob 1", "ann 2"]);
    }
    Ok(())
}
