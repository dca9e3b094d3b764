//! The tool loop.

mod arguments;
mod long_results;
mod search;

use std::{sync::Arc, time::Duration};

use folkmoot_core::{
    builtin::FnTool,
    role::Tool as _,
    team::{Member, StopCondition},
    types::ModelReply,
};
use serde_json::json;
use tokio::sync::Barrier;

use crate::support::*;

#[tokio::test]
async fn a_member_remembers_its_tool_use_and_the_others_see_only_its_message() {
    let ann = caller([call("divide", pair(6, 2))]);
    let run = run_team(team([ann, talker("bob")]).max_turns(3)).await;
    assert_eq!(run.requests[2].lines, ["user: Begin.", "ann: done"]);
    assert_eq!(
        run.requests[3].lines,
        ["user: Begin.", "assistant: [tool calls: 1]", "tool: 3", "assistant: done", "bob: bob 1"]
    );
    assert_eq!(run.texts("tool_call", "id"), run.texts("tool_result", "id"));
}

#[tokio::test]
async fn the_calls_of_one_reply_run_in_parallel_up_to_a_limit() {
    for (parallel_calls, timeout, first_result) in [
        (2, Duration::from_secs(60), "tool: 1"),
        (1, Duration::from_millis(50), "tool error: The tool did not finish in 50ms."),
    ] {
        // A call of this tool returns only once a second call has started.
        let barrier = Arc::new(Barrier::new(2));
        let meet = FnTool::new("meet", "", move |Pair { a, .. }| {
            let barrier = Arc::clone(&barrier);
            async move {
                barrier.wait().await;
                Ok::<_, String>(a)
            }
        });
        let ann = caller([call("meet", pair(1, 0)).call("meet", pair(2, 0))])
            .with_tool(meet.timeout(timeout))
            .max_parallel_calls(parallel_calls);
        assert_eq!(run_one_turn(ann).await.requests[1].lines[2..], [first_result, "tool: 2"]);
    }
}

#[tokio::test]
async fn a_bad_call_goes_back_to_the_model_with_the_reason() {
    let calls = call("devide", pair(1, 1))
        .call("divide", json!({ "a": 256, "b": 1 }))
        .call("divide", json!("{\"a\": 1"))
        .call("divide", pair(1, 0))
        .call("divide", json!({ "a": 4, "b": 2, "c": 0 }));
    let run = run_one_turn(caller([calls])).await;
    let results = &run.requests[1].lines[2..];
    assert_has(&results[0], "did you mean `divide`?");
    assert_has(&results[1], "maximum of 255");
    assert_has(&results[2], "not JSON");
    assert_eq!(results[3..], ["tool error: division by zero", "tool: 2"]);
    assert_eq!(run.all("tool_call")[4]["arguments"], pair(4, 2));
}

#[tokio::test]
async fn a_tool_may_have_any_name() {
    let search = FnTool::new("搜索工具", "", async |_: Pair| Ok::<_, String>("found"));
    let wire_name = search.spec().wire_name().to_owned();
    let ann = scripted("ann", [call(&wire_name, pair(1, 1)), ModelReply::new("done")]);
    let run = run_one_turn(ann.with_tool(search)).await;
    assert_eq!(run.requests[0].tools, [wire_name]);
    assert_eq!(run.texts("tool_call", "name"), ["搜索工具"]);
    assert_eq!(run.results(), ["found"]);
}

#[tokio::test]
async fn running_out_of_rounds_ends_the_turn_with_a_note() {
    let ann = caller((1..=3).map(|b| call("divide", pair(6, b)))).max_tool_rounds(2);
    let run = run_team(team([ann]).max_turns(2)).await;
    assert_eq!(run.results(), ["6", "3"]);
    assert_eq!(run.said(), ["[Stopped at the limit of 2 tool rounds.]", "done"]);
}

#[tokio::test]
async fn a_tool_that_keeps_failing_trips_the_circuit_breaker() {
    let ann = caller((0..9).map(|a| call("divide", pair(a, 0)))).max_tool_failures(2);
    let run = run_one_turn(ann).await;
    let refusal = "Not run: `divide` has failed 2 times in a row. Go on without it.";
    assert_eq!(run.results(), ["division by zero", "division by zero", refusal, refusal]);
    assert_has(run.said()[0], "kept failing or repeating");
}

#[tokio::test]
async fn a_success_resets_the_count_of_failures() {
    let calls = [pair(1, 0), pair(1, 1), pair(2, 0), pair(2, 1)].map(|pair| call("divide", pair));
    let run = run_one_turn(caller(calls).max_tool_failures(2)).await;
    assert_eq!(run.results(), ["division by zero", "1", "division by zero", "2"]);
}

#[tokio::test]
async fn repeating_a_call_trips_the_circuit_breaker_and_the_model_may_still_answer() {
    let mut calls = vec![call("divide", pair(6, 2)); 3];
    calls.push(call("divide", json!({ "b": 2, "a": 6 })));
    let run = run_one_turn(caller(calls)).await;
    assert_eq!(run.results()[..3], ["3"; 3]);
    assert_has(run.results()[3], "same call 3 times");
    assert_eq!(run.said(), ["done"]);
}

#[tokio::test]
async fn a_tools_panic_fails_only_that_call() {
    let broken = FnTool::new("broken", "", async |Pair { a, b }| Ok::<_, String>(a / b));
    let run = run_one_turn(caller([call("broken", pair(1, 0))]).with_tool(broken)).await;
    assert_has(run.results()[0], "it panicked: attempt to divide by zero");
    assert_eq!(run.said(), ["done"]);
}

#[tokio::test]
async fn a_reply_cut_off_at_the_output_limit_runs_no_call_and_meets_no_stop_condition() {
    let replies = [call("divide", pair(6, 2)), ModelReply::new("APPROVED")].map(|mut reply| {
        reply.cut_off = true;
        reply
    });
    let approved = StopCondition::marker("APPROVED");
    let run = run_team(team([caller(replies)]).stop(approved).max_turns(1)).await;
    assert_eq!(run.results().len(), 0);
    assert_eq!(run.stop(), "stalled");
    assert_has(run.detail(), "was cut off");
    assert_lacks(run.requests[1].text(), "[tool calls");
    assert_eq!(run.said(), ["APPROVED\n\n[Cut off at the model's output limit.]"]);
}

/// A member with the tool `divide` that makes these calls, and then says "done" and "again".
fn caller(calls: impl IntoIterator<Item = ModelReply>) -> Member {
    let replies = calls.into_iter().chain(["done", "again"].map(ModelReply::new));
    scripted("ann", replies).with_tool(divide())
}

async fn run_one_turn(member: Member) -> CapturedRun {
    run_team(team([member]).max_turns(1)).await
}
