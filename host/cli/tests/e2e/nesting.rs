//! Teams inside teams, and agents as tools.

use folkmoot_host::{Event, FnTool, Member, ModelReply, Pattern, StopCondition, Subagent};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn an_inner_team_speaks_in_the_chat_or_reports_to_it() -> anyhow::Result<()> {
    let inner = || team([talker("x"), talker("y")]).max_turns(2).build();
    let open =
        play(team([Member::new("pair").with_team(inner()?), talker("bob")]).max_turns(3)).await;
    assert_eq!(open.said(), ["x 1", "y 1", "bob 1", "x 2", "y 2"]);
    assert_eq!(open.all("message")[1]["within"], json!(["pair"]));
    assert_eq!(lines(&open.requests[2]), ["user: Begin.\n\nx: x 1\n\ny: y 1"]);

    let private = talker("pair").with_team(inner()?).with_report("Sum up.");
    let story = play(team([private, talker("bob")]).max_turns(2)).await;
    assert_has(lines(&story.requests[2]).concat(), "y 1");
    assert_eq!(lines(&story.requests[3]), ["user: Begin.\n\npair: pair 1"]);
    Ok(())
}

#[tokio::test]
async fn a_subagent_sees_only_its_tasks_and_remembers_them() -> anyhow::Result<()> {
    let ask = |task| call("helper", json!({ "task": task }));
    let ann = scripted("ann", [ask("One."), ask("Two."), ModelReply::new("done")])
        .with_subagent(Subagent::new(talker("helper"))?);
    let story = play(team([ann]).max_turns(1)).await;
    assert_eq!(story.results(), ["helper 1", "helper 2"]);
    assert_eq!(lines(&story.requests[3]), ["user: One.", "assistant: helper 1", "user: Two."]);
    Ok(())
}

#[tokio::test]
async fn the_outer_budget_and_a_cancellation_reach_an_inner_team() -> anyhow::Result<()> {
    let endless = Member::new("inner").with_team(team([talker("x")]).build()?);
    let story = play(team([endless]).stop(StopCondition::tokens(50))).await;
    assert!(story.stop() == "tokens" && story.said().len() < 10, "{story:?}");

    let wait = FnTool::new("wait", "", |_: Pair| std::future::pending::<Result<(), String>>());
    let stuck = scripted("x", [call("wait", json!({ "a": 0, "b": 0 }))]).with_tool(wait);
    let outer =
        team([Member::new("inner").with_team(team([stuck]).build()?)]).pattern(Pattern::Sequence);
    let mut run = host().run(&outer.build()?, "Begin.");
    while !matches!(run.next_event().await, Some(Event::ToolCall { .. }) | None) {}
    run.handle().cancel();
    assert_eq!(run.finish().await.stop.kind.to_string(), "cancelled");
    Ok(())
}

#[test]
fn an_inner_file_has_the_outer_ones_models_and_variables() {
    let project = Project::scripted(
        "max_turns = 1\nagents = [{ name = 'in', team = 'inner' }]",
        "replies = [{ agent = 'x', text = 'hello' }]",
    );
    project.write(".env", "WHO=x");
    project.write("inner/team.toml", "max_turns = 1\nagents = [{ name = '${WHO}' }]");
    let story = project.run();
    assert_eq!((story.speakers(), story.said()), (vec!["x"], vec!["hello"]));
}

#[test]
fn nesting_that_cannot_work_is_refused_at_its_line() {
    for (team, reason) in [
        (
            "agents = [{ name = 'a', team = '.' }]",
            "team.toml:1:32: this team would be inside itself",
        ),
        ("agents = [{ name = 'a', team = 'absent.toml' }]", "team.toml:1:32: cannot read"),
        ("agents = [{ name = 'a', team = '1.toml' }]", "7.toml:1:32: teams may lie at most 8 deep"),
        (
            "agents = [{ name = 'a' }]\nsubagents = [{ name = 'b', tools = ['b'] }]",
            "2:37: `b` would be its own tool",
        ),
        (
            "agents = [{ name = 'a' }]\nsubagents = [{ name = 'b', max_tool_rounds = 0 }]",
            "2:46: `max_tool_rounds`",
        ),
        ("agents = [{ name = 'a', returns = 'all' }]", "`returns` goes only under [[subagents]]"),
    ] {
        let project = Project::scripted(team, "");
        for level in 1..=8 {
            project.write(
                &format!("{level}.toml"),
                format!("agents = [{{ name = 'a', team = '{}.toml' }}]", level + 1),
            );
        }
        project.cli(&["check", "team.toml"]).assert_fails(2, reason);
    }
}
