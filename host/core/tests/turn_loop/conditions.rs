//! Conditions written in code, on a graph's edges and as the end of a chat.

use async_trait::async_trait;
use folkmoot_core::{
    role::{Condition, Context, TurnError},
    team::{Edge, Graph, Pattern},
    types::Message,
};

use crate::support::*;

/// Holds for a message with this text.
struct Says(&'static str);

struct Broken;

#[async_trait]
impl Condition for Says {
    fn name(&self) -> &'static str {
        "says"
    }

    async fn holds(&self, message: &Message, _: &mut Context) -> Result<bool, TurnError> {
        Ok(message.content().text() == self.0)
    }
}

#[async_trait]
impl Condition for Broken {
    fn name(&self) -> &'static str {
        "broken"
    }

    async fn holds(&self, _: &Message, _: &mut Context) -> Result<bool, TurnError> {
        Err(TurnError::Failed("no database".into()))
    }
}

#[tokio::test]
async fn an_edge_is_followed_only_if_its_condition_holds() {
    let graph = Graph::new()
        .edge(Edge::new(["a"], ["b"]).condition(Says("something else")))
        .edge(Edge::new(["a"], ["c"]).condition(Says("a 1")));
    let run = run_team(team(["a", "b", "c"].map(talker)).pattern(Pattern::Graph(graph))).await;
    assert_eq!(run.speakers(), ["a", "c"]);
    assert_eq!(run.stop(), "complete");
}

#[tokio::test]
async fn a_chat_ends_once_its_condition_holds() {
    let run = run_team(team(["ann", "bob"].map(talker)).until(Says("ann 2"))).await;
    assert_eq!(run.said(), ["ann 1", "bob 1", "ann 2"]);
}

#[tokio::test]
async fn the_task_does_not_end_a_chat() {
    let run = run_team(team([talker("ann")]).until(Says("Begin.")).max_turns(2)).await;
    assert_eq!(run.said(), ["ann 1", "ann 2"]);
}

#[tokio::test]
async fn a_condition_that_fails_is_logged_and_counts_as_no() {
    let run = run_team(team([talker("ann")]).until(Broken).max_turns(2)).await;
    assert_eq!(run.said(), ["ann 1", "ann 2"]);
    assert_has(run.log(), "the condition `broken` failed: no database");
}
