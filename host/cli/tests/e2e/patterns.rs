//! Who speaks when: swarms, graphs, sequences, and the selectors that need no model.

mod state_limit;

use folkmoot_host::{
    Edge, GetState, Graph, Handoff, Join, Member, ModelReply, Pattern, PluginOptions,
    RandomSelector, SetState, StopCondition, TeamBuilder,
};
use serde_json::json;

use crate::support::*;

fn edge(from: &str, to: &str) -> Edge {
    Edge::new(from.split(' '), to.split(' '))
}

fn graph(edges: impl IntoIterator<Item = Edge>) -> Pattern {
    Pattern::Graph(edges.into_iter().fold(Graph::new(), Graph::edge))
}

fn talkers(names: &str) -> TeamBuilder {
    team(names.split(' ').map(talker))
}

#[tokio::test]
async fn of_two_handoffs_the_first_wins_and_the_other_is_told() {
    let both = call("transfer_to_cy", json!({})).call("transfer_to_bob", json!({}));
    let ann =
        scripted("ann", [both]).with_handoff(Handoff::to("bob")).with_handoff(Handoff::to("cy"));
    let story =
        play(team([ann, talker("bob"), talker("cy")]).pattern(Pattern::Swarm).max_turns(3)).await;
    assert_eq!(story.speakers(), ["ann", "cy", "cy"]);
    assert_eq!(story.all("message")[1]["handoff"], "cy");
    assert_has(story.results().concat().to_lowercase(), "not taken");
}

#[tokio::test]
async fn only_the_receiver_sees_what_the_senders_tools_found() {
    let replies = [call("divide", json!({ "a": 234, "b": 2 })), call("transfer_to_bob", json!({}))];
    let ann = scripted("ann", replies).with_tool(divide()).with_handoff(Handoff::to("bob"));
    let bob = scripted("bob", [call("transfer_to_cy", json!({}))]).with_handoff(Handoff::to("cy"));
    let story = play(team([ann, bob, talker("cy")]).pattern(Pattern::Swarm).max_turns(3)).await;
    let saw = |request: usize| lines(&story.requests[request]).concat().contains("117");
    assert_eq!((saw(2), saw(3)), (true, false));
}

#[tokio::test]
async fn a_handoff_to_the_user_stops_the_chat_or_waits() {
    let swarm = || {
        let ann = scripted("ann", [call("transfer_to_user", json!({}))])
            .with_handoff(Handoff::to("user"));
        team([ann]).pattern(Pattern::Swarm)
    };
    assert_eq!(play(swarm().stop(StopCondition::handoff("user"))).await.stop(), "handoff");
    assert_eq!(play(swarm()).await.stop(), "waiting");
}

#[tokio::test]
async fn a_graph_fans_out_joins_and_branches() {
    let uneven = |join| graph([edge("a", "b c"), edge("c", "d"), edge("b d", "e").join(join)]);
    for (pattern, names, speakers) in [
        (uneven(Join::All), "a b c d e", "a b c d e"),
        (uneven(Join::Any), "a b c d e", "a b c d e e"),
        (graph([edge("a", "b").when("a 1"), edge("a", "c").unless("a 1")]), "a b c", "a b"),
        (
            graph([edge("a", "b"), edge("b", "c"), edge("c", "b").unless("c 2")]),
            "a b c",
            "a b c b c",
        ),
        (Pattern::Sequence, "a b c", "a b c"),
        (Pattern::Merge("a".into()), "a b c", "b c a"),
    ] {
        let story = play(talkers(names).pattern(pattern)).await;
        assert_eq!((story.speakers().join(" ").as_str(), story.stop()), (speakers, "complete"));
    }
}

#[tokio::test]
async fn agents_side_by_side_do_not_see_each_other_and_the_merger_sees_all() {
    let story = play(talkers("a b c").pattern(Pattern::Merge("c".into()))).await;
    let heard: Vec<_> = story.requests.iter().map(|request| lines(request).concat()).collect();
    assert_eq!(heard, ["user: Begin.", "user: Begin.", "user: Begin.\n\na: a 1\n\nb: b 1"]);
}

