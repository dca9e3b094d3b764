//! The requests that read and change stored runs, in this process's store or a server's.

use std::{io::Read as _, time::Duration};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use folkmoot_host::{
    Host,
    store::{DeleteRuns, RunQuery, RunSummary},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    failure::{Failure, FailureKind},
    message::{Json, to_json},
    request::{ActiveRuns, Request},
    run::{RunEnd, remote},
    server::{BODY_LIMIT, Server},
};

/// How often the store is read while waiting for a run that is still going.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StoredRuns {
    List(List),
    Result { run: String },
    File { run: String, path: String },
    Cancel { run: String },
    Delete { run: String },
    Send { run: String, content: String },
}

#[derive(Deserialize)]
pub(crate) struct List {
    limit: u32,
    team: Option<String>,
    user: Option<String>,
    before: Option<String>,
    /// Whether the runs that evaluations made are listed too.
    evaluations: bool,
}

impl StoredRuns {
    pub(crate) async fn in_store(self, host: &Host, runs: &ActiveRuns) -> Result<Json, Failure> {
        match self {
            Self::List(List { limit, team, user, before, evaluations }) => {
                let mut query = RunQuery::from(limit);
                query.team = team;
                query.user = user;
                query.before = before;
                query.is_evaluation = (!evaluations).then_some(false);
                Ok(to_json(&Value::from_iter(host.runs(query).await?.into_iter().map(summary))))
            }
            Self::Result { run } => Ok(to_json(&result(host, &run).await?)),
            Self::File { run, path } => {
                let file = host.open_file(&host.recording(&run).await?, &path).await?;
                let no_such_file =
                    || Failure::new(FailureKind::NotFound, "the run has no such file");
                let mut bytes = Vec::new();
                let mut start = file.ok_or_else(no_such_file)?.take(BODY_LIMIT as u64 + 1);
                if start.read_to_end(&mut bytes).map_err(Failure::host)? > BODY_LIMIT {
                    return Err(Failure::usage("the file is larger than the limit of 128 MiB"));
                }
                Ok(to_json(&BASE64_STANDARD.encode(bytes)))
            }
            Self::Cancel { run } => {
                let recording = host.recording(&run).await?;
                match runs.request_of(recording.id()) {
                    Some(request) => request.cancel.cancel(),
                    None => _ = host.cancel(recording).await?,
                }
                Ok(to_json(&()))
            }
            Self::Delete { run } => Ok(to_json(&host.delete_runs(DeleteRuns::Run(run)).await?)),
            Self::Send { content, .. } if content.trim().is_empty() => {
                Err(Failure::usage("the message is empty"))
            }
            Self::Send { run, content } => {
                let Some(handle) = runs.handle_of(&run) else {
                    // An unknown id gets an error of its own.
                    host.recording_alone(&run).await?;
                    return Err(Failure::usage("the run has ended, or another process has it"));
                };
                Ok(to_json(&handle.send(content).await.map_err(Failure::usage)?))
            }
        }
    }

    pub(crate) async fn on_server(
        self,
        server: &Server,
        request: &Request,
    ) -> Result<Json, Failure> {
        match self {
            Self::List(List { evaluations: true, .. }) => {
                Err(Failure::usage("a server does not list the runs of evaluations"))
            }
            Self::List(List { limit, team, user, before, .. }) => {
                let mut query = vec![("limit", limit.to_string())];
                for (name, value) in [("team", team), ("user", user), ("before", before)] {
                    query.extend(value.map(|value| (name, value)));
                }
                Ok(to_json(&server.get::<Value>(&["runs"], &query).await?["runs"]))
            }
            Self::Result { run } => Ok(to_json(&remote::result(server, run, request).await?)),
            Self::File { run, path } => {
                let route: Vec<_> =
                    ["runs", &run, "files"].into_iter().chain(path.split('/')).collect();
                Ok(to_json(&BASE64_STANDARD.encode(server.download(&route, &[]).await?)))
            }
            Self::Cancel { run } => server.post(&["runs", &run, "cancel"], &json!({})).await,
            Self::Delete { run } => Ok(to_json(&server.delete(&["runs", &run]).await?)),
            Self::Send { run, content } => {
                server.post(&["runs", &run, "messages"], &json!({ "content": content })).await
            }
        }
    }
}

/// Waits until a run has stopped or was interrupted, and returns all of it.
async fn result(host: &Host, run: &str) -> Result<RunEnd, Failure> {
    let mut recording = host.recording_alone(run).await?;
    let mut interruption = None;
    while recording.stop().is_none() && interruption.is_none() {
        interruption = host.interruption(&recording).await?;
        if host.refresh(&mut recording).await? {
            interruption = None;
        } else if interruption.is_none() {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
    Ok(RunEnd {
        earlier: Vec::new(),
        events: recording.events()?.iter().chain(&interruption).map(to_json).collect(),
        answer: recording.answer()?.map(|answer| answer.to_string()),
        questions: recording.questions().iter().map(to_json).collect(),
    })
}

/// This has the fields that a server gives.
fn summary(run: RunSummary) -> Value {
    json!({
        "id": run.id,
        "team": run.team,
        "user": run.user,
        "task": run.task,
        "started": humantime::format_rfc3339_seconds(run.started).to_string(),
        "status": run.status.to_string(),
    })
}
