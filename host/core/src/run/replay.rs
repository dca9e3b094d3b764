//! Runs a team again against a stored run's record.

use tokio::sync::mpsc;

use super::{
    Run,
    options::TaskOptions,
    task::{self, ClaimedRun, Placement},
};
use crate::{
    engine::{Mode, Workspace},
    journal::{Key, SessionHistory},
    team::Team,
    types::{StopKind, text::shorten},
};

/// Why the request at a step of a stored run cannot be shown.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RequestError {
    /// No model was asked at this step.
    #[error("the run has no model's reply at step {}", shorten(.0, 100))]
    NoSuchStep(String),
    /// The step is in a turn that a fork has kept from this run.
    #[error("that step was kept from the run {0}, which sent the request")]
    Kept(String),
    /// The team no longer comes to that step. The text says where it differs.
    #[error("{0}")]
    Diverged(String),
    /// The request held built-in prompts that have changed since.
    #[error("another release sent it, with prompts that this one does not have")]
    OtherRelease,
    /// The model does not implement [`Model::body`](crate::model::Model::body).
    #[error("its model cannot say what it sends")]
    NoBody,
}

/// Replays a run. Nothing is stored, and no model, tool, hook or person is reached.
pub fn replay(team: &Team, history: SessionHistory) -> Run {
    replay_with(team, history, TaskOptions::default())
}

/// The body of the request that a model answered or rejected at `step`, made again by a replay.
///
/// # Errors
///
/// If there is no such request, or it cannot be made again.
pub async fn request_at(
    team: &Team,
    history: SessionHistory,
    step: &str,
) -> Result<String, RequestError> {
    let key = Key::from(step.to_owned());
    if history.run.request(&key).is_none() {
        return Err(RequestError::NoSuchStep(step.into()));
    }
    if let Some(origin) = &history.header().forked
        && key.turn() < Some(origin.turn)
    {
        return Err(RequestError::Kept(origin.run.clone()));
    }
    let is_of_other_revision = history.run.is_of_other_revision();
    let (sender, mut bodies) = mpsc::channel(1);
    let mut options = TaskOptions::default();
    options.callbacks.inspected = Some(key);
    options.callbacks.inspector =
        Some(Box::new(move |_, body| _ = sender.try_send(body.to_owned())));
    let stop = replay_with(team, history, options).finish().await.stop;
    match bodies.try_recv() {
        Ok(body) => Ok(body),
        Err(_) if stop.kind == StopKind::Diverged => Err(RequestError::Diverged(stop.detail)),
        Err(_) if is_of_other_revision => Err(RequestError::OtherRelease),
        Err(_) => Err(RequestError::NoBody),
    }
}

fn replay_with(team: &Team, history: SessionHistory, options: TaskOptions) -> Run {
    task::spawn(team.clone(), history.id().into(), options, async move {
        // The header, the task and a fork's kept turns. The chat emits the rest as it comes to them.
        let first_count = history.run.kept_entries().len().max(2);
        Ok(ClaimedRun {
            first_entries: history.run.entries()[..first_count].to_vec(),
            history,
            placement: Placement::Here(Mode::Replay),
            // No tool runs, so this is never used.
            workspace: Workspace::local(Default::default(), Default::default()),
        })
    })
}