#[test]
fn a_graph_that_cannot_start_reach_or_end_is_refused_at_its_line() {
    let agents = "agents = [{ name = 'a' }, { name = 'b' }, { name = 'c' }]";
    for (table, reason) in [
        ("edges = [{ from = ['a', 'b', 'c'], to = ['a', 'b', 'c'], when = 'x' }]", "start"),
        ("start = 'a'\nedges = [{ from = 'a', to = 'b' }]", "`c`"),
        (
            "edges = [{ from = 'a', to = 'b' }, { from = 'b', to = 'c' }, { from = 'c', to = 'b' }]",
            "loop",
        ),
        ("edges = [{ from = 'a', to = 'd' }]", "team.toml:4:29: there is no agent `d`"),
    ] {
        Project::scripted(&format!("pattern = 'graph'\n{agents}\n[graph]\n{table}"), "")
            .cli(&["check", "."])
            .assert_fails(2, reason);
    }
}

#[tokio::test]
async fn seeded_chance_is_the_same_in_every_run_and_keeps_to_the_transitions() {
    let speakers = async |seed| {
        let team = talkers("a b c d")
            .selector(RandomSelector::seeded(seed))
            .transition("user", ["c"])
            .transition("a", ["b"]);
        play(team.max_turns(40)).await.speakers().concat()
    };
    let order = speakers(7).await;
    assert_eq!(order, speakers(7).await);
    assert_ne!(order, speakers(8).await);
    assert!(
        order.starts_with('c')
            && order.contains("ab")
            && !order.contains("ac")
            && !order.contains("ad"),
        "{order}"
    );
}

#[tokio::test]
async fn models_tools_and_plugins_share_one_state_and_a_failure_changes_nothing()
-> anyhow::Result<()> {
    let plugin = host().plugin(probe(), PluginOptions::default()).await?;
    let obey = |order| call("obey", json!({ "order": order }));
    let replies = [
        call("set_state", json!({ "key": "tally", "value": 10 })),
        obey("tally"),
        obey("tally fail"),
        ModelReply::new("set"),
    ];
    let ann = plugin.tools().fold(scripted("ann", replies).with_tool(SetState), Member::with_tool);
    let bob =
        Member::new("bob").with_instructions("tally").with_agent(plugin.agent().expect("an agent"));
    let cy =
        scripted("cy", [call("get_state", json!({})), ModelReply::new("read")]).with_tool(GetState);
    let story = play(team([ann, bob, cy]).state("given", true).pattern(Pattern::Sequence)).await;
    assert_eq!(story.said(), ["set", "12", "read"]);
    assert_eq!(story.results().last(), Some(&r#"{"given":true,"tally":12}"#));
    Ok(())
}

#[test]
fn a_name_stays_text_in_a_diagram() {
    let project = Project::scripted(
        "pattern = 'sequence'\nagents = [{ name = 'a\"] --> x[\"<b>' }, { name = 'end' }]",
        "",
    );
    let diagram = project.cli(&["diagram", "."]).stdout;
    assert!(diagram.starts_with("flowchart") && diagram.contains("\"end\""), "{diagram}");
    assert!(!diagram.contains("x[\"") && !diagram.contains("<b>"), "{diagram}");
}

#[tokio::test]
async fn calls_that_run_one_at_a_time_see_each_others_state() {
    let calls = call("set_state", json!({ "key": "n", "value": 5 }))
        .call("get_state", json!({ "key": "n" }));
    for (at_once, seen) in [(1, "5"), (2, "null")] {
        let ann = scripted("ann", [calls.clone(), ModelReply::new("done")])
            .with_tool(SetState)
            .with_tool(GetState);
        assert_eq!(
            play(team([ann.max_parallel_calls(at_once)]).max_turns(1)).await.results(),
            ["Set.", seen]
        );
    }
}
