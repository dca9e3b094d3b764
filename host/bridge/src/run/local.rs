//! Runs a team in this process.

use std::{future, sync::Arc};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use folkmoot_host::{
    Attachments, Event, Host, Recording, ResumeOptions, Run, RunOptions, Team,
    run::{ForkOptions, RunHandle},
    store::StoreError,
};
use futures_util::StreamExt as _;
use tokio::sync::oneshot;

use super::{Action, Fork, Resume, RunEnd, RunParams, Start, reporter::Reporter};
use crate::{
    callback::AppPerson,
    failure::Failure,
    message::{Json, to_json},
    request::{ActiveRuns, Request},
};

/// The most events in one callback.
const BATCH_LIMIT: usize = 64;

pub(crate) async fn run(
    host: &Host,
    runs: &ActiveRuns,
    team: &Team,
    request: &Arc<Request>,
    params: RunParams,
) -> Result<RunEnd, Failure> {
    let person = params.asks.then(|| AppPerson(Arc::clone(request)));
    let reporter = Reporter::new(request, params.streams);
    match params.action {
        Action::Start(start) => {
            let options = run_options(start, team, person)?;
            let (mut run, _registration) =
                runs.start(request, None, || Ok(host.run(team, options)))?;
            // The run's last event reports any other refusal.
            if let Err(StoreError::InvalidStart(problem)) = run.stored().await {
                return Err(Failure::usage(problem));
            }
            Ok(follow(run, request, reporter).await)
        }
        Action::Resume(resume) => {
            let recording = host.recording(&resume.run).await?;
            let earlier = earlier_events(&recording)?;
            let options = resume_options(resume, &recording, person)?;
            let id = recording.id().to_owned();
            let (mut run, _registration) =
                runs.start(request, Some(&id), || Ok(host.resume(team, recording, options)?))?;
            run.stored().await.map_err(folkmoot_host::Error::from)?;
            Ok(RunEnd { earlier, ..follow(run, request, reporter).await })
        }
        Action::Fork(fork) => {
            let source = host.recording(&fork.run).await?;
            // The first turn is held until the fork's callbacks can find this request.
            let (open_gate, gate) = oneshot::channel();
            let options = fork_options(fork, person).after(async { _ = gate.await });
            let run = host.fork(team, &source, options).await?;
            let (mut run, _registration) = runs.start(request, None, || Ok(run))?;
            run.stored().await.map_err(folkmoot_host::Error::from)?;
            let kept_events = host.recording_alone(run.id()).await?.kept_events()?;
            let earlier = kept_events.iter().map(to_json).collect();
            _ = open_gate.send(());
            Ok(RunEnd { earlier, ..follow(run, request, reporter).await })
        }
        Action::Replay { run } => {
            let recording = host.recording(&run).await?;
            Ok(follow(host.replay(team, recording), request, reporter).await)
        }
    }
}

fn run_options(
    start: Start,
    team: &Team,
    person: Option<AppPerson>,
) -> Result<RunOptions, Failure> {
    let task = start.task.as_deref().or(team.default_task()).unwrap_or_default();
    if task.trim().is_empty() {
        return Err(Failure::usage("there is no task"));
    }
    let mut attachments = Attachments::new();
    for file in start.files {
        let bytes = BASE64_STANDARD.decode(file.data).map_err(Failure::usage)?;
        attachments = attachments.with(&file.name, bytes)?;
    }
    let mut options = attachments.onto(task, team)?;
    if let Some(session) = start.session {
        options = options.session(session);
    }
    if let Some(user) = start.user {
        options = options.user(user);
    }
    for (key, value) in start.state {
        options = options.state(key, value);
    }
    for (name, value) in start.variables {
        options = options.variable(name, value);
    }
    if let Some(folder) = start.workspace {
        options = options.workspace(folder);
    }
    if let Some(person) = person {
        options = options.person(person);
    }
    Ok(options)
}

fn resume_options(
    mut resume: Resume,
    recording: &Recording,
    person: Option<AppPerson>,
) -> Result<ResumeOptions, Failure> {
    let open: Vec<_> = recording.questions().into_iter().map(|question| question.id).collect();
    let mut options = ResumeOptions::new().accept_changes(resume.accept_changes);
    for (question, answer) in resume.take_answers(&open)? {
        options = options.answer(question, answer);
    }
    if let Some(person) = person {
        options = options.person(person);
    }
    Ok(options)
}

fn fork_options(fork: Fork, person: Option<AppPerson>) -> ForkOptions {
    let mut options = ForkOptions::at(fork.at);
    if let Some(message) = fork.say {
        options = options.say(message);
    }
    if let Some(speaker) = fork.speaker {
        options = options.speaker(speaker);
    }
    if let Some(session) = fork.session {
        options = options.session(session);
    }
    if let Some(person) = person {
        options = options.person(person);
    }
    options
}

fn earlier_events(recording: &Recording) -> Result<Vec<Json>, Failure> {
    let mut events = recording.events()?;
    events.retain(|event| !matches!(event, Event::RunFinished { .. }));
    Ok(events.iter().map(to_json).collect())
}

async fn follow(mut run: Run, request: &Request, mut reporter: Reporter<'_>) -> RunEnd {
    let handle = run.handle();
    let report = async {
        let mut batches = run.by_ref().ready_chunks(BATCH_LIMIT);
        while let Some(batch) = batches.next().await {
            let mut is_over = false;
            for event in batch {
                is_over = matches!(event, Event::RunFinished { .. });
                if reporter.wants_fragments() || !matches!(event, Event::TextDelta { .. }) {
                    reporter.push(to_json(&event));
                }
            }
            if !is_over {
                reporter.flush().await;
            }
        }
    };
    tokio::select! {
        () = report => {}
        () = pass_on_signals(request, handle) => {}
    }
    let outcome = run.finish().await;
    RunEnd {
        earlier: Vec::new(),
        events: reporter.finish(),
        answer: outcome.answer.map(|answer| answer.to_string()),
        questions: outcome.questions.iter().map(to_json).collect(),
    }
}

/// This never returns, because a run that is cancelled must still be followed until its end is stored.
async fn pass_on_signals(request: &Request, run: RunHandle) {
    let stop = async {
        request.stop.cancelled().await;
        run.stop();
    };
    let cancel = async {
        request.cancel.cancelled().await;
        run.cancel();
    };
    tokio::join!(stop, cancel);
    future::pending().await
}
