//! What the store holds, and what happens when it cannot be used.

use std::{fs, process::Stdio};

use folkmoot_host::{
    Error, Event, Host, Member, ModelReply, ModelSelector, PluginOptions, RunOptions, Scripted,
    StopCondition,
    store::{RunQuery, StoreError},
};
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::*;

/// Returns the key and the body of every stored record.
fn records(project: &Project) -> anyhow::Result<Vec<(String, Value)>> {
    let database = Connection::open(project.path("runs.db"))?;
    let mut select = database.prepare("SELECT key, body FROM records ORDER BY run, seq")?;
    let rows =
        select.query_and_then([], |row| Ok((row.get(0)?, row.get::<_, String>(1)?.parse()?)))?;
    rows.collect()
}

fn host_of(project: &Project) -> anyhow::Result<Host> {
    Ok(Host::builder()
        .store(project.path("runs.db"))
        .cache(build_folder().join("cache"))
        .build()?)
}

#[tokio::test]
async fn each_result_is_stored_under_a_structural_key() -> anyhow::Result<()> {
    let project = Project::new();
    let host = host_of(&project)?;
    let plugin = host.plugin(probe(), PluginOptions::default()).await?;
    let calls = call("divide", json!({ "a": 6, "b": 2 })).call("missing", json!({}));
    let members = [
        scripted("a/b", [calls, ModelReply::new("a unique answer")])
            .with_tool(divide())
            .max_parallel_calls(1),
        Member::new("probe")
            .with_instructions("observe")
            .with_agent(plugin.agent().expect("an agent")),
    ];
    let stop = StopCondition::all([StopCondition::text("unique"), StopCondition::messages(3)]);
    let team = team(members)
        .model_selector(ModelSelector::new(Scripted::new().selects("a/b")))
        .stop(stop)
        .build()?;
    let run = host.run(&team, "Begin.");
    let id = run.id().to_owned();
    let mut live = CapturedRun::of(run).await.events;

    let records = records(&project)?;
    let outline: Vec<_> = records
        .iter()
        .map(|(key, body)| format!("{key} {}", body["type"].as_str().unwrap_or("")))
        .collect();
    let expected = [
        " started",
        "0 task",
        "1/select.0/0 replied",
        "1 selected",
        "1/@a%2Fb/0 replied",
        "1/@a%2Fb/0/0 tool_started",
        "1/@a%2Fb/0/0 tool_finished",
        "1/@a%2Fb/0/1 tool_started",
        "1/@a%2Fb/0/1 tool_finished",
        "1/@a%2Fb/1 replied",
        "1 committed",
        "2 selected",
        "2/@probe/seen.0 observed",
        "2 committed",
        " finished",
    ];
    assert_eq!(outline, expected);
    assert_eq!(
        records[10].1["messages"],
        json!([{ "source": "a/b", "reply": "1/@a%2Fb/1", "rounds": ["1/@a%2Fb/0"] }])
    );
    assert_eq!(records[10].1["checkpoint"]["met"][0][0], 0);
    assert_eq!(records[13].1["state"], json!({ "@probe": { "turns": 1 } }));
    assert_has(
        records[13].1["messages"][0]["content"].to_string(),
        &records[12].1["value"]["clock"][0].to_string(),
    );
    assert_eq!(json!(records).to_string().matches("a unique answer").count(), 1);

    live.retain(|event| event["type"] != "text_delta");
    assert_eq!(json!(host.recording(&id[..8]).await?.events()?), json!(live));
    Ok(())
}

#[tokio::test]
async fn a_requests_hash_depends_on_the_request_alone() -> anyhow::Result<()> {
    let project = Project::new();
    let host = host_of(&project)?;
    let team = team([talker("ann")]).max_turns(2).build()?;
    for task in ["One.", "One.", "Two."] {
        host.run(&team, task).finish().await;
    }
    let hashes: Vec<_> = records(&project)?
        .into_iter()
        .filter_map(|(_, body)| body.get("request").cloned())
        .collect();
    assert_eq!(hashes[..2], hashes[2..4]);
    assert!(hashes[0] != hashes[1] && hashes[1] != hashes[5]);
    Ok(())
}

#[tokio::test]
async fn an_owner_that_has_been_replaced_can_write_no_more() -> anyhow::Result<()> {
    let project = Project::new();
    let mut run = host_of(&project)?.run(&team([talker("ann")]).build()?, "Begin.");
    assert!(matches!(run.next_event().await, Some(Event::RunStarted { .. })));
    Connection::open(project.path("runs.db"))?.execute("UPDATE runs SET epoch = 2", [])?;
    let before = records(&project)?.len();
    assert_eq!(run.finish().await.stop.detail, "another process has taken this run over");
    assert_eq!(records(&project)?.len(), before);
    Ok(())
}

#[test]
fn a_killed_run_keeps_its_turns_and_is_listed_as_interrupted() -> anyhow::Result<()> {
    let server = ModelServer::new([Reply::text("first"), Reply::Silence]);
    let project = Project::with_team(&server.team("", "api_key = '${TEST_KEY}'"));
    let mut child = project.command(&["run", ".", "Begin."]).stdout(Stdio::null()).spawn()?;
    server.next_request();
    server.next_request();
    assert_has(project.cli(&["runs", "list"]).stdout, "running");
    child.kill()?;
    child.wait()?;
    assert_has(project.cli(&["runs", "list"]).stdout, "interrupted");
    assert_eq!(project.cli(&["runs", "show", "--json"]).captured_run().said(), ["first"]);
    assert_has(project.stored(), "${TEST_KEY}");
    Ok(())
}

