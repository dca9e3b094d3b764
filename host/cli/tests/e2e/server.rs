//! `folkmoot serve`, as a real process.
#![expect(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod clients;
mod guards;
mod lifecycle;
mod openai;
mod peers;
mod refusals;
mod runs;
mod store_faults;
mod stranded;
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

struct Served {
    child: Child,
    url: String,
}

impl Served {
    fn new(project: &Project, flags: &[&str]) -> Self {
        Self::start(
            project
                .command(&[&["serve", ".", "--listen", "127.0.0.1:0"], flags].concat())
                .env("FOLKMOOT_TOKEN", TOKEN),
        )
    }

    fn start(command: &mut Command) -> Self {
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

    /// The path of a new run of the team `team`.
    async fn begin(&self) -> String {
        let (status, run) =
            answer(self.post("/v1/runs", json!({ "team": "team", "task": "Begin." }))).await;
        assert_eq!(status, 201, "{run}");
        format!("/v1/runs/{}", run["id"].as_str().unwrap())
    }

    /// The stored events after this id, up to the end, each with its own id.
    async fn follow(&self, run: &str, last: &str) -> (Vec<String>, Story) {
        let response =
            self.get(&format!("{run}/events")).header("last-event-id", last).send().await.unwrap();
        let text = response.text().await.unwrap();
        let field = |frame: &str, name| {
            frame.lines().find_map(|line| line.strip_prefix(name).map(String::from))
        };
        let frames = text.split("\n\n").filter_map(|frame| {
            Some((field(frame, "id: ")?, field(frame, "data: ")?.parse::<Value>().unwrap()))
        });
        let (ids, events) = frames.unzip();
        (ids, Story { events, ..Story::default() })
    }

    async fn status(&self, run: &str) -> Value {
        answer(self.get(run)).await.1["status"].take()
    }

    /// Waits until a route's answer has this text.
    async fn until(&self, path: &str, text: &str) {
        for _ in 0..1200 {
            if self.get(path).send().await.unwrap().text().await.unwrap().contains(text) {
                return;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        panic!("{path} never had {text:?}");
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

async fn answer(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    (response.status().into(), response.json().await.unwrap_or_default())
}

/// A team called `team` in which ann speaks through this server.
fn on(server: &Server, top: &str) -> Project {
    Project::with_team(&server.team(&format!("name = 'team'\n{top}"), ""))
}

/// With this, ann takes about two seconds to answer.
const SLOW_SCRIPT: &str =
    "pace = '400ms'\nreplies = [{ agent = 'ann', text = 'It took a long time.' }]";

/// One whose call waits for approval.
fn cautious() -> Project {
    let team = "name = 'team'\ndescription = 'Books trips.'\nmax_turns = 1\nagents = [{ name = 'ann', tools = ['get_state'], approve = ['get_state'] }]";
    Project::scripted(
        team,
        "replies = [{ agent = 'ann', calls = [{ name = 'get_state' }] }, { agent = 'ann', text = 'Booked.' }]",
    )
}
