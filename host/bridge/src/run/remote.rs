//! Runs a team on a server.

use std::{collections::BTreeMap, future, time::Duration};

use folkmoot_host::Answer;
use futures_util::StreamExt as _;
use serde::Deserialize;
use serde_json::{json, value::RawValue};

use super::{Action, Fork, RunEnd, RunParams, reporter::Reporter};
use crate::{
    failure::{Failure, FailureKind},
    message::Json,
    request::Request,
    server::Server,
};

/// How often a broken stream is opened again before it has given another event.
const RECONNECTS: u32 = 3;
const RECONNECT_DELAY: Duration = Duration::from_millis(500);

/// A run on a server, and how much of it has been read.
struct RemoteRun<'a> {
    server: &'a Server,
    id: String,
    last_event: Option<String>,
}

#[derive(Deserialize)]
struct Identified {
    id: String,
}

#[derive(Deserialize)]
struct Detail {
    answer: Option<String>,
    questions: Vec<Json>,
    status: String,
}

#[derive(Deserialize)]
struct Tagged {
    r#type: String,
}

pub(crate) async fn run(
    server: &Server,
    team: &str,
    request: &Request,
    params: RunParams,
) -> Result<RunEnd, Failure> {
    let mut reporter = Reporter::new(request, params.streams);
    let mut earlier = Vec::new();
    let mut answers = BTreeMap::new();
    let mut accept_changes = false;
    let mut run = match params.action {
        Action::Start(start) if start.workspace.is_some() => {
            return Err(Failure::usage("a server chooses the workspace itself"));
        }
        Action::Start(start) => {
            let mut body = json!(start);
            body["team"] = team.into();
            let Identified { id } = server.post(&["runs"], &body).await?;
            RemoteRun::new(server, id)
        }
        Action::Resume(mut resume) => {
            let mut run = RemoteRun::new(server, resume.run.clone());
            let detail = run.detail().await?;
            if ["queued", "running"].contains(&detail.status.as_str()) {
                let id = run.id;
                return Err(Failure::usage(format!(
                    "the run {id} is still going; wait for it to end"
                )));
            }
            answers = resume.take_answers(&ids(&detail.questions)?)?;
            accept_changes = resume.accept_changes;
            earlier = run.read_all(request).await?;
            earlier.pop();
            // As in this process, a resumed run's events begin with `run_started`.
            if let Some(started) = earlier.first() {
                reporter.push(started.clone());
            }
            run.resume(&detail.status, answers.pop_first(), accept_changes).await?;
            run
        }
        Action::Fork(Fork { run, at, say, speaker, session }) => {
            let body = json!({ "at": at, "say": say, "speaker": speaker, "session": session });
            let Identified { id } = server.post(&["runs", &run, "fork"], &body).await?;
            RemoteRun::new(server, id)
        }
        Action::Replay { .. } => return Err(Failure::usage("a server does not replay runs")),
    };

    let id = run.id.clone();
    let follow = async {
        loop {
            let finished = run.read(&mut reporter).await?;
            let detail = run.detail().await?;
            let mut answer = answers.pop_first();
            if answer.is_none() && params.asks {
                answer = ask(request, &detail.questions).await?;
            }
            if answer.is_none() || request.cancel.is_cancelled() {
                reporter.push(finished);
                return Ok::<_, Failure>(detail);
            }
            run.resume(&detail.status, answer, accept_changes).await?;
        }
    };
    let cancel = async {
        request.cancel.cancelled().await;
        let _: Identified = server.post(&["runs", &id, "cancel"], &json!({})).await?;
        future::pending().await
    };
    let Detail { answer, questions, .. } = tokio::select! {
        detail = follow => detail?,
        failure = cancel => return failure,
    };
    Ok(RunEnd { earlier, events: reporter.finish(), answer, questions })
}

/// Waits until a run has stopped, and returns all of it.
pub(crate) async fn result(
    server: &Server,
    id: String,
    request: &Request,
) -> Result<RunEnd, Failure> {
    let mut run = RemoteRun::new(server, id);
    let events = run.read_all(request).await?;
    let Detail { answer, questions, .. } = run.detail().await?;
    Ok(RunEnd { events, answer, questions, ..RunEnd::default() })
}

