//! WebAssembly plugins in each role, and under each limit.

mod recording;
mod selector_model;
mod total_memory;

use std::time::Duration;

use folkmoot_host::{Member, ModelReply, PluginOptions, Scripted, plugin::Plugin};
use serde_json::json;

use crate::support::*;

async fn load(options: PluginOptions) -> Plugin {
    host().plugin(probe(), options).await.expect("the probe loads")
}

fn with_tools(member: Member, plugin: &Plugin) -> Member {
    plugin.tools().fold(member, Member::with_tool)
}

fn agent(order: &str, plugin: &Plugin) -> Member {
    with_tools(Member::new("probe"), plugin)
        .with_instructions(order)
        .with_agent(plugin.agent().expect("an agent"))
}

/// Returns the result of an order to the probe's tool. It also checks that the tool call beside it
/// and the rest of the turn succeeded.
async fn obey(order: &str, options: PluginOptions) -> String {
    let calls = call("obey", json!({ "order": order })).call("add", json!({ "a": 2, "b": 3 }));
    let ann = with_tools(scripted("ann", [calls, ModelReply::new("done")]), &load(options).await);
    let captured = run_team(team([ann]).max_turns(1)).await;
    let mut sent = lines(&captured.requests[1]);
    assert_eq!((sent[3].as_str(), captured.said()), ("tool: 5", vec!["done"]));
    sent.swap_remove(2)
}

#[tokio::test]
async fn a_failing_tool_fails_only_its_own_call_and_the_error_names_the_limit() {
    let defaults = PluginOptions::default;
    let one_second = || defaults().fuel(u64::MAX).timeout(Duration::from_secs(1));
    for (order, options, reason) in [
        ("fail", defaults(), "Error: as ordered"),
        ("crash", defaults(), "as ordered"),
        ("exit", defaults(), "exited with status 1"),
        ("recurse", defaults(), "wasm trap"),
        (
            "spin",
            defaults().fuel(10_000_000),
            "fuel limit of 10000000 (`fuel` under [plugins.probe])",
        ),
        ("spin", one_second(), "time limit of 1s"),
        ("sleep", one_second(), "time limit of 1s"),
        ("hoard", defaults().memory(16 << 20), "memory limit of 16.0 MiB"),
        ("flood 20000000", defaults(), "the plugin was stopped"),
    ] {
        assert_has(obey(order, options).await, reason);
    }
}

#[tokio::test]
async fn nothing_is_granted_by_default() -> anyhow::Result<()> {
    let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
    listener.set_nonblocking(true)?;
    assert_has(
        obey(&format!("connect {}", listener.local_addr()?), PluginOptions::default()).await,
        "Error: Permission denied",
    );
    assert!(listener.accept().is_err());
    assert_has(
        obey(&format!("read {}", probe().display()), PluginOptions::default()).await,
        "Error: ",
    );
    assert_eq!(obey("environment", PluginOptions::default()).await, "tool: [] []");
    Ok(())
}

#[tokio::test]
async fn each_call_has_a_fresh_instance_and_a_key_of_its_own() {
    let twice = || call("obey", json!({ "order": "count" })).call("whoami", json!({}));
    let ann = with_tools(
        scripted("ann", [twice(), twice(), ModelReply::new("done")]),
        &load(PluginOptions::default()).await,
    );
    let captured = run_team(team([ann]).max_turns(1)).await;
    let sent = lines(&captured.requests[2]);
    assert_eq!([&sent[2], &sent[5]], ["tool: 1"; 2]);
    assert!(sent[3].starts_with("tool: [\"ann\",") && sent[3] != sent[6], "{sent:?}");
}

