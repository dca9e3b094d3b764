//! The state that all routes share.

use std::sync::Arc;

use folkmoot_host::{
    Error, Host,
    accounts::Budget,
    registry::TeamRegistry,
    store::{RunQuery, RunStatus},
};

use crate::{
    caller::stop_when_spent, error::ApiError, metrics::Metrics, oidc::Oidc,
    run_manager::RunManager, settings::Settings, teams::Teams, unanswered::UnansweredRuns,
};

/// The extractor through which a handler gets the [`App`].
pub(crate) type AppState = axum::extract::State<Arc<App>>;

pub(crate) struct App {
    pub(crate) host: Host,
    pub(crate) settings: Settings,
    pub(crate) oidc: Option<Oidc>,
    pub(crate) teams: Teams,
    pub(crate) runs: Arc<RunManager>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) unanswered: Arc<UnansweredRuns>,
}

impl App {
    pub(crate) fn new(
        host: Host,
        teams: Arc<TeamRegistry>,
        settings: Settings,
        oidc: Option<Oidc>,
    ) -> Self {
        let metrics = Arc::new(Metrics::new());
        let runs = Arc::new(RunManager::new(host.clone(), Arc::clone(&metrics), &settings));
        Self {
            host,
            settings,
            oidc,
            teams: Teams::new(teams),
            runs,
            metrics,
            unanswered: Arc::default(),
        }
    }

    /// Resumes the runs of the served teams whose process has died, oldest first.
    pub(crate) async fn resume_interrupted_runs(self: &Arc<Self>) -> Result<(), Error> {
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

    async fn resume_interrupted(self: &Arc<Self>, id: &str) -> Result<(), ApiError> {
        let run = self.host.recording(id).await?;
        let team = self.teams.for_resume(&run, false).await?;
        let user = run.user().map(String::from);
        let budget = match &user {
            Some(user) => self.budget_of(user).await?,
            None => None,
        };
        self.runs.resume_interrupted(&team, run).await?;
        if let Some((user, budget)) = user.zip(budget) {
            stop_when_spent(self, id, &user, budget);
        }
        Ok(())
    }

    async fn budget_of(&self, user: &str) -> Result<Option<Budget>, Error> {
        if let Some(key) = self.host.accounts()?.key_of(user).await? {
            return Ok(Some(key.budget));
        }
        Ok(self.oidc.as_ref().and_then(|oidc| oidc.budget_of(user)))
    }
}
