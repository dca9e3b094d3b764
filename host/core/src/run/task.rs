//! The task behind a run: opens its journal, holds the chat, and closes the journal on every path.

use std::{path::PathBuf, sync::Arc};

use tokio::sync::mpsc;

use super::{Chat, Outcome, Recorder, Run, RunHandle, RunOptions};
use crate::{
    Event, Stop, StopKind, Team,
    context::contain,
    journal::{Entry, Key, Record, Store},
};

/// How many events a run may be ahead of its reader.
const BACKLOG: usize = 32;

/// What a host gives a run.
pub struct Setting {
    /// Where it is recorded.
    pub store: Arc<dyn Store>,
    /// The folder under which it gets a workspace of its own.
    pub workspaces: PathBuf,
    /// Its id and its random numbers derive from this.
    pub seed: [u8; 32],
}

/// Starts a run on the current tokio runtime.
pub fn start(team: &Team, options: RunOptions, setting: Setting) -> Run {
    let id = blake3::hash(&setting.seed).to_hex()[..20].to_owned();
    let handle = RunHandle::default();
    let (sender, events) = mpsc::channel(BACKLOG);
    let task =
        tokio::spawn(run(id.clone(), team.clone(), options, setting, sender, handle.clone()));
    let _cancel_on_drop = handle.cancel.clone().drop_guard();
    Run { id, handle, events, task: Some(task), outcome: None, _cancel_on_drop }
}

async fn run(
    id: String,
    team: Team,
    options: RunOptions,
    Setting { store, workspaces, seed }: Setting,
    events: mpsc::Sender<Event>,
    handle: RunHandle,
) -> Outcome {
    let (name, models) = (team.name().to_owned(), team.0.models.clone());
    let task = team.0.secrets.scrub_content(options.task);
    let folder = options.workspace.unwrap_or_else(|| workspaces.join(&id));
    let folder = std::path::absolute(&folder).unwrap_or(folder);
    let workspace = team.runs_code().then(|| folder.to_string_lossy().into_owned());
    let started = Record::Started {
        run: id.clone(),
        team: name.clone(),
        models: models.clone(),
        seed: blake3::Hash::from(seed).to_string(),
        origin: team.0.origin.clone(),
        workspace: workspace.clone(),
    };
    let opening = vec![
        Entry { key: Key::default(), record: started },
        Entry { key: Key::default().child(0), record: Record::Task { content: task.clone() } },
    ];
    let journal = match store.create(&id, &opening).await {
        Ok(journal) => journal,
        Err(error) => {
            _ = events.send(Event::RunStarted { run: id, team: name, models, workspace }).await;
            return Outcome::failed(error.to_string());
        }
    };
    let recorder =
        Arc::new(Recorder::new(id, seed, team, folder, journal, events, options.inspector));
    recorder.announce(opening).await;

    let mut chat = Chat::new(Arc::clone(&recorder), task);
    let mut stop = tokio::select! {
        biased;
        () = handle.cancel.cancelled() => Stop::new(StopKind::Cancelled, "the run was cancelled"),
        reason = recorder.ended() => Stop::new(StopKind::Hook, reason),
        ended = contain(chat.hold(&handle.stop)) => {
            let ended = ended.and_then(|ended| ended.map_err(|error| error.to_string()));
            ended.unwrap_or_else(|reason| Stop::new(StopKind::Error, reason))
        }
    };
    stop.detail = recorder.secrets().scrub(stop.detail);

    let (usage, turns) = (recorder.usage(), chat.next_turn() - 1);
    let closed = recorder.close(Record::Finished { stop: stop.clone(), usage, turns }).await;
    if let Err(error) = closed
        && stop.kind != StopKind::Error
    {
        stop = Stop::new(StopKind::Error, error.to_string());
    }
    Outcome { stop, usage, turns, answer: chat.answer() }
}
