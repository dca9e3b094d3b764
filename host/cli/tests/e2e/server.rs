//! Tests of `folkmoot serve`, which run it as a real process.
#![expect(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod a2a;
mod ag_ui;
mod auth;
mod budgets;
mod clients;
mod cluster;
mod fairness;
mod forks;
mod lifecycle;
mod mcp;
mod mcp_client;
mod mcp_conformance;
mod monitoring;
mod oidc;
mod openai;
mod origins;
mod questions;
mod recovery;
mod runs;
mod store_failures;
mod team_users;
mod tls;
mod users;
mod validation;
mod workers;

use std::{
    io::{BufRead as _, BufReader},
    process::{Child, Command, Stdio},
    time::Duration,
};

use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};

use crate::support::*;

const TOKEN: &str = "a-token-for-the-tests";

/// A running `folkmoot serve`, which is killed when this is dropped.
struct ServeProcess {
    child: Child,
    url: String,
}

impl ServeProcess {
    fn new(project: &Project, flags: &[&str]) -> Self {
        Self::spawn(
            project
                .command(&[&["serve", ".", "--listen", "127.0.0.1:0"], flags].concat())
                .env("FOLKMOOT_TOKEN", TOKEN),
        )
    }

    fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let url =
            BufReader::new(child.stdout.as_mut().unwrap()).lines().next().expect("a URL").unwrap();
        Self { child, url }
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let client =
            Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(120));
        client.build().unwrap().request(method, format!("{}{path}", self.url))
    }

    fn get(&self, path: &str) -> RequestBuilder {
        self.request(Method::GET, path).bearer_auth(TOKEN)
    }

    fn post(&self, path: &str, body: Value) -> RequestBuilder {
        self.request(Method::POST, path).bearer_auth(TOKEN).json(&body)
    }

    /// Returns a request that starts a run of the team called `team`.
    fn start_request(&self) -> RequestBuilder {
        self.post("/v1/runs", json!({ "team": "team", "task": "Begin." }))
    }

    /// Starts a run of the team called `team`, and returns the run's path.
    async fn start_run(&self) -> String {
        let JsonResponse { status, body } = send(self.start_request()).await;
        assert_eq!(status, 201, "{body}");
        run_path(&body)
    }

    /// Waits for a run to stop, and returns all its stored events.
    async fn events(&self, run: &str) -> CapturedRun {
        self.stream(run, "").await.captured
    }

    /// Waits for a run to stop, and returns its stored events after the one with this id.
    async fn stream(&self, run: &str, last_id: &str) -> EventStream {
        let request = self.get(&format!("{run}/events")).header("last-event-id", last_id);
        let text = request.send().await.unwrap().text().await.unwrap();
        let mut stream = EventStream::default();
        for frame in text.split("\n\n") {
            let field = |name| frame.lines().find_map(|line| line.strip_prefix(name));
            if let Some(id) = field("id: ")
                && let Some(data) = field("data: ")
            {
                stream.ids.push(id.into());
                stream.captured.events.push(data.parse().unwrap());
            }
        }
        stream
    }

    async fn status(&self, run: &str) -> Value {
        send(self.get(run)).await.body["status"].take()
    }

    /// Waits until a route's response contains this text.
    async fn wait_for(&self, path: &str, text: &str) {
        for _ in 0..1200 {
            if self.get(path).send().await.unwrap().text().await.unwrap().contains(text) {
                return;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        panic!("{path} never had {text:?}");
    }
}

/// A run's stream of events, which is read a little at a time.
struct OpenStream {
    response: reqwest::Response,
    unread: Vec<u8>,
}

impl OpenStream {
    async fn new(server: &ServeProcess, run: &str) -> Self {
        let response = server.get(&format!("{run}/events")).send().await.unwrap();
        Self { response, unread: Vec::new() }
    }

    /// Skips to the next event of this type.
    async fn next(&mut self, kind: &str) -> Value {
        loop {
            let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') else {
                let chunk = self.response.chunk().await.unwrap();
                self.unread.extend(chunk.unwrap_or_else(|| panic!("no more `{kind}`")));
                continue;
            };
            let line = Vec::from_iter(self.unread.drain(..=end));
            let data = line.strip_prefix(b"data: ").unwrap_or(b"null");
            let event: Value = serde_json::from_slice(data).unwrap();
            if event["type"] == kind {
                return event;
            }
        }
    }
}

impl Drop for ServeProcess {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// A user with a key of their own.
struct User<'a> {
    server: &'a ServeProcess,
    key: String,
}

impl<'a> User<'a> {
    /// The arguments are those of `keys add`.
    fn add(server: &'a ServeProcess, project: &Project, arguments: &[&str]) -> Self {
        let added = project.cli(&[&["keys", "add"], arguments].concat());
        assert_eq!(added.code, Some(0), "{added:?}");
        Self { server, key: added.stdout.trim_end().into() }
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.server.request(method, path).bearer_auth(&self.key)
    }

    async fn get(&self, path: &str) -> JsonResponse {
        send(self.request(Method::GET, path)).await
    }

    async fn post(&self, path: &str, body: Value) -> JsonResponse {
        send(self.request(Method::POST, path).json(&body)).await
    }

    /// Runs the team called `team` until it stops, and returns the run's details.
    async fn run(&self, task: &str) -> Value {
        let start = json!({ "team": "team", "task": task, "wait": true });
        let JsonResponse { status, body } = self.post("/v1/runs", start).await;
        assert_eq!(status, 201, "{body}");
        body
    }

    /// Returns the tasks of the runs that a query lists.
    async fn tasks(&self, query: &str) -> Vec<Value> {
        let JsonResponse { status, body } = self.get(&format!("/v1/runs?{query}")).await;
        assert_eq!(status, 200, "{body}");
        body["runs"].as_array().unwrap().iter().map(|run| run["task"].clone()).collect()
    }
}

#[derive(Default)]
struct EventStream {
    /// The id of each event.
    ids: Vec<String>,
    captured: CapturedRun,
}

struct JsonResponse {
    status: u16,
    /// This is null if the body is not JSON.
    body: Value,
}

async fn send(request: RequestBuilder) -> JsonResponse {
    let response = request.send().await.unwrap();
    let status = response.status().into();
    JsonResponse { status, body: response.json().await.unwrap_or_default() }
}

/// Returns the path of the run that a response describes.
fn run_path(run: &Value) -> String {
    format!("/v1/runs/{}", run["id"].as_str().unwrap())
}

fn run_id(path: &str) -> &str {
    path.strip_prefix("/v1/runs/").unwrap()
}

/// Returns the path of the first question among a run's events.
fn question_path(run: &str, captured: &CapturedRun) -> String {
    format!("{run}/questions/{}", captured.texts("question", "id")[0])
}

/// Returns a team called `team` with these top-level keys, whose member ann uses this model server.
fn project_with_model(model: &ModelServer, top_level: &str) -> Project {
    Project::with_team(&model.team(&format!("name = 'team'\n{top_level}"), ""))
}

/// With this script, ann takes about two seconds to answer.
const SLOW_SCRIPT: &str =
    "pace = '400ms'\nreplies = [{ agent = 'ann', text = 'It took a long time.' }]";

/// Returns a team called `team` whose one tool call waits for approval.
fn approval_project() -> Project {
    let team = "name = 'team'\ndescription = 'Books trips.'\nmax_turns = 1\nagents = [{ name = 'ann', tools = ['get_state'], approve = ['get_state'] }]";
    Project::scripted(
        team,
        "replies = [{ agent = 'ann', calls = [{ name = 'get_state' }] }, { agent = 'ann', text = 'Booked.' }]",
    )
}
