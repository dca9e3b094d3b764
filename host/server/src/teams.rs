//! Looks up the served teams, and turns a failed lookup into an [`ApiError`].

use std::sync::Arc;

use folkmoot_core::types::text::shorten;
use folkmoot_host::{Recording, Team, registry::TeamRegistry};

use crate::error::ApiError;

pub(crate) struct Teams {
    registry: Arc<TeamRegistry>,
}

impl Teams {
    pub(crate) fn new(registry: Arc<TeamRegistry>) -> Self {
        Self { registry }
    }

    pub(crate) fn registry(&self) -> &TeamRegistry {
        &self.registry
    }

    pub(crate) fn all(&self) -> Vec<Team> {
        self.registry.all()
    }

    pub(crate) fn get(&self, name: &str) -> Result<Team, ApiError> {
        self.registry.get(name).ok_or_else(|| no_such_team(name))
    }

    /// Returns the version of its team that a run used, if that is still loaded, or else the latest.
    pub(crate) fn for_run(&self, run: &Recording) -> Result<Team, ApiError> {
        self.registry.for_run(run).ok_or_else(|| no_such_team(run.team()))
    }

    /// Returns the team to resume a run with. That is the version that the run used, or with
    /// `accepts_changes` the version that the files hold now.
    pub(crate) async fn for_resume(
        &self,
        run: &Recording,
        accepts_changes: bool,
    ) -> Result<Team, ApiError> {
        if accepts_changes {
            let current = self.registry.current(run.team()).await.map_err(|error| {
                ApiError::conflict(format!("the team cannot be loaded as it is now: {error}"))
            })?;
            return current.ok_or_else(|| no_such_team(run.team()));
        }
        let team = self.for_run(run)?;
        let changes = run.changes(&team);
        if changes.is_empty() {
            return Ok(team);
        }
        Err(ApiError::conflict(format!(
            "since the run stopped, there are changes in {}; `accept_changes` goes on with them",
            changes.join(", ")
        )))
    }
}

pub(crate) fn no_such_team(name: &str) -> ApiError {
    ApiError::not_found(format!("there is no team `{}`", shorten(name, 100)))
}
