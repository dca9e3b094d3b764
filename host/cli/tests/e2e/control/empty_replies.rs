//! A model's reply in which there is nothing.

use crate::support::*;

#[test]
fn the_model_is_asked_once_more_and_both_replies_are_counted() {
    let server = Server::new([Reply::text(" "), Reply::text("Here.")]);
    let story = Project::with_team(&server.team("max_turns = 1", "")).run();
    assert_eq!((story.said(), story.stop()), (vec!["Here."], "turns"));
    assert_eq!(story.end()["usage"]["input_tokens"], 20);
    assert_has(server.requests()[1].to_string(), "Your reply was empty.");
}

#[test]
fn a_run_that_ends_on_one_has_not_succeeded() {
    let server = Server::new([Reply::text(""), Reply::text("")]);
    let project = Project::with_team(&server.team("pattern = 'sequence'", ""));
    let output = project.cli(&["run", ".", "Begin.", "--json"]);
    let story = output.story();
    assert_eq!((output.code, story.stop()), (Some(1), "stalled"));
    assert_has(story.detail(), "ann's, is empty");
    assert_eq!(project.events(&["replay", story.run()]).stop(), "stalled");
}

#[test]
fn in_a_round_robin_an_agent_may_have_nothing_to_add() {
    let server = Server::new(["", "Here."].map(Reply::text));
    let team = server.team("max_turns = 2", "") + "[[agents]]\nname = 'bob'";
    let story = Project::with_team(&team).run();
    assert_eq!((story.said(), story.stop()), (vec!["", "Here."], "turns"));
    assert_has(story.log(), "gave an empty reply");
}
