//! What the tests share: a host, short ways to build a team, scratch projects and local servers.

#![expect(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod captured_run;
mod daemon;
mod guests;
mod http_server;
mod postgres;
mod project;
mod registry;
mod s3;
mod server;
mod temporal;
mod terminal;
mod tls;

use std::sync::{Arc, Mutex};

use folkmoot_host::{
    FnTool, Host, Member, ModelReply, RunOptions, Sandbox, SandboxOptions, Scripted, Team,
    TeamBuilder,
};
use serde_json::Value;

pub(crate) use captured_run::CapturedRun;
pub(crate) use daemon::{Daemon, free_ports, wait_until};
pub(crate) use guests::{
    assert_succeeds, build_folder, native_test, plain, probe, repository, with_shared_target_dir,
};
pub(crate) use http_server::HttpServer;
pub(crate) use postgres::{PASSWORD, Postgres, TEST_SERVER, new_database, psql, test_database};
pub(crate) use project::{KEY, Output, Project};
pub(crate) use registry::{REGISTRY_LOGIN, Registry};
pub(crate) use s3::S3;
pub(crate) use server::{ModelServer, Reply};
pub(crate) use temporal::TemporalServer;
pub(crate) use terminal::Terminal;
pub(crate) use tls::{authority, loopback_certificate, serve_over_tls, tls};

/// A PNG of one pixel, in base64.
pub(crate) const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";

/// Returns a host with an empty store of its own.
pub(crate) fn host() -> Host {
    let builder = match test_database() {
        Some(url) => Host::builder().store_in_postgres(url),
        None => Host::builder().store_in_memory(),
    };
    builder
        .workspaces(build_folder().join("workspaces"))
        .cache(build_folder().join("cache"))
        .build()
        .unwrap()
}

pub(crate) async fn sandbox(options: SandboxOptions) -> Sandbox {
    host().sandbox(options).await.unwrap()
}

/// Runs a team to its end on a new host, with the task "Begin.".
pub(crate) async fn run_team(team: TeamBuilder) -> CapturedRun {
    run_task(team, "Begin.").await
}

pub(crate) async fn run_task(team: TeamBuilder, task: &str) -> CapturedRun {
    run_on(&host(), &team.build().unwrap(), RunOptions::new(task)).await
}

/// Runs a team to its end, and captures its models' requests along with its events.
pub(crate) async fn run_on(host: &Host, team: &Team, options: RunOptions) -> CapturedRun {
    let requests = Arc::new(Mutex::new(Vec::new()));
    let inspected = Arc::clone(&requests);
    let options = options
        .inspect_requests(move |_, body| inspected.lock().unwrap().push(body.parse().unwrap()));
    let captured = CapturedRun::of(host.run(team, options)).await;
    CapturedRun { requests: std::mem::take(&mut requests.lock().unwrap()), ..captured }
}

pub(crate) fn team(members: impl IntoIterator<Item = Member>) -> TeamBuilder {
    members.into_iter().fold(Team::builder("team"), TeamBuilder::member)
}

/// A member with these scripted replies.
pub(crate) fn scripted(name: &str, replies: impl IntoIterator<Item = ModelReply>) -> Member {
    let script =
        replies.into_iter().fold(Scripted::new(), |script, reply| script.replies(name, reply));
    Member::new(name).with_model(script)
}

/// A member with these scripted replies of text.
pub(crate) fn saying(name: &str, texts: &[&str]) -> Member {
    scripted(name, texts.iter().copied().map(ModelReply::new))
}

/// A member that says "ann 1", "ann 2" and so on, if its name is ann.
pub(crate) fn talker(name: &str) -> Member {
    scripted(name, (1..=200).map(|count| ModelReply::new(format!("{name} {count}"))))
}

/// A reply that calls one tool and has no text.
pub(crate) fn call(tool: &str, arguments: Value) -> ModelReply {
    ModelReply::default().call(tool, arguments)
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
pub(crate) struct Pair {
    pub(crate) a: u8,
    pub(crate) b: u8,
}

/// The tool `divide`, which fails if `b` is 0.
pub(crate) fn divide() -> FnTool {
    FnTool::new("divide", "Divides.", async |Pair { a, b }| {
        a.checked_div(b).ok_or("division by zero")
    })
}

/// Returns the messages of a Chat Completions request, each as `role: content`.
pub(crate) fn lines(request: &Value) -> Vec<String> {
    let line = |message: &Value| {
        format!("{}: {}", message["role"].as_str().unwrap(), message["content"].as_str().unwrap())
    };
    request["messages"].as_array().unwrap().iter().map(line).collect()
}

#[track_caller]
pub(crate) fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "no {part:?} in:\n{}", text.as_ref());
}

#[track_caller]
pub(crate) fn assert_lacks(text: impl AsRef<str>, part: &str) {
    assert!(!text.as_ref().contains(part), "{part:?} is in:\n{}", text.as_ref());
}

/// Puts Python in a block that an executor runs.
pub(crate) fn fenced(code: &str) -> String {
    format!("```python\n{code}\n```")
}