/// Puts these questions to the app in turn, and returns the first answer with its question's id.
async fn ask(request: &Request, questions: &[Json]) -> Result<Option<(String, Answer)>, Failure> {
    for (id, question) in ids(questions)?.into_iter().zip(questions) {
        let answer = request.call("question", question).result();
        if let Some(Ok(Some(answer))) = request.cancel.run_until_cancelled(answer).await {
            return Ok(Some((id, answer)));
        }
    }
    Ok(None)
}

fn ids(questions: &[Json]) -> Result<Vec<String>, Failure> {
    questions.iter().map(|question| Ok(parse::<Identified>(question)?.id)).collect()
}

fn parse<'a, T: Deserialize<'a>>(json: &'a RawValue) -> Result<T, Failure> {
    serde_json::from_str(json.get()).map_err(Server::unreadable)
}

impl<'a> RemoteRun<'a> {
    fn new(server: &'a Server, id: String) -> Self {
        Self { server, id, last_event: None }
    }

    async fn detail(&self) -> Result<Detail, Failure> {
        self.server.get(&["runs", &self.id], &[]).await
    }

    /// A run that is over is left as it is, so that reading it gives its end again.
    async fn resume(
        &self,
        status: &str,
        answer: Option<(String, Answer)>,
        accept_changes: bool,
    ) -> Result<(), Failure> {
        const RESUMABLE: [&str; 7] =
            ["interrupted", "overtaken", "waiting", "external", "cancelled", "diverged", "error"];
        let _: Identified = match answer {
            Some((question, answer)) => {
                let mut body = json!(answer);
                body["accept_changes"] = accept_changes.into();
                self.server.post(&["runs", &self.id, "questions", &question], &body).await?
            }
            None if RESUMABLE.contains(&status) => {
                let body = json!({ "accept_changes": accept_changes });
                self.server.post(&["runs", &self.id, "resume"], &body).await?
            }
            None => return Ok(()),
        };
        Ok(())
    }

    /// Returns every event up to and including `run_finished`, and sends none to the app.
    async fn read_all(&mut self, request: &Request) -> Result<Vec<Json>, Failure> {
        let mut collector = Reporter::silent(request);
        let finished = request.unless_cancelled(self.read(&mut collector)).await?;
        collector.push(finished);
        Ok(collector.finish())
    }

    /// Reports the events that have not been read, and returns the `run_finished` that follows them.
    async fn read(&mut self, reporter: &mut Reporter<'_>) -> Result<Json, Failure> {
        let mut reconnects = 0;
        loop {
            let last_before = self.last_event.clone();
            let failure = match self.read_stream(reporter).await {
                Err(failure) if failure.kind == FailureKind::Host => failure,
                other => return other,
            };
            reconnects = if self.last_event == last_before { reconnects + 1 } else { 1 };
            if reconnects > RECONNECTS {
                return Err(failure);
            }
            tokio::time::sleep(RECONNECT_DELAY * reconnects).await;
        }
    }

    async fn read_stream(&mut self, reporter: &mut Reporter<'_>) -> Result<Json, Failure> {
        let mut frames = self.server.events(&self.id, self.last_event.as_deref()).await?;
        while let Some(frame) = frames.next().await {
            let frame = frame.map_err(Server::unreadable)?;
            let Some(data) = frame.data else { continue };
            if frame.event.as_deref() == Some("error") {
                return Err(Failure::host(Server::message_in(data.as_bytes())));
            }
            let event = RawValue::from_string(data).map_err(Server::unreadable)?;
            match parse::<Tagged>(&event)?.r#type.as_str() {
                "run_finished" => return Ok(event),
                "text_delta" if !reporter.wants_fragments() => {}
                _ => reporter.push(event),
            }
            self.last_event = frame.id.or(self.last_event.take());
            reporter.flush().await;
        }
        Err(Failure::host("the server has closed the run's events"))
    }
}