#[test]
fn processes_share_a_new_store() -> anyhow::Result<()> {
    let server = ModelServer::new((0..6).map(|_| Reply::text("hello")));
    let project = Project::with_team(&server.team("max_turns = 1", ""));
    let start = |_| project.command(&["run", ".", "Begin."]).stdout(Stdio::null()).spawn();
    for mut child in (0..6).map(start).collect::<Result<Vec<_>, _>>()? {
        assert!(child.wait()?.success());
    }
    assert_eq!(project.cli(&["runs", "list"]).stdout.lines().count(), 6);
    Ok(())
}

#[test]
fn a_foreign_or_newer_file_is_reported_and_left_unchanged() -> anyhow::Result<()> {
    for (sql, reason) in [
        (None, "not a database"),
        (Some("CREATE TABLE customers (name)"), "another program's database"),
        (Some("PRAGMA application_id = 0x466f6c6b; PRAGMA user_version = 99"), "it has format 99"),
    ] {
        let server = ModelServer::new([]);
        let project = Project::with_team(&server.team("", ""));
        match sql {
            Some(sql) => Connection::open(project.path("runs.db"))?.execute_batch(sql)?,
            None => project.write("runs.db", "These are my notes."),
        }
        let before = fs::read(project.path("runs.db"))?;
        assert_has(project.run().detail(), reason);
        assert_has(project.cli(&["runs", "list"]).stderr, reason);
        assert!(fs::read(project.path("runs.db"))? == before && server.requests().is_empty());
    }
    Ok(())
}

#[tokio::test]
async fn any_text_can_be_stored_and_looked_for() -> anyhow::Result<()> {
    let host = host();
    let odd: String = (0..9000).filter_map(char::from_u32).collect();
    let memory = host.memory().named(&*odd);
    let fact = json!({ "fact": "tea \0 \\u0000 '" });
    let replies = [
        call("remember", fact),
        call("recall", json!({ "query": "\0 tea \\ ' <-> !" })),
        ModelReply::new(&*odd),
    ];
    let ann = scripted("ann", replies).with_tool(memory.remember()).with_tool(memory.recall());
    let options = RunOptions::new(&*odd).session(&*odd).user(&*odd);
    let live = CapturedRun::of(host.run(&team([ann]).max_turns(1).build()?, options)).await;
    assert_has(live.results()[1], "tea \0 \\u0000 '");
    let mut query = RunQuery::from(1);
    query.user = Some(odd.clone());
    assert_eq!(host.runs(query).await?[0].task, String::from_iter(odd.chars().take(500)) + "…");
    assert_eq!(host.facts_of(&odd).await?.len(), 1);
    assert_eq!(host.facts_of("another").await?.len(), 0);
    assert_has(
        json!(host.recording(live.run()).await?.events()?).to_string(),
        &json!(live.said()[0]).to_string(),
    );
    assert!(matches!(host.recording(&odd).await, Err(Error::Store(StoreError::NoSuchRun(_)))));
    Ok(())
}

#[tokio::test]
async fn whatever_is_stored_can_be_read_back() -> anyhow::Result<()> {
    let deep = (0..125).fold(json!(1), |inner, _| json!([inner]));
    let ann = scripted("ann", [call("divide", json!({ "a": deep })), ModelReply::new("done")]);
    let host = host();
    let live =
        CapturedRun::of(host.run(&team([ann.with_tool(divide())]).max_turns(1).build()?, "Begin."))
            .await;
    assert_has(live.results()[0], "nested at most 64 deep");
    assert_eq!(json!(host.recording(live.run()).await?.events()?.last()), *live.end());
    Ok(())
}

#[test]
fn migrating_format_1_keeps_every_record_and_fills_in_the_list() -> anyhow::Result<()> {
    let project = Project::new();
    project.write("runs.db", fs::read(repository().join("tests/fixtures/store-1/runs.db"))?);
    Connection::open(project.path("runs.db"))?.execute_batch(
        "UPDATE records SET body = json_set(body, '$.user', 'cy') WHERE run = 1 AND seq = 0;
         UPDATE records SET body = json_set(body, '$.content', printf('%.600c', '茶')) WHERE run = 1 AND seq = 1;
         INSERT INTO runs (id, epoch) VALUES ('damaged', 1);
         INSERT INTO records VALUES (last_insert_rowid(), 0, '', 0, '[]')",
    )?;
    let before = records(&project)?;
    let list = |flags: &[&str]| {
        project.cli(&[&["runs", "list", "--json"], flags].concat()).stdout.parse::<Value>()
    };
    let all = list(&[])?;
    let of_user = list(&["--user", "cy"])?;
    assert_eq!([&all[0]["id"], &all[0]["team"], &all[0]["task"]], ["damaged", "?", "?"]);
    assert_eq!(of_user, json!([all[2]]));
    assert_eq!(of_user[0]["team"], before[0].1["team"]);
    assert_eq!(of_user[0]["task"], "茶".repeat(500) + "…");
    assert_eq!(records(&project)?, before);
    Ok(())
}
