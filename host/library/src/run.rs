//! Starting runs, and reading, resuming, forking, replaying and deleting stored ones.
//!
//! [`Host::run`] returns a live [`Run`]. Every run is stored as it goes, and [`Host::recording`]
//! reads it back as a [`Recording`].
//!
//! ```
//! use folkmoot_host::{Host, Member, Scripted, Team, run::RunOptions};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), folkmoot_host::Error> {
//! let poet = Member::new("Poet").with_model(Scripted::new().says("Poet", "Snow on the pines."));
//! let team = Team::builder("haiku").member(poet).max_turns(1).build()?;
//! let host = Host::builder().store_in_memory().build()?;
//!
//! let run = host.run(&team, RunOptions::new("Write about winter.").user("ada"));
//! let id = run.id().to_owned();
//! let outcome = run.finish().await;
//!
//! // A replay takes the model's replies from the store.
//! let replayed = host.replay(&team, host.recording(&id).await?).finish().await;
//! assert_eq!(replayed.answer, outcome.answer);
//! # Ok(())
//! # }
//! ```

mod attachments;
mod folder_copies;
mod notices;
mod recording;
mod workspace;

#[doc(inline)]
pub use folkmoot_core::journal::{Notice, Notifier};
#[doc(inline)]
pub use folkmoot_core::run::{
    ForkError, ForkOptions, MessageRefused, Outcome, RequestError, ResumeError, ResumeOptions, Run,
    RunHandle, RunOptions,
};
use folkmoot_core::{
    journal::{DeleteRuns, RunQuery, RunStatus, RunSummary, SessionHistory},
    run::RunLease,
    team::Team,
    types::{Event, StopKind},
};

pub use attachments::Attachments;
pub(crate) use folder_copies::FolderCopies;
pub use recording::Recording;

use crate::{
    error::Error,
    host::{Host, random_seed},
};

impl Host {
    /// Starts a run. Whatever goes wrong from here on is reported by the run's last event.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime, or if the system has no random numbers.
    pub fn run(&self, team: &Team, task: impl Into<RunOptions>) -> Run {
        folkmoot_core::run::start(team, task.into(), self.services().clone(), random_seed())
    }

    /// Lists the latest stored runs, newest first.
    ///
    /// # Errors
    ///
    /// If the store cannot be read.
    pub async fn runs(&self, query: impl Into<RunQuery>) -> Result<Vec<RunSummary>, Error> {
        Ok(self.services().store.list(query.into()).await?)
    }

    /// Reads a stored run, with the earlier runs of its session. `run` is its id, or a prefix of that.
    ///
    /// # Errors
    ///
    /// If there is not exactly one such run, or the store cannot be read.
    pub async fn recording(&self, run: &str) -> Result<Recording, Error> {
        Ok(Recording::stored(SessionHistory::read(&*self.services().store, run).await?))
    }

    /// Reads a stored run without the earlier runs of its session, so the cost does not grow with
    /// the session. The result shows what happened in the run, but cannot be resumed, replayed or
    /// exported.
    ///
    /// # Errors
    ///
    /// As [`recording`](Self::recording).
    pub async fn recording_alone(&self, run: &str) -> Result<Recording, Error> {
        Ok(Recording::stored(SessionHistory::read_alone(&*self.services().store, run).await?))
    }

    /// Adds whatever has been stored since a run was read, and returns whether there was anything.
    ///
    /// # Errors
    ///
    /// If the run has been deleted, or the store cannot be read.
    pub async fn refresh(&self, recording: &mut Recording) -> Result<bool, Error> {
        Ok(recording.history.refresh(&*self.services().store).await?)
    }

    /// Returns a last event for a run that was interrupted, or `None` if it has ended or is still
    /// going.
    ///
    /// An interrupted run has no stored end. A program that follows a stored run can send this
    /// event to its own readers, so that they do not wait for ever.
    ///
    /// # Errors
    ///
    /// If the store cannot be read.
    pub async fn interruption(&self, recording: &Recording) -> Result<Option<Event>, Error> {
        if recording.stop().is_some() {
            return Ok(None);
        }
        let mut query = RunQuery::from(1);
        query.id = Some(recording.id().into());
        match self.runs(query).await?.pop().map(|run| run.status) {
            Some(RunStatus::Interrupted | RunStatus::Overtaken) => {
                Ok(Some(recording.history.interruption()))
            }
            _ => Ok(None),
        }
    }

