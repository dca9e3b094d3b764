//! Starts runs, and goes back to stored ones.

use std::path::Path;

use folkmoot_core::{
    journal,
    run::{RunLease, RunServices},
};

use super::{Host, Shared, seed};
use crate::{
    DeleteRuns, Error, Event, FileError, Recording, ResumeOptions, Run, RunOptions, RunQuery,
    RunStatus, RunSummary, StopKind, Team, TeamFile,
};

impl Host {
    /// Starts a run. Whatever goes wrong from here on is told by its last event.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime, or if the system has no random numbers.
    pub fn run(&self, team: &Team, task: impl Into<RunOptions>) -> Run {
        folkmoot_core::run::start(team, task.into(), self.services(), seed())
    }

    /// The latest stored runs, newest first.
    ///
    /// # Errors
    ///
    /// If the store cannot be read.
    pub async fn runs(&self, query: impl Into<RunQuery>) -> Result<Vec<RunSummary>, Error> {
        Ok(self.0.backend.store().list(query.into()).await?)
    }

    /// A stored run, found by its id or the start of it.
    ///
    /// # Errors
    ///
    /// If there is not exactly one such run, or the store cannot be read.
    pub async fn recording(&self, run: &str) -> Result<Recording, Error> {
        Ok(Recording::stored(journal::SessionHistory::read(&*self.0.backend.store(), run).await?))
    }

    /// The same without the earlier runs of its conversation, and so at a cost that does not grow
    /// with them. It tells what happened in the run, and cannot be resumed, replayed or exported.
    #[doc(hidden)]
    pub async fn recording_alone(&self, run: &str) -> Result<Recording, Error> {
        let store = self.0.backend.store();
        Ok(Recording::stored(journal::SessionHistory::read_alone(&*store, run).await?))
    }

    /// Adds what has been stored since a run was read, and says whether there was anything.
    ///
    /// # Errors
    ///
    /// If the run is gone, or the store cannot be read.
    pub async fn refresh(&self, recording: &mut Recording) -> Result<bool, Error> {
        Ok(recording.run.refresh(&*self.0.backend.store()).await?)
    }

    /// The last event for the readers of a run that has no stored end, if nobody is taking its turns.
    ///
    /// # Errors
    ///
    /// If the store cannot be read.
    #[doc(hidden)]
    pub async fn interruption(&self, recording: &Recording) -> Result<Option<Event>, Error> {
        if recording.stop().is_some() {
            return Ok(None);
        }
        let mut query = RunQuery::from(1);
        query.id = Some(recording.id().into());
        let status = self.runs(query).await?.pop().map(|run| run.status);
        let is_interrupted = matches!(status, Some(RunStatus::Interrupted | RunStatus::Overtaken));
        Ok(is_interrupted.then(|| recording.run.interruption()))
    }

    /// Starts loading the file that a run's team came from, as it is now.
    ///
    /// # Errors
    ///
    /// If that team was built in code, or its file is gone.
    pub fn team_file_of(&self, recording: &Recording) -> Result<TeamFile, Error> {
        let origin = recording.origin()?;
        match Path::new(&origin.path) {
            path if path.exists() => Ok(TeamFile::of(self.clone(), origin)),
            path => Err(FileError::new(path, "the run's team is no longer here")
                .with_hint("--team says where it is now".to_owned())
                .into()),
        }
    }

    /// Loads a run's team as it was then, to [replay](Self::replay) and nothing else. Its agent and
    /// selector plugins come from the export, or else from their files.
    ///
    /// # Errors
    ///
    /// If that team was built in code, or one of those plugins is gone.
    pub async fn recorded_team(&self, recording: &Recording) -> Result<Team, Error> {
        TeamFile::of(self.clone(), recording.origin()?)
            .for_replay(recording)
            .load_recorded(recording)
            .await
    }

    /// Goes on with a stored run from its last recorded step. One that is over ends at once, as it
    /// did. If another process has it, it ends with an error; if workers have it and this host has
    /// Temporal, it is followed.
    ///
    /// # Errors
    ///
    /// If the team has changed and that is not accepted, or an answer fits no open question. A
    /// cancelled run has none.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn resume(
        &self,
        team: &Team,
        recording: Recording,
        options: ResumeOptions,
    ) -> Result<Run, Error> {
        folkmoot_core::run::resume(team, recording.run, options, self.services())
            .map_err(|error| Error::Usage(error.to_string()))
    }

    /// Cancels a stored run that waits for a person, was interrupted, or is with workers, and says
    /// how it has stopped. This needs no team. A run that has stopped in another way stays so.
    ///
    /// # Errors
    ///
    /// If a process is taking its turns, since only that one's [`RunHandle`](crate::RunHandle) can
    /// cancel it. Also if a later run has carried its conversation on, or the store fails.
    pub async fn cancel(&self, mut recording: Recording) -> Result<StopKind, Error> {
        self.refresh(&mut recording).await?;
        match recording.stop() {
            Some(stop) if stop.kind != StopKind::Waiting => Ok(stop.kind),
            _ => Ok(RunLease::cancel(&self.services(), recording.run).await?),
        }
    }

    /// Runs a team again against a record. Nothing is stored, and no model, tool, hook, person or
    /// network is reached. At the first step that differs, it ends as
    /// [`Diverged`](crate::StopKind::Diverged).
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn replay(&self, team: &Team, recording: Recording) -> Run {
        folkmoot_core::run::replay(team, recording.run)
    }

    /// The body of the request behind the model's reply at `step`, made again by a replay.
    ///
    /// # Errors
    ///
    /// If there is no such reply, or the team no longer comes to it.
    pub async fn request(
        &self,
        team: &Team,
        recording: Recording,
        step: &str,
    ) -> Result<String, Error> {
        folkmoot_core::run::request_at(team, recording.run, step)
            .await
            .map_err(|error| Error::Usage(error.to_string()))
    }

    /// Deletes runs, with the workspaces that this host made for them, and gives their ids.
    ///
    /// # Errors
    ///
    /// If a run that is named is going or is not there, or the store cannot be written.
    pub async fn delete_runs(&self, which: DeleteRuns) -> Result<Vec<String>, Error> {
        let store = self.0.backend.store();
        let deleted = store.delete(which).await?;
        let mut faults = Vec::new();
        for run in &deleted {
            if let Err(error) = self.delete_workspace(run).await {
                faults.push(format!("the run {run} is deleted, but not its workspace: {error}"));
            }
        }
        if let Err(error) = store.reclaim().await {
            faults.push(format!("the runs are deleted, but not yet erased from the disk: {error}"));
        }
        if faults.is_empty() { Ok(deleted) } else { Err(Error::Environment(faults.join("\n"))) }
    }

    pub(crate) fn services(&self) -> RunServices {
        let Shared { backend, workspaces, workspace_store, scheduler, .. } = &*self.0;
        RunServices {
            store: backend.store(),
            workspaces: workspaces.clone(),
            workspace_store: workspace_store.clone(),
            scheduler: scheduler.clone(),
        }
    }
}
