//! The tool loop.

mod arguments;

use std::{sync::Arc, time::Duration};

use folkmoot_host::{FnTool, Member, ModelReply, StopCondition};
use serde_json::{Value, json};
use tokio::sync::Barrier;

use crate::support::*;

fn pair(a: u8, b: u8) -> Value {
    json!({ "a": a, "b": b })
}

fn caller(calls: impl IntoIterator<Item = ModelReply>) -> Member {
    scripted("ann", calls.into_iter().chain(["done", "again"].map(ModelReply::new)))
        .with_tool(divide())
}

async fn turn(member: Member) -> Story {
    play(team([member]).max_turns(1)).await
}

#[tokio::test]
async fn a_member_remembers_its_tool_use_and_peers_see_only_its_message() {
    let story =
        play(team([caller([call("divide", pair(6, 2))]), talker("bob")]).max_turns(3)).await;
    assert_eq!(lines(&story.requests[2]), ["user: Begin.\n\nann: done"]);
    assert_eq!(
        lines(&story.requests[3]),
        ["user: Begin.", "assistant: ", "tool: 3", "assistant: done", "user: bob: bob 1"]
    );
    assert_eq!(story.texts("tool_call", "id"), story.texts("tool_result", "id"));
}

#[tokio::test]
async fn the_calls_of_one_reply_run_side_by_side_up_to_a_limit() {
    for (at_once, expected) in [(2, ["1", "2"]), (1, ["The tool did not finish in 50ms.", "2"])] {
        let meeting = Arc::new(Barrier::new(2));
        let meet = FnTool::new("meet", "", move |Pair { a, .. }| {
            let meeting = Arc::clone(&meeting);
            async move { Ok::<_, String>((meeting.wait().await, a).1) }
        });
        let meet = if at_once == 1 { meet.timeout(Duration::from_millis(50)) } else { meet };
        let story = turn(
            caller([call("meet", pair(1, 0)).call("meet", pair(2, 0))])
                .with_tool(meet)
                .max_parallel_calls(at_once),
        )
        .await;
        let sent = lines(&story.requests[1]);
        assert!(sent[2].ends_with(expected[0]) && sent[3].ends_with(expected[1]), "{sent:?}");
    }
}

#[tokio::test]
async fn a_bad_call_goes_back_to_the_model_with_the_reason() {
    let calls = call("devide", pair(1, 1))
        .call("divide", json!({ "a": 256, "b": 1 }))
        .call("divide", json!("{\"a\": 1"));
    let story = turn(caller([calls
        .call("divide", pair(1, 0))
        .call("divide", json!({ "a": 4, "b": 2, "c": 0 }))]))
    .await;
    let sent = lines(&story.requests[1]);
    for (line, reason) in sent[2..].iter().zip([
        "did you mean `divide`?",
        "maximum of 255",
        "not JSON",
        "Error: division by zero",
        "tool: 2",
    ]) {
        assert_has(line, reason);
    }
    assert_eq!(story.requests[1]["messages"][1]["tool_calls"][2]["function"]["arguments"], "{}");
    assert_eq!(story.all("tool_call")[4]["arguments"], pair(4, 2));
}

#[tokio::test]
async fn a_tool_may_have_any_name() {
    let search = FnTool::new("搜索工具", "", async |_: Pair| Ok::<_, String>("found"));
    let wire_name = folkmoot_host::Tool::spec(&search).wire_name().to_owned();
    let story = turn(
        scripted("ann", [call(&wire_name, pair(1, 1)), ModelReply::new("done")]).with_tool(search),
    )
    .await;
    assert_eq!(story.requests[0]["tools"][0]["function"]["name"], wire_name);
    assert_eq!(
        (story.texts("tool_call", "name"), story.results()),
        (vec!["搜索工具"], vec!["found"])
    );
}

#[tokio::test]
async fn running_out_of_rounds_ends_the_turn_and_says_so() {
    let ann = caller((1..=3).map(|b| call("divide", pair(6, b)))).max_tool_rounds(2);
    let story = play(team([ann]).max_turns(2)).await;
    assert_eq!(story.results(), ["6", "3"]);
    assert_eq!(story.said(), ["[Stopped at the limit of 2 tool rounds.]", "done"]);
}

#[tokio::test]
async fn a_tool_that_keeps_failing_trips_the_breaker() {
    let story = turn(caller((0..9).map(|a| call("divide", pair(a, 0)))).max_tool_failures(2)).await;
    let refusal = "Not run: `divide` has failed 2 times in a row. Go on without it.";
    assert_eq!(story.results(), ["division by zero", "division by zero", refusal, refusal]);
    assert_has(story.said()[0], "kept failing or repeating");
}

#[tokio::test]
async fn a_success_resets_the_count_of_failures() {
    let story = turn(
        caller([(1, 0), (1, 1), (2, 0), (2, 1)].map(|(a, b)| call("divide", pair(a, b))))
            .max_tool_failures(2),
    )
    .await;
    assert_eq!(story.results(), ["division by zero", "1", "division by zero", "2"]);
}

#[tokio::test]
async fn the_same_call_again_and_again_trips_the_breaker_and_the_model_may_still_answer() {
    let reordered = call("divide", json!({ "b": 2, "a": 6 }));
    let story =
        turn(caller(vec![call("divide", pair(6, 2)); 3].into_iter().chain([reordered]))).await;
    assert_eq!(story.results()[..3], ["3"; 3]);
    assert_has(story.results()[3], "same call 3 times");
    assert_eq!(story.said(), ["done"]);
}

#[tokio::test]
async fn a_huge_result_is_cut_with_a_mark_in_the_bytes_sent() {
    let dump = FnTool::new("dump", "", async |_: Pair| Ok::<_, String>("é".repeat(5000)));
    let story = turn(caller([call("dump", pair(0, 0))]).with_tool(dump).max_tool_output(5)).await;
    assert_eq!(lines(&story.requests[1])[2], "tool: éé… [9996 more bytes cut]");
}

#[tokio::test]
async fn a_tool_that_panics_costs_one_call() {
    let broken = FnTool::new("broken", "", async |Pair { a, b }| Ok::<_, String>(a / b));
    let story = turn(caller([call("broken", pair(1, 0))]).with_tool(broken)).await;
    assert_has(story.results()[0], "it panicked: attempt to divide by zero");
    assert_eq!(story.said(), ["done"]);
}

#[tokio::test]
async fn a_reply_cut_at_the_output_limit_runs_no_call_and_passes_for_no_answer() {
    let cut = |mut reply: ModelReply| {
        reply.cut_off = true;
        reply
    };
    let ann = caller([cut(call("divide", pair(6, 2))), cut(ModelReply::new("APPROVED"))]);
    let story = play(team([ann]).stop(StopCondition::marker("APPROVED")).max_turns(1)).await;
    assert_eq!((story.results().len(), story.stop()), (0, "stalled"));
    assert_has(story.detail(), "was cut off");
    assert!(!story.requests[1].to_string().contains("tool_calls"));
    assert_eq!(story.said(), ["APPROVED\n\n[Cut off at the model's output limit.]"]);
}
