//! The shared state keeps to its limit, however its changes come together.

use folkmoot_host::*;
use serde_json::json;

use crate::support::*;

/// More than half of the limit.
fn large(key: &str) -> serde_json::Value {
    json!({ "key": key, "value": "x".repeat(600_000) })
}

fn reader(keys: [&str; 2]) -> Member {
    let read = |reply: ModelReply, key| reply.call("get_state", json!({ "key": key }));
    let replies = [keys.into_iter().fold(ModelReply::default(), read), ModelReply::new("Read.")];
    scripted("reader", replies).with_tool(GetState)
}

fn setter(name: &str, calls: ModelReply) -> Member {
    scripted(name, [calls, ModelReply::new("Done.")]).with_tool(SetState)
}

fn count_of_missing(story: &Story) -> usize {
    story.results().into_iter().filter(|result| *result == "null").count()
}

#[tokio::test]
async fn calls_side_by_side_share_it() {
    let both = call("set_state", large("a")).call("set_state", large("b"));
    let story = play(team([setter("ann", both), reader(["a", "b"])]).max_turns(2)).await;
    assert_eq!(story.results()[0], "Set.");
    assert_has(story.results()[1], "were not kept");
    assert_eq!(count_of_missing(&story), 1);
}

#[tokio::test]
async fn speakers_side_by_side_share_it() {
    let [ann, bob] = ["ann", "bob"].map(|name| setter(name, call("set_state", large(name))));
    let members = [ann, bob, reader(["ann", "bob"])];
    let story = play(team(members).pattern(Pattern::Merge("reader".into()))).await;
    assert_eq!(story.texts("log", "source"), ["bob"]);
    assert_has(story.log(), "were not kept");
    assert_eq!(count_of_missing(&story), 1);
}
