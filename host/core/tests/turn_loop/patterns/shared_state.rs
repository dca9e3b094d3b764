//! How parallel changes to the shared state are merged, and how its size limit applies to them.

use folkmoot_core::{
    builtin::{GetState, SetState},
    team::{Member, Pattern},
    types::ModelReply,
};
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn a_call_sees_an_earlier_calls_state_only_if_they_run_one_at_a_time() {
    let calls = call("set_state", json!({ "key": "n", "value": 5 }))
        .call("get_state", json!({ "key": "n" }));
    for (parallel_calls, seen) in [(1, "5"), (2, "null")] {
        let ann = writer("ann", calls.clone()).with_tool(GetState);
        let run = run_team(team([ann.max_parallel_calls(parallel_calls)]).max_turns(1)).await;
        assert_eq!(run.results(), ["Set.", seen]);
    }
}

#[tokio::test]
async fn parallel_calls_share_the_size_limit() {
    let both =
        call("set_state", over_half_the_limit("a")).call("set_state", over_half_the_limit("b"));
    let run = run_team(team([writer("ann", both), reader(["a", "b"])]).max_turns(2)).await;
    assert_eq!(run.results()[0], "Set.");
    assert_has(run.results()[1], "were not kept");
    assert_eq!(missing_values(&run), 1);
}

#[tokio::test]
async fn parallel_speakers_share_the_size_limit() {
    let ann = writer("ann", call("set_state", over_half_the_limit("ann")));
    let bob = writer("bob", call("set_state", over_half_the_limit("bob")));
    let members = [ann, bob, reader(["ann", "bob"])];
    let run = run_team(team(members).pattern(Pattern::Merge("reader".into()))).await;
    assert_eq!(run.texts("log", "source"), ["bob"]);
    assert_has(run.log(), "were not kept");
    assert_eq!(missing_values(&run), 1);
}

fn over_half_the_limit(key: &str) -> Value {
    json!({ "key": key, "value": "x".repeat(600_000) })
}

fn writer(name: &str, calls: ModelReply) -> Member {
    scripted(name, [calls, ModelReply::new("Done.")]).with_tool(SetState)
}

fn reader([first_key, second_key]: [&str; 2]) -> Member {
    let calls = call("get_state", json!({ "key": first_key }))
        .call("get_state", json!({ "key": second_key }));
    scripted("reader", [calls, ModelReply::new("Read.")]).with_tool(GetState)
}

fn missing_values(run: &CapturedRun) -> usize {
    run.results().into_iter().filter(|result| *result == "null").count()
}
