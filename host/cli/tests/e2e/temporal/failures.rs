//! 200 runs on three workers, while workers are killed and frozen and both servers restart.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{Json, Router, http::Uri, routing::post};
use folkmoot_host::{Host, Temporal};
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::*;

const RUNS: usize = 200;
const TURNS: usize = 4;
const SLOTS: usize = 40;

/// What has reached the scripted model and the service that the agents' tool calls.
#[derive(Default)]
struct Traffic {
    requests: usize,
    /// How often each `/CHAT/TURN` was fetched.
    effects: HashMap<String, u32>,
}

/// In each turn the model calls the tool, and then repeats its result. It waits while `open` is false.
fn model_and_service(traffic: Arc<Mutex<Traffic>>, open: watch::Receiver<bool>) -> HttpServer {
    let of_model = Arc::clone(&traffic);
    let model = async move |headers: axum::http::HeaderMap, Json(request): Json<Value>| {
        of_model.lock().unwrap().requests += 1;
        open.clone().wait_for(|open| *open).await.unwrap();
        let messages = request["messages"].as_array().unwrap();
        let chat_json = request["messages"].to_string();
        let chat = chat_json.split('#').nth(1).unwrap();
        let turn = chat_json.matches("Turn ").count() + 1;
        let delta = match messages.last().filter(|last| last["role"] == "tool") {
            Some(result) => {
                json!({ "content": format!("Turn {turn}: {}", result["content"].as_str().unwrap()) })
            }
            None => {
                let order = json!({ "order": format!("fetch http://{}/{chat}/{turn}", headers["host"].to_str().unwrap()) });
                json!({ "tool_calls": [{ "index": 0, "id": "call", "function": { "name": "obey", "arguments": order.to_string() } }] })
            }
        };
        let frame = json!({ "choices": [{ "delta": delta, "finish_reason": "stop" }] });
        ([("content-type", "text/event-stream")], format!("data: {frame}\n\ndata: [DONE]\n\n"))
    };
    let service = async move |uri: Uri| {
        *traffic.lock().unwrap().effects.entry(uri.to_string()).or_default() += 1;
        // The call takes long enough for a worker to be killed during it.
        tokio::time::sleep(Duration::from_millis(500)).await;
        format!("did {uri}")
    };
    HttpServer::new(Router::new().route("/v1/chat/completions", post(model)).fallback(service))
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Temporal and PostgreSQL"]
async fn every_run_finishes_with_one_history() -> anyhow::Result<()> {
    let traffic = Arc::new(Mutex::new(Traffic::default()));
    let (gate, open) = watch::channel(false);
    let site = model_and_service(Arc::clone(&traffic), open);
    let postgres = Postgres::start();
    let mut cluster = Cluster::new(Project::new());
    let address = &site.address;
    let database = new_database(&postgres.url);
    cluster.project.database = Some(database.clone());
    cluster.project.install(probe());
    for (name, repeatable) in [("safe", "['obey']"), ("once", "[]")] {
        let team = format!(
            "name = '{name}'\nmax_turns = {TURNS}\nrepeatable = {repeatable}\nplugins.probe.http = ['{address}']
             agents = [{{ name = 'ann', tools = ['obey'] }}, {{ name = 'bob', tools = ['obey'] }}]
             models.default = {{ provider = 'openai', model = 'scripted', base_url = 'http://{address}/v1' }}"
        );
        cluster.project.write(&format!("{name}.toml"), team);
    }
    let temporal =
        Temporal::builder(&cluster.server.address).namespace("default").connect().await?;
    let submitter = Host::builder()
        .store_in_postgres(&database)
        .cache(build_folder().join("cache"))
        .temporal(temporal)
        .build()?;
    let safe = submitter.team_file(cluster.project.path("safe.toml")).load().await?;
    let once = submitter.team_file(cluster.project.path("once.toml")).load().await?;
    let flags = ["--slots", &SLOTS.to_string()];
    let frozen = cluster.worker(&flags);
    let mut others = [cluster.worker(&flags), cluster.worker(&flags)];

    let team = |chat: usize| if chat.is_multiple_of(2) { &safe } else { &once };
    let runs = (0..RUNS)
        .map(|chat| tokio::spawn(CapturedRun::of(submitter.run(team(chat), format!("#{chat}#")))))
        .collect::<Vec<_>>();
    let requests = || traffic.lock().unwrap().requests;
    let load = || (requests(), psql(&database, "SELECT count(*) FROM runs WHERE owner = 0"));
    assert!(
        wait_until(|| load() == (3 * SLOTS, RUNS.to_string())),
        "{:?}: {}",
        load(),
        frozen.output()
    );
    frozen.signal("STOP");
    gate.send(true)?;
    let mut seed = 7_usize;
    let mut calls = 0;
    for round in 0..6 {
        seed = (seed * 75 + 74) % 65537;
        calls += 30 + seed % 50;
        assert!(wait_until(|| traffic.lock().unwrap().effects.len() >= calls));
        match round {
            2 => postgres.control("restart"),
            4 => {
                cluster.server.crash();
                cluster.server.start();
            }
            _ => {
                others[seed % 2].signal("KILL");
                others[seed % 2] = cluster.worker(&flags);
            }
        }
    }
    // This many runs can reach their second turn only after the frozen worker has lost some of its.
    let in_second_turn =
        || traffic.lock().unwrap().effects.keys().filter(|path| path.ends_with("/2")).count();
    assert!(wait_until(|| in_second_turn() >= RUNS - 20));
    frozen.signal("CONT");
    frozen.wait_for_output("is given up");

    let runs = tokio::time::timeout(Duration::from_secs(600), join_all(runs)).await?;
    let effects = std::mem::take(&mut traffic.lock().unwrap().effects);
    let local = host();
    let expected =
        join_all((0..RUNS).map(|chat| CapturedRun::of(local.run(team(chat), format!("#{chat}#")))))
            .await;
    for (chat, (captured, expected)) in runs.into_iter().zip(expected).enumerate() {
        let mut captured = captured?;
        // Streamed text is not stored.
        captured.events.retain(|event| event["type"] != "text_delta");
        assert_eq!(
            (captured.stop(), captured.speakers()),
            ("turns", expected.speakers()),
            "{captured:?}"
        );
        assert_eq!(
            json!(submitter.recording(captured.run()).await?.events()?),
            json!(captured.events)
        );
        assert_eq!(captured.results().len(), TURNS);
        for (turn, (said, expected)) in (1..).zip(captured.said().into_iter().zip(expected.said()))
        {
            let count = effects.get(&format!("/{chat}/{turn}")).copied().unwrap_or(0);
            if chat.is_multiple_of(2) {
                assert_eq!(said, expected);
            } else {
                let is_unknown = said.starts_with(&format!("Turn {turn}: "))
                    && said.contains("its outcome is unknown");
                assert!(
                    count <= 1 && (said == expected || is_unknown),
                    "{said}, after {count} calls"
                );
            }
        }
    }
    assert!(effects.values().any(|count| *count > 1), "no worker was killed in a call");
    Ok(())
}
