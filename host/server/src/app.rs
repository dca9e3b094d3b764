//! The state that all routes share.

use std::sync::Arc;

use folkmoot_host::{Host, registry::TeamRegistry};

use crate::{
    metrics::Metrics, oidc::Oidc, run_manager::RunManager, settings::Settings, teams::Teams,
    unanswered::UnansweredRuns,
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
}
