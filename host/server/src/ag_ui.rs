//! Serves each team over AG-UI, the protocol between agents and the front ends that show them.
//!
//! A thread is a session of the caller. A run of AG-UI is a run here, or the part of one that follows
//! the answers to its questions.

mod input;
mod interrupt;
mod writer;

use std::{collections::VecDeque, convert::Infallible, sync::Arc};

use async_stream::{stream, try_stream};
use axum::{
    Router,
    response::{
        IntoResponse as _, Response, Sse,
        sse::{self, KeepAlive},
    },
    routing::post,
};
use folkmoot_host::{Event, Recording, StopKind, Team, event::Stop, store::RunQuery};
use futures_util::{Stream, StreamExt as _};
use serde_json::{Value, json};

pub(crate) use input::RunInput;
use interrupt::Decision;
use writer::EventWriter;

use crate::{
    app::{App, AppState},
    caller::Caller,
    error::ApiError,
    extract::{JsonBody, Path},
    run_manager::has_own_number,
};

/// An admin with no name finds every user's runs of a session id, and must look past them.
const RUNS_SEARCHED: u32 = 100;

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new().route("/ag-ui/{team}", post(run))
}

async fn run(
    app: AppState,
    caller: Caller,
    Path(team): Path<String>,
    JsonBody(input): JsonBody<RunInput>,
) -> Result<Response, ApiError> {
    let team = caller.team(&team)?;
    let followed = if input.resume().is_empty() {
        let options = input.run_options(&team)?;
        // In a task of its own, the run gets its guard even if the client disconnects now.
        caller
            .spawn(async move |caller| {
                let id = caller.start(team.clone(), None, options).await?.id;
                Ok(FollowedRun::new(caller, team, id))
            })
            .await?
    } else {
        let waiting = waiting_run(&app, &caller, &team, &input.thread_id).await?;
        let decisions = interrupt::decisions(input.resume(), &waiting.questions())?;
        let last_sent = waiting.events()?.iter().filter(|event| has_own_number(event)).count();
        let mut followed = FollowedRun::new(caller, team, waiting.id().into());
        followed.decisions = decisions;
        followed.last_sent = last_sent;
        followed
    };

    let ids = json!({ "threadId": input.thread_id, "runId": input.run_id });
    let events = followed.into_events(EventWriter::new(input.messages));
    let frames = stream! {
        yield with_ids(json!({ "type": "RUN_STARTED" }), &ids);
        for await event in events {
            yield match event {
                Ok(event) if event["type"] == "RUN_FINISHED" => with_ids(event, &ids),
                Ok(event) => event,
                Err(error) => json!({ "type": "RUN_ERROR", "message": error.message }),
            };
        }
    };
    let frames =
        frames.map(|event| Ok::<_, Infallible>(sse::Event::default().data(event.to_string())));
    Ok(Sse::new(frames).keep_alive(KeepAlive::default()).into_response())
}

fn with_ids(mut event: Value, ids: &Value) -> Value {
    for key in ["threadId", "runId"] {
        event[key] = ids[key].clone();
    }
    event
}

/// Finds the latest run of the caller's thread, which must be waiting for a person.
async fn waiting_run(
    app: &App,
    caller: &Caller,
    team: &Team,
    thread: &str,
) -> Result<Recording, ApiError> {
    let user = caller.user_for(None)?;
    let mut query = RunQuery::from(RUNS_SEARCHED);
    query.team = Some(team.name().into());
    query.session = Some(thread.into());
    query.user.clone_from(&user);
    let runs = app.host.runs(caller.own(query)?).await?;
    let latest = runs.iter().find(|run| run.user == user).ok_or_else(ApiError::no_such_run)?;
    let run = caller.read(&latest.id).await?;
    if run.stop().is_none_or(|stop| stop.kind != StopKind::Waiting) {
        return Err(ApiError::conflict("the thread has no open interrupt"));
    }
    Ok(run)
}

/// A run that a client follows. AG-UI's clients stop a run by disconnecting, so dropping this cancels
/// a run that is still going.
struct FollowedRun {
    caller: Caller,
    team: Team,
    id: String,
    /// What the client has decided of the open questions, and the run has not yet been told.
    decisions: VecDeque<Decision>,
    /// The number of the last event that the client has.
    last_sent: usize,
    has_stopped: bool,
}

impl FollowedRun {
    fn new(caller: Caller, team: Team, id: String) -> Self {
        Self { caller, team, id, decisions: VecDeque::new(), last_sent: 0, has_stopped: false }
    }

    fn into_events(
        mut self,
        mut writer: EventWriter,
    ) -> impl Stream<Item = Result<Value, ApiError>> {
        try_stream! {
            // A run takes one answer at a time, and waits again while other questions are open.
            let stop = loop {
                self.pass_on_next_decision().await?;
                let mut stop = Stop::error("the run's events have ended before it did");
                for await numbered in self.caller.follow(&self.id, self.last_sent).await? {
                    let numbered = numbered?;
                    self.last_sent = numbered.number;
                    if let Event::RunFinished { stop: reason, .. } = &*numbered.event {
                        self.has_stopped = true;
                        stop = reason.clone();
                    }
                    for event in writer.write(&self.id, &numbered) {
                        yield event;
                    }
                }
                if stop.kind != StopKind::Waiting || self.decisions.is_empty() {
                    break stop;
                }
            };
            for event in self.last_events(&stop).await? {
                yield event;
            }
        }
    }

    async fn pass_on_next_decision(&mut self) -> Result<(), ApiError> {
        let Some(decision) = self.decisions.pop_front() else { return Ok(()) };
        // A run that refuses the answer, as over a spent budget, must be left waiting.
        self.has_stopped = true;
        match decision {
            Decision::Answer { question, answer } => {
                self.caller.answer(&self.id, &question, answer, false).await?;
            }
            Decision::Cancel => self.caller.cancel(&self.id).await?,
        }
        self.has_stopped = false;
        Ok(())
    }

    async fn last_events(&self, stop: &Stop) -> Result<[Value; 2], ApiError> {
        let run = self.caller.read_own(&self.id).await?;
        let state = json!({ "type": "STATE_SNAPSHOT", "snapshot": run.state(&self.team)? });
        let end = match stop.kind {
            StopKind::Waiting => {
                let interrupts: Value = run.questions().iter().map(interrupt::describe).collect();
                let outcome = json!({ "type": "interrupt", "interrupts": interrupts });
                json!({ "type": "RUN_FINISHED", "outcome": outcome })
            }
            StopKind::Cancelled => {
                json!({ "type": "RUN_FINISHED", "outcome": { "type": "cancelled" } })
            }
            kind if kind.is_failure() || kind.is_resumable() => {
                let message = format!("the run {} failed: {}", self.id, stop.detail);
                json!({ "type": "RUN_ERROR", "message": message, "code": kind })
            }
            _ => {
                let answer = run.answer()?.map(|answer| answer.to_string());
                let result = json!({ "run": self.id, "stop": stop, "answer": answer });
                json!({ "type": "RUN_FINISHED", "outcome": { "type": "success" }, "result": result })
            }
        };
        Ok([state, end])
    }
}

impl Drop for FollowedRun {
    fn drop(&mut self) {
        if !self.has_stopped && self.decisions.is_empty() {
            let caller = self.caller.clone();
            let id = self.id.clone();
            tokio::spawn(async move { _ = caller.cancel(&id).await });
        }
    }
}
