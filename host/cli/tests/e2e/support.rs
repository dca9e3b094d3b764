#![expect(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod daemon;
mod guests;
mod postgres;
mod project;
mod s3;
mod server;
mod site;
mod temporal;

use std::{
    future::ready,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU32, Ordering},
    },
};

use folkmoot_host::{
    FnTool, Host, HostBuilder, Member, ModelReply, Run, RunOptions, Sandbox, SandboxOptions,
    Scripted, Team, TeamBuilder,
};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{ServerConfig, crypto::aws_lc_rs::default_provider, pki_types::PrivateKeyDer};
use serde_json::{Map, Value, json};

pub(crate) use daemon::{Daemon, comes_true, free_ports};
pub(crate) use guests::{build_folder, plain, probe, repository, sharing_builds, succeed};
pub(crate) use postgres::{PASSWORD, Postgres, TEST_SERVER, new_database, psql, test_database};
pub(crate) use project::{KEY, Project};
pub(crate) use s3::S3;
pub(crate) use server::{Reply, Server};
pub(crate) use site::Site;
pub(crate) use temporal::TemporalServer;

/// A PNG of one pixel, in base64.
pub(crate) const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";

/// A run's events as JSON, and the requests that its models got.
#[derive(Debug, Default)]
pub(crate) struct Story {
    pub(crate) events: Vec<Value>,
    pub(crate) requests: Vec<Value>,
}

impl Story {
    pub(crate) async fn of(mut run: Run) -> Self {
        let mut story = Self::default();
        while let Some(event) = run.next_event().await {
            story.events.push(json!(event));
        }
        story
    }

    pub(crate) fn all(&self, kind: &str) -> Vec<&Value> {
        self.events.iter().filter(|event| event["type"] == kind).collect()
    }

    /// One text field of each event of a kind.
    pub(crate) fn texts(&self, kind: &str, field: &str) -> Vec<&str> {
        self.all(kind).iter().map(|event| event[field].as_str().unwrap()).collect()
    }

    pub(crate) fn run(&self) -> &str {
        self.events[0]["run"].as_str().unwrap()
    }

    pub(crate) fn speakers(&self) -> Vec<&str> {
        self.texts("message", "source").split_off(1)
    }

    pub(crate) fn said(&self) -> Vec<&str> {
        self.texts("message", "content").split_off(1)
    }

    pub(crate) fn results(&self) -> Vec<&str> {
        self.texts("tool_result", "content")
    }

    pub(crate) fn log(&self) -> String {
        self.texts("log", "text").join("\n")
    }

    /// The last event, which must be the only one of its kind.
    pub(crate) fn end(&self) -> &Value {
        assert_eq!(self.events[0]["type"], "run_started");
        assert_eq!(self.all("run_finished"), [self.events.last().unwrap()]);
        self.events.last().unwrap()
    }

    pub(crate) fn stop(&self) -> &str {
        self.end()["stop"]["kind"].as_str().unwrap()
    }

    pub(crate) fn detail(&self) -> &str {
        self.end()["stop"]["detail"].as_str().unwrap()
    }
}

pub(crate) fn host() -> Host {
    test_database()
        .into_iter()
        .fold(Host::builder().store_in_memory(), HostBuilder::store_in_postgres)
        .workspaces(build_folder().join("workspaces"))
        .cache(build_folder().join("cache"))
        .build()
        .unwrap()
}

/// A new one, which nobody trusts.
pub(crate) fn authority() -> CertifiedIssuer<'static, KeyPair> {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "A test's authority");
    CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap()
}

/// For a server at 127.0.0.1, with the certificate of the new authority that vouches for it.
pub(crate) fn tls() -> (ServerConfig, String) {
    let (authority, key) = (authority(), KeyPair::generate().unwrap());
    let certificate =
        CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &authority).unwrap();
    let config = ServerConfig::builder_with_provider(default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap();
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    (
        config.with_no_client_auth().with_single_cert(vec![certificate.into()], key).unwrap(),
        authority.pem(),
    )
}

pub(crate) async fn sandbox(options: SandboxOptions) -> Sandbox {
    host().sandbox(options).await.unwrap()
}

pub(crate) async fn play(team: TeamBuilder) -> Story {
    play_task(team, "Begin.").await
}

pub(crate) async fn play_task(team: TeamBuilder, task: &str) -> Story {
    play_on(&host(), &team.build().unwrap(), RunOptions::new(task)).await
}

pub(crate) async fn play_on(host: &Host, team: &Team, options: RunOptions) -> Story {
    let requests = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&requests);
    let options =
        options.inspect_requests(move |_, body| seen.lock().unwrap().push(body.parse().unwrap()));
    let story = Story::of(host.run(team, options)).await;
    Story { requests: std::mem::take(&mut requests.lock().unwrap()), ..story }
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

pub(crate) fn saying(name: &str, lines: &[&str]) -> Member {
    scripted(name, lines.iter().copied().map(ModelReply::new))
}

/// A member that says "ann 1", "ann 2" and so on.
pub(crate) fn talker(name: &str) -> Member {
    scripted(name, (1..=200).map(|count| ModelReply::new(format!("{name} {count}"))))
}

pub(crate) fn call(tool: &str, arguments: Value) -> ModelReply {
    ModelReply::default().call(tool, arguments)
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
pub(crate) struct Pair {
    pub(crate) a: u8,
    pub(crate) b: u8,
}

/// A tool that counts its calls, and gives the count.
pub(crate) fn counter(name: &str) -> (FnTool, Arc<AtomicU32>) {
    let count = Arc::new(AtomicU32::new(0));
    let own = Arc::clone(&count);
    let add = move |_: Map<String, Value>| {
        ready(Ok::<_, String>(own.fetch_add(1, Ordering::Relaxed) + 1))
    };
    (FnTool::new(name, "Counts.", add), count)
}

pub(crate) fn divide() -> FnTool {
    FnTool::new("divide", "Divides.", async |Pair { a, b }| {
        a.checked_div(b).ok_or("division by zero")
    })
}

/// A request's messages as `role: content`.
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
