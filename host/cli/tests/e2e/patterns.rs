//! Patterns in team files and diagrams, and the state that a team shares with its plugins.

use folkmoot_host::{
    Member, ModelReply, Pattern, PluginOptions,
    tool::{GetState, SetState},
};
use serde_json::json;

use crate::support::*;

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

#[test]
fn the_example_of_a_fan_out_runs_and_replays() {
    let project = Project::new();
    let example = repository().join("examples/fan-out");
    let run = project.events(&["run", &example.to_string_lossy()]);
    assert_has(run.results()[0], r#"{"task":2,"answer":"The battery is weak."}"#);
    assert_eq!(project.events(&["replay", run.run()]).results(), run.results());
}

#[test]
fn the_example_of_a_tool_search_runs_and_replays() {
    let project = Project::new();
    let example = repository().join("examples/tool-search");
    let run = project.events(&["run", &example.to_string_lossy()]);
    assert_eq!(run.results(), ["get_state: Reads the state that the whole team shares.", "340"]);
    assert_eq!(project.events(&["replay", run.run()]).results(), run.results());
}

#[test]
fn only_a_subagent_fans_out() {
    Project::scripted("agents = [{ name = 'a', fan_out = 2 }]", "")
        .cli(&["check", "."])
        .assert_fails(2, "`fan_out` goes only under [[subagents]]");
}

#[test]
fn a_members_name_is_escaped_in_a_diagram() {
    let project = Project::scripted(
        "pattern = 'sequence'\nagents = [{ name = 'a\"] --> x[\"<b>' }, { name = 'end' }]",
        "",
    );
    let diagram = project.cli(&["diagram", "."]).stdout;
    assert!(diagram.starts_with("flowchart") && diagram.contains("\"end\""), "{diagram}");
    assert!(!diagram.contains("x[\"") && !diagram.contains("<b>"), "{diagram}");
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
    let captured =
        run_team(team([ann, bob, cy]).state("given", true).pattern(Pattern::Sequence)).await;
    assert_eq!(captured.said(), ["set", "12", "read"]);
    assert_eq!(captured.results().last(), Some(&r#"{"given":true,"tally":12}"#));
    Ok(())
}
