//! Measures a real server's memory while it holds 2,000 chats with a slow scripted model.

use std::{
    fs,
    io::{BufRead as _, BufReader},
    process::{Command, Stdio},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context as _, ensure};
use axum::{Json, Router, response::IntoResponse};
use futures_util::future::try_join_all;
use serde_json::{Value, json};
use tokio::{net::TcpSocket, sync::Barrier};

const CHATS: usize = 2000;
const TURNS: usize = 6;

/// A scripted model that replies only once every chat is waiting for it. The reply repeats the
/// task, which shows whether two chats have been mixed up.
async fn model(barrier: Arc<Barrier>, request: Value) -> impl IntoResponse {
    barrier.wait().await;
    tokio::time::sleep(Duration::from_secs(1)).await;
    let messages = request["messages"].to_string();
    let orders: Vec<_> = messages.split("order#").skip(1).map(|rest| &rest[..4]).collect();
    let text = if orders.iter().all(|order| *order == orders[0]) {
        format!("order#{} turn {:.<200}", orders[0], orders.len())
    } else {
        "crossed".into()
    };
    let frame = json!({ "choices": [{ "delta": { "content": text }, "finish_reason": "stop" }] });
    ([("content-type", "text/event-stream")], format!("data: {frame}\n\ndata: [DONE]\n\n"))
}

async fn chat(client: &reqwest::Client, url: &str, number: usize) -> anyhow::Result<()> {
    let task = format!("order#{number:04}");
    let run: Value = client
        .post(format!("{url}/v1/runs"))
        .json(&json!({ "team": "load", "task": task }))
        .send()
        .await?
        .json()
        .await?;
    let events = client
        .get(format!("{url}/v1/runs/{}/events", run["id"].as_str().context("no run")?))
        .send()
        .await?
        .text()
        .await?;
    let message_count = events
        .lines()
        .filter(|line| line.contains(r#""type":"message""#) && line.contains(&task))
        .count();
    ensure!(
        message_count == TURNS + 1 && events.contains(r#""kind":"turns""#),
        "the chat {number} is lost or crossed: {events}"
    );
    Ok(())
}

/// Returns a field of a process's status, in KiB.
fn memory(process: u32, field: &str) -> anyhow::Result<usize> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    Ok(status
        .lines()
        .find_map(|line| line.strip_prefix(field)?.split_whitespace().next())
        .context("no such field")?
        .parse()?)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    rlimit::increase_nofile_limit(1 << 20)?;
    let socket = TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    let address = socket.local_addr()?;
    let barrier = Arc::new(Barrier::new(CHATS));
    let routes = Router::new().fallback(move |Json(request)| model(Arc::clone(&barrier), request));
    tokio::spawn(axum::serve(socket.listen(4096)?, routes).into_future());

    let folder = tempfile::tempdir()?;
    let model = format!(
        "models.default = {{ provider = 'openai', model = 'slow', base_url = 'http://{address}' }}"
    );
    fs::write(
        folder.path().join("load.toml"),
        format!(
            "name = 'load'\nmax_turns = {TURNS}\nagents = [{{ name = 'ann' }}, {{ name = 'bob' }}, {{ name = 'cy' }}]\n{model}"
        ),
    )?;
    let mut server = Command::new(env!("CARGO_BIN_EXE_folkmoot"));
    server
        .args(["serve", ".", "--listen", "127.0.0.1:0"])
        .current_dir(&folder)
        .env_clear()
        .env("FOLKMOOT_STORE", "runs.db");
    let mut server = server.stdout(Stdio::piped()).spawn()?;
    let measure = async {
        let url = BufReader::new(server.stdout.take().context("no pipe")?)
            .lines()
            .next()
            .context("no URL")??;
        let idle = memory(server.id(), "VmRSS:")?;
        let started = Instant::now();
        let client = reqwest::Client::builder().no_proxy().build()?;
        try_join_all((0..CHATS).map(|number| chat(&client, &url, number))).await?;
        let each = (memory(server.id(), "VmHWM:")? - idle) / CHATS;
        println!(
            "{CHATS} chats of {TURNS} turns at once, none lost or crossed: {each} KiB each, {idle} KiB idle, in {:.1?}",
            started.elapsed()
        );
        anyhow::Ok(())
    };
    let result = measure.await;
    server.kill().and_then(|()| server.wait())?;
    result
}
