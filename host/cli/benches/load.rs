//! Measures a real server's memory while it holds 10,000 chats of 100 people with a slow scripted model.
//!
//! `CHATS` in the environment gives another number of chats.

use std::{
    env, fs,
    io::{BufRead as _, BufReader},
    path::Path,
    process::{Command, Stdio},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context as _, ensure};
use axum::{Json, Router, response::IntoResponse};
use futures_util::future::try_join_all;
use reqwest::{Client, RequestBuilder, StatusCode};
use serde_json::{Value, json};
use tokio::{
    net::TcpSocket,
    sync::{Barrier, Semaphore},
};

const PEOPLE: usize = 100;
const TURNS: usize = 6;
/// How many short requests are under way at once.
const REQUESTS_AT_ONCE: usize = 50;
/// The open files that each process needs besides the chats' sockets.
const SPARE_FILES: usize = 300;

/// A scripted model that replies only once every chat is waiting for it. The reply repeats the
/// task, which shows whether two chats have been mixed up.
async fn model(barrier: Arc<Barrier>, request: Value) -> impl IntoResponse {
    barrier.wait().await;
    tokio::time::sleep(Duration::from_secs(1)).await;
    let messages = request["messages"].to_string();
    let orders: Vec<_> = messages.split("order#").skip(1).map(|rest| &rest[..6]).collect();
    let text = if orders.iter().all(|order| *order == orders[0]) {
        format!("order#{} turn {:.<200}", orders[0], orders.len())
    } else {
        "crossed".into()
    };
    let frame = json!({ "choices": [{ "delta": { "content": text }, "finish_reason": "stop" }] });
    ([("content-type", "text/event-stream")], format!("data: {frame}\n\ndata: [DONE]\n\n"))
}

/// The people who use a server.
struct People {
    client: Client,
    url: String,
    keys: Vec<String>,
    requests: Semaphore,
}

impl People {
    /// Starts a chat and returns its id. If `is_followed`, this also reads its events to the end.
    async fn chat(&self, chat: usize, is_followed: bool) -> anyhow::Result<String> {
        let body = json!({ "team": "load", "task": task(chat) });
        let start = self.client.post(format!("{}/v1/runs", self.url)).json(&body);
        let (_, run) = self.send(start.bearer_auth(&self.keys[chat % PEOPLE])).await?;
        let id = run["id"].as_str().with_context(|| format!("a start was refused: {run}"))?;
        if is_followed {
            self.read_events(chat, id).await?;
        }
        Ok(id.into())
    }

    async fn read_events(&self, chat: usize, id: &str) -> anyhow::Result<()> {
        let events = self.get(chat, &format!("{id}/events")).send().await?.text().await?;
        let messages = events.lines().filter(|line| line.contains(r#""type":"message""#));
        let own_messages = messages.filter(|line| line.contains(&task(chat))).count();
        ensure!(
            own_messages == TURNS + 1 && events.contains(r#""kind":"turns""#),
            "the chat {chat} is lost or crossed: {events}"
        );
        Ok(())
    }

    /// Checks a chat's answer and its owner, and that the next person cannot see it.
    async fn check(&self, chat: usize, id: &str) -> anyhow::Result<()> {
        let (_, run) = self.send(self.get(chat, id)).await?;
        let answer = format!("{} turn {TURNS:.<200}", task(chat));
        ensure!(run["answer"] == answer && run["user"] == name(chat), "the chat {chat} is {run}");
        let (status, _) = self.send(self.get(chat + 1, id)).await?;
        ensure!(
            status == StatusCode::NOT_FOUND,
            "another person gets {status} for the chat {chat}"
        );
        Ok(())
    }

    /// Returns a request by the person who has this chat.
    fn get(&self, chat: usize, path: &str) -> RequestBuilder {
        let request = self.client.get(format!("{}/v1/runs/{path}", self.url));
        request.bearer_auth(&self.keys[chat % PEOPLE])
    }

    async fn send(&self, request: RequestBuilder) -> anyhow::Result<(StatusCode, Value)> {
        let _permit = self.requests.acquire().await?;
        let response = request.send().await?;
        Ok((response.status(), response.json().await?))
    }
}

fn task(chat: usize) -> String {
    format!("order#{chat:06}")
}

fn name(chat: usize) -> String {
    format!("person-{}", chat % PEOPLE)
}

fn folkmoot(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_folkmoot"));
    command.current_dir(folder).env_clear().env("FOLKMOOT_STORE", "runs.db");
    command
}

fn add_key(folder: &Path, name: &str) -> anyhow::Result<String> {
    let output = folkmoot(folder).args(["keys", "add", name]).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().into())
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

async fn measure(
    people: &People,
    server: u32,
    chats: usize,
    followed: usize,
) -> anyhow::Result<()> {
    let idle = memory(server, "VmRSS:")?;
    let started = Instant::now();
    let ids = try_join_all((0..chats).map(|chat| people.chat(chat, chat < followed))).await?;
    for (chat, id) in ids.iter().enumerate().skip(followed) {
        people.read_events(chat, id).await?;
    }
    let elapsed = started.elapsed();
    let each = (memory(server, "VmHWM:")? - idle) / chats;
    try_join_all(ids.iter().enumerate().map(|(chat, id)| people.check(chat, id))).await?;
    println!(
        "{chats} chats of {PEOPLE} people at once, {followed} with a live reader, none lost or crossed: \
         {each} KiB each, {idle} KiB idle, {TURNS} turns in {elapsed:.1?}"
    );
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let chats = env::var("CHATS").map_or(Ok(10_000), |count| count.parse::<usize>())?;
    // Each chat takes a socket to the model, and each live reader takes another.
    let file_limit = rlimit::increase_nofile_limit(1 << 20)? as usize;
    let readers = file_limit.checked_sub(chats + SPARE_FILES).context("raise `ulimit -n`")?;

    let socket = TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    let address = socket.local_addr()?;
    let barrier = Arc::new(Barrier::new(chats));
    let routes = Router::new().fallback(move |Json(request)| model(Arc::clone(&barrier), request));
    tokio::spawn(axum::serve(socket.listen(4096)?, routes).into_future());

    let folder = tempfile::tempdir()?;
    let team = format!(
        "name = 'load'
         max_turns = {TURNS}
         agents = [{{ name = 'ann' }}, {{ name = 'bob' }}, {{ name = 'cy' }}]
         models.default = {{ provider = 'openai', model = 'slow', base_url = 'http://{address}' }}"
    );
    fs::write(folder.path().join("load.toml"), team)?;
    let keys = (0..PEOPLE).map(|person| add_key(folder.path(), &name(person)));
    let keys = keys.collect::<Result<_, _>>()?;

    let mut server = folkmoot(folder.path());
    server.args(["serve", ".", "--listen", "127.0.0.1:0"]);
    let mut server = server.stdout(Stdio::piped()).spawn()?;
    let result = async {
        let stdout = BufReader::new(server.stdout.take().context("no pipe")?);
        let url = stdout.lines().next().context("no URL")??;
        let client = Client::builder().no_proxy().build()?;
        let people = People { client, url, keys, requests: Semaphore::new(REQUESTS_AT_ONCE) };
        measure(&people, server.id(), chats, readers.min(chats)).await
    };
    let result = result.await;
    server.kill().and_then(|()| server.wait())?;
    result
}