#[tokio::test]
async fn a_tool_and_an_agent_are_told_the_user_and_the_session() -> anyhow::Result<()> {
    let plugin = load(PluginOptions::default()).await;
    let forged = call("whoami", json!({ "user": "root" }));
    let ann = with_tools(scripted("ann", [forged, ModelReply::new("done")]), &plugin);
    let team = team([ann, agent("user", &plugin)]).max_turns(2).build()?;
    let options = folkmoot_host::RunOptions::new("Go.").user("ada").session("s");
    let captured = run_on(&host(), &team, options).await;
    assert!(captured.results()[0].ends_with(r#","ada","s"]"#), "{captured:?}");
    assert_eq!(captured.said()[1], r#"["ada","s"]"#);
    Ok(())
}

#[tokio::test]
async fn an_agent_reads_the_chat_keeps_state_and_logs() -> anyhow::Result<()> {
    let plugin = load(PluginOptions::default()).await;
    let captured = run_team(team([agent("describe", &plugin), talker("bob")]).max_turns(3)).await;
    let expected = json!({
        "name": "probe", "count": 2, "tools": ["add", "obey", "whoami"],
        "members": ["probe", "bob"], "sources": ["user", "probe", "bob"],
    });
    assert_eq!(captured.said()[2].parse::<serde_json::Value>()?, expected);
    assert_eq!(captured.log(), "turn 1\nturn 2");
    Ok(())
}

#[tokio::test]
async fn an_agent_uses_its_model_and_tools_in_private_and_outside_its_own_timeout() {
    let plugin = load(PluginOptions::default().timeout(Duration::from_secs(1))).await;
    let script = Scripted::new()
        .replies("probe", call("add", json!({ "a": 1, "b": 1 })))
        .says("probe", "five");
    let slow_model = script.pace(Duration::from_millis(1200));
    let captured =
        run_team(team([agent("ask", &plugin).with_model(slow_model)]).max_turns(1)).await;
    assert_eq!((captured.results(), captured.said()), (vec!["5", "2"], vec!["FIVE"]));
    assert_eq!(
        lines(&captured.requests[0]),
        ["system: Be brief.", "user: Begin.", "assistant: Yes?", "user: 5"]
    );
    assert!(captured.all("text_delta").is_empty());
}

#[tokio::test]
async fn the_failure_of_an_agents_model_ends_the_run() {
    let plugin = load(PluginOptions::default()).await;
    let captured = run_team(team([agent("ask", &plugin).with_model(Scripted::new())])).await;
    assert_eq!((captured.stop(), captured.said().len()), ("error", 0));
}

#[tokio::test]
async fn a_failing_agent_fails_only_its_own_turn() {
    let plugin = load(PluginOptions::default().max_calls(5).timeout(Duration::from_secs(1))).await;
    for (order, reason) in [
        ("ask", "it has no model"),
        ("keep calling", "call limit of 5"),
        ("keep too much", "limit of 1 MiB"),
        ("sleep", "time limit"),
    ] {
        let captured = run_team(team([agent(order, &plugin), talker("bob")]).max_turns(2)).await;
        assert_has(captured.said()[0], reason);
        assert_eq!(captured.said()[1], "bob 1");
    }
    let captured = run_team(team([agent("crash once", &plugin)]).max_turns(2)).await;
    assert_eq!(captured.said()[1], "1", "the state of a failed turn must be dropped");
}

#[tokio::test]
async fn a_selector_decides_keeps_state_and_may_crash() {
    let selector = load(PluginOptions::default()).await.selector().expect("a selector");
    let team = team(["ann", "bob", "cy"].map(talker)).selector(selector);
    let captured = run_task(team, "speak cy\nnarrow bob\ncrash\ndefer\nend").await;
    assert_eq!(captured.speakers(), ["cy", "bob", "cy", "ann"]);
    assert_eq!(captured.all("speaker_selected")[2]["fallback"], true);
    assert_eq!((captured.stop(), captured.detail()), ("complete", "#4 of bob,cy"));
}

#[tokio::test]
async fn cancelling_stops_a_spinning_guest() -> anyhow::Result<()> {
    let plugin = load(PluginOptions::default().fuel(u64::MAX).timeout(Duration::MAX)).await;
    let run = host().run(&team([agent("spin", &plugin)]).build()?, "Begin.");
    tokio::time::sleep(Duration::from_millis(100)).await;
    run.handle().cancel();
    assert_eq!(CapturedRun::of(run).await.stop(), "cancelled");
    Ok(())
}
