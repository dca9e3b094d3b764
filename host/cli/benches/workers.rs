//! Times turns on one worker and on four, against a slow scripted model.

use std::{
    env, fs,
    io::{BufRead as _, BufReader},
    path::Path,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context as _, ensure};
use axum::{Json, Router, response::IntoResponse};
use folkmoot_host::{Host, Temporal};
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::net::TcpListener;

const SLOTS: u32 = 10;
const CHATS: u32 = 80;
const TURNS: u32 = 10;

/// A scripted model that takes a second to reply.
async fn model(Json(request): Json<Value>) -> impl IntoResponse {
    tokio::time::sleep(Duration::from_secs(1)).await;
    let text = format!("{:.<500}", request["messages"].as_array().map_or(0, Vec::len));
    let frame = json!({ "choices": [{ "delta": { "content": text }, "finish_reason": "stop" }] });
    ([("content-type", "text/event-stream")], format!("data: {frame}\n\ndata: [DONE]\n\n"))
}

struct Worker(Child);

impl Worker {
    fn start(teams: &Path, address: &str, queue: &str) -> anyhow::Result<Self> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_folkmoot"));
        command.arg("worker").arg(teams).args([
            "--temporal",
            address,
            "--task-queue",
            queue,
            "--slots",
            &SLOTS.to_string(),
        ]);
        let mut worker = Self(command.stderr(Stdio::piped()).spawn()?);
        let first_line = BufReader::new(worker.0.stderr.as_mut().context("no pipe")?)
            .lines()
            .next()
            .context("the worker printed nothing")??;
        ensure!(first_line.starts_with("Taking turns"), "{first_line}");
        Ok(worker)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let address = env::var("TEMPORAL_ADDRESS").context("set TEMPORAL_ADDRESS to a server")?;
    env::var_os("FOLKMOOT_STORE").context("set FOLKMOOT_STORE to a store that may be filled")?;
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let teams = tempfile::tempdir()?;
    let team = format!(
        "name = 'slow'\nmax_turns = {TURNS}\nagents = [{{ name = 'ann' }}, {{ name = 'bob' }}]
         models.default = {{ provider = 'openai', model = 'scripted', base_url = 'http://{}' }}",
        listener.local_addr()?
    );
    fs::write(teams.path().join("team.toml"), team)?;
    tokio::spawn(axum::serve(listener, Router::new().fallback(model)).into_future());

    println!("| Workers | Turns a second |\n|---|---|");
    for count in [1, 4] {
        let queue = format!("bench-{}-{count}", std::process::id());
        let workers = (0..count).map(|_| Worker::start(teams.path(), &address, &queue));
        let _workers = workers.collect::<anyhow::Result<Vec<_>>>()?;
        let host = Host::builder()
            .temporal(Temporal::builder(&address).task_queue(queue).connect().await?)
            .build()?;
        let team = host.team_file(teams.path()).load().await?;
        let started = Instant::now();
        let outcomes = join_all((0..CHATS).map(|_| host.run(&team, "Talk.").finish())).await;
        ensure!(outcomes.iter().all(|outcome| outcome.turns == TURNS), "a run ended early");
        println!("| {count} | {:.1} |", f64::from(CHATS * TURNS) / started.elapsed().as_secs_f64());
    }
    Ok(())
}