    /// Continues a stored run from its last recorded step.
    ///
    /// A run that is already over ends at once, in the same way as before. A run that another
    /// process owns ends with an error. If workers have the run and this host has Temporal, the
    /// result follows it.
    ///
    /// # Errors
    ///
    /// [`Error::Resume`], if the team has changed and the options do not accept that, or if an
    /// answer fits no open question. A cancelled run has no open questions.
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
        Ok(folkmoot_core::run::resume(team, recording.history, options, self.services().clone())?)
    }

    /// Starts a new run from a stored run's earlier turns, with the files and variables of that
    /// time and the team as it is now. The new run needs nothing more of its source.
    ///
    /// ```
    /// # use folkmoot_host::{Error, Host, Outcome, Team, run::ForkOptions};
    /// async fn try_again(host: &Host, team: &Team, run: &str) -> Result<Outcome, Error> {
    ///     let source = host.recording(run).await?;
    ///     let fork = host.fork(team, &source, ForkOptions::at(3).say("Mind the budget.")).await?;
    ///     Ok(fork.finish().await)
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Fork`], if there is no such turn or speaker, or the files of that turn are gone.
    ///
    /// # Panics
    ///
    /// As [`run`](Self::run).
    pub async fn fork(
        &self,
        team: &Team,
        source: &Recording,
        options: ForkOptions,
    ) -> Result<Run, Error> {
        // An export is untrusted, and must not choose the folder that code works in.
        if source.is_imported() {
            return Err(Error::Usage("an exported run cannot be forked".into()));
        }
        let services = self.services().clone();
        Ok(folkmoot_core::run::fork(team, &source.history, options, services, random_seed())
            .await?)
    }

    /// Cancels a stored run that waits for a person, was interrupted, or is with workers, and returns
    /// how it has stopped. This needs no team. A run that has stopped in another way is left as it is.
    ///
    /// # Errors
    ///
    /// If a process is taking the run's turns, since only that process's [`RunHandle`] can cancel
    /// it. Also if a later run has continued its session, or the store fails.
    pub async fn cancel(&self, mut recording: Recording) -> Result<StopKind, Error> {
        self.refresh(&mut recording).await?;
        match recording.stop() {
            Some(stop) if stop.kind != StopKind::Waiting => Ok(stop.kind),
            _ => Ok(RunLease::cancel(self.services(), recording.history).await?),
        }
    }

    /// Runs a team again against a recording. Nothing is stored, and no model, tool, hook, person or
    /// network is reached. At the first step that differs, the run ends as
    /// [`Diverged`](StopKind::Diverged).
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn replay(&self, team: &Team, recording: Recording) -> Run {
        folkmoot_core::run::replay(team, recording.history)
    }

    /// Returns the body of the request that a model answered at `step`. Requests are not stored, so
    /// this replays the run to make it again.
    ///
    /// # Errors
    ///
    /// [`Error::Request`], if no model was asked at that step, or the team no longer reaches it.
    pub async fn request(
        &self,
        team: &Team,
        recording: Recording,
        step: &str,
    ) -> Result<String, Error> {
        Ok(folkmoot_core::run::request_at(team, recording.history, step).await?)
    }

    /// Deletes runs, with the workspaces that this host made for them, and returns their ids.
    ///
    /// # Errors
    ///
    /// If a named run is still going or does not exist, or the store cannot be written.
    pub async fn delete_runs(&self, which: DeleteRuns) -> Result<Vec<String>, Error> {
        let store = &self.services().store;
        // The rest of the run's session stays, but its variables hold what this run has seen.
        let private_folder = match &which {
            DeleteRuns::Run(run) => self.private_folder(run).await,
            _ => None,
        };
        let deleted = store.delete(which).await?;
        let mut errors = Vec::new();
        if let Some(Err(error)) = private_folder.as_deref().map(workspace::remove_folder) {
            errors.push(format!("the run is deleted, but not its variables: {error}"));
        }
        for run in &deleted {
            if let Err(error) = self.delete_workspace(run).await {
                errors.push(format!("the run {run} is deleted, but not its workspace: {error}"));
            }
        }
        if let Err(error) = store.reclaim().await {
            errors.push(format!("the runs are deleted, but not yet erased from the disk: {error}"));
        }
        if errors.is_empty() { Ok(deleted) } else { Err(Error::Environment(errors.join("\n"))) }
    }
}
