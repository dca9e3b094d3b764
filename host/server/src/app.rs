//! The state that all routes share, and the operations that several APIs offer.

use std::sync::Arc;

use folkmoot_host::{
    Answer, Error, Host, Recording, ResumeOptions, StopKind,
    registry::TeamRegistry,
    store::{RunQuery, RunStatus, StoreError},
};

use crate::{
    error::ApiError, metrics::Metrics, run_manager::RunManager, settings::Settings, teams::Teams,
    unanswered::UnansweredRuns,
};

/// The extractor through which a handler gets the [`App`].
pub(crate) type AppState = axum::extract::State<Arc<App>>;

pub(crate) struct App {
    pub(crate) host: Host,
    pub(crate) settings: Settings,
    pub(crate) teams: Teams,
    pub(crate) runs: Arc<RunManager>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) unanswered: Arc<UnansweredRuns>,
}

impl App {
    pub(crate) fn new(host: Host, teams: Arc<TeamRegistry>, settings: Settings) -> Self {
        let metrics = Arc::new(Metrics::new());
        let runs = Arc::new(RunManager::new(host.clone(), Arc::clone(&metrics), &settings));
        Self { host, settings, teams: Teams::new(teams), runs, metrics, unanswered: Arc::default() }
    }

    /// Loads a run together with the earlier runs of its session, which a resume needs.
    pub(crate) async fn recording(&self, id: &str) -> Result<Recording, ApiError> {
        require_whole_id(id, self.host.recording(id).await)
    }

    /// Loads a run without the earlier runs of its session. That is enough to describe it.
    pub(crate) async fn recording_alone(&self, id: &str) -> Result<Recording, ApiError> {
        require_whole_id(id, self.host.recording_alone(id).await)
    }

    /// Answers a question of a waiting run, and resumes the run.
    pub(crate) async fn answer_question(
        &self,
        id: &str,
        question_id: &str,
        answer: Answer,
        accepts_changes: bool,
    ) -> Result<(), ApiError> {
        let run = self.recording(id).await?;
        if run.stop().is_some_and(|stop| stop.kind == StopKind::Cancelled) {
            return Err(ApiError::conflict("the run was cancelled, and takes no answer"));
        }
        let team = self.teams.for_resume(&run, accepts_changes).await?;
        let options =
            ResumeOptions::new().answer(question_id, answer).accept_changes(accepts_changes);
        self.runs.resume(&team, run, options).await
    }

    /// Resumes the runs of the served teams whose process has died, oldest first.
    pub(crate) async fn resume_interrupted_runs(&self) -> Result<(), Error> {
        let mut query = RunQuery::from(u32::MAX);
        query.is_unfinished = true;
        for run in self.host.runs(query).await?.into_iter().rev() {
            if run.status != RunStatus::Interrupted || self.teams.get(&run.team).is_err() {
                continue;
            }
            if let Err(error) = self.resume_interrupted(&run.id).await {
                let warning = format!("the run {} is not resumed: {}", run.id, error.message);
                (self.settings.on_warning)(&warning);
            }
        }
        Ok(())
    }

    async fn resume_interrupted(&self, id: &str) -> Result<(), ApiError> {
        let run = self.host.recording(id).await?;
        let team = self.teams.for_resume(&run, false).await?;
        self.runs.resume_interrupted(&team, run).await
    }
}

/// The store also finds a run by a prefix of its id. The server does not, because a caller could
/// guess a prefix.
fn require_whole_id(id: &str, found: Result<Recording, Error>) -> Result<Recording, ApiError> {
    match found {
        Ok(run) if run.id() == id => Ok(run),
        Ok(_) | Err(Error::Store(StoreError::NoSuchRun(_) | StoreError::Ambiguous(_))) => {
            Err(ApiError::no_such_run())
        }
        Err(error) => Err(error.into()),
    }
}
