//! Who speaks when: swarms, graphs, sequences, and the selectors that need no model.

mod shared_state;

use folkmoot_core::{
    builtin::RandomSelector,
    team::{Edge, Graph, Handoff, Join, Pattern, StopCondition, TeamBuilder},
};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn the_first_of_two_handoffs_wins_and_the_second_is_reported_as_not_taken() {
    let both = call("transfer_to_cy", json!({})).call("transfer_to_bob", json!({}));
    let ann =
        scripted("ann", [both]).with_handoff(Handoff::to("bob")).with_handoff(Handoff::to("cy"));
    let swarm = team([ann, talker("bob"), talker("cy")]).pattern(Pattern::Swarm);
    let run = run_team(swarm.max_turns(3)).await;
    assert_eq!(run.speakers(), ["ann", "cy", "cy"]);
    assert_eq!(run.all("message")[1]["handoff"], "cy");
    assert_has(run.results().concat().to_lowercase(), "not taken");
}

#[tokio::test]
async fn only_the_receiver_of_a_handoff_sees_the_senders_tool_results() {
    let replies = [call("divide", pair(234, 2)), call("transfer_to_bob", json!({}))];
    let ann = scripted("ann", replies).with_tool(divide()).with_handoff(Handoff::to("bob"));
    let bob = scripted("bob", [call("transfer_to_cy", json!({}))]).with_handoff(Handoff::to("cy"));
    let run = run_team(team([ann, bob, talker("cy")]).pattern(Pattern::Swarm).max_turns(3)).await;
    assert_has(run.requests[2].text(), "117");
    assert_lacks(run.requests[3].text(), "117");
}

#[tokio::test]
async fn a_handoff_to_the_user_stops_the_run_or_waits_for_an_answer() {
    let ann =
        scripted("ann", [call("transfer_to_user", json!({}))]).with_handoff(Handoff::to("user"));
    let swarm = || team([ann.clone()]).pattern(Pattern::Swarm);
    assert_eq!(run_team(swarm().stop(StopCondition::handoff("user"))).await.stop(), "handoff");
    assert_eq!(run_team(swarm()).await.stop(), "waiting");
}

#[tokio::test]
async fn a_graph_fans_out_joins_branches_and_loops() {
    let uneven = |join| graph([edge("a", "b c"), edge("c", "d"), edge("b d", "e").join(join)]);
    let branch = graph([edge("a", "b").when("a 1"), edge("a", "c").unless("a 1")]);
    let cycle = graph([edge("a", "b"), edge("b", "c"), edge("c", "b").unless("c 2")]);
    for (pattern, members, speakers) in [
        (uneven(Join::All), "a b c d e", "a b c d e"),
        (uneven(Join::Any), "a b c d e", "a b c d e e"),
        (branch, "a b c", "a b"),
        (cycle, "a b c", "a b c b c"),
        (Pattern::Sequence, "a b c", "a b c"),
        (Pattern::Merge("a".into()), "a b c", "b c a"),
    ] {
        let run = run_team(talkers(members).pattern(pattern)).await;
        assert_eq!(run.speakers().join(" "), speakers);
        assert_eq!(run.stop(), "complete");
    }
}

#[tokio::test]
async fn parallel_speakers_do_not_see_each_other_and_the_merger_sees_them_all() {
    let run = run_team(talkers("a b c").pattern(Pattern::Merge("c".into()))).await;
    let requests: Vec<_> = run.requests.iter().map(Request::text).collect();
    assert_eq!(requests, ["user: Begin.", "user: Begin.", "user: Begin.\na: a 1\nb: b 1"]);
}

#[tokio::test]
async fn a_seeded_random_order_is_the_same_in_every_run_and_follows_the_transitions() {
    let speakers = async |seed| {
        let team = talkers("a b c d")
            .selector(RandomSelector::seeded(seed))
            .transition("user", ["c"])
            .transition("a", ["b"]);
        run_team(team.max_turns(40)).await.speakers().concat()
    };
    let order = speakers(7).await;
    assert_eq!(order, speakers(7).await);
    assert_ne!(order, speakers(8).await);
    assert!(order.starts_with('c'), "{order}");
    assert_has(&order, "ab");
    assert_lacks(&order, "ac");
    assert_lacks(&order, "ad");
}

/// The names are separated by spaces, here and in [`edge`].
fn talkers(names: &str) -> TeamBuilder {
    team(names.split(' ').map(talker))
}

fn edge(from: &str, to: &str) -> Edge {
    Edge::new(from.split(' '), to.split(' '))
}

fn graph(edges: impl IntoIterator<Item = Edge>) -> Pattern {
    Pattern::Graph(edges.into_iter().fold(Graph::new(), Graph::edge))
}
