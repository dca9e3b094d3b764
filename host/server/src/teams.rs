//! The teams that are served, with the answer for one that is not.

use std::sync::Arc;

use folkmoot_core::types::text::shorten;
use folkmoot_host::{Recording, Team, TeamRegistry};

use crate::Fault;

pub(crate) struct Teams(pub(crate) Arc<TeamRegistry>);

impl Teams {
    pub(crate) fn all(&self) -> Vec<Team> {
        self.0.all()
    }

    pub(crate) fn get(&self, name: &str) -> Result<Team, Fault> {
        self.0.get(name).ok_or_else(|| unknown(name))
    }

    pub(crate) fn of(&self, run: &Recording) -> Result<Team, Fault> {
        self.0.of(run).ok_or_else(|| unknown(run.team()))
    }

    /// The team with which a run goes on: the version that it had, or with `accepts_changes` the
    /// one that the files hold now.
    pub(crate) async fn to_resume(
        &self,
        run: &Recording,
        accepts_changes: bool,
    ) -> Result<Team, Fault> {
        if accepts_changes {
            let current = self.0.current(run.team()).await.map_err(|fault| {
                Fault::conflict(format!("the team cannot be loaded as it is now: {fault}"))
            })?;
            return current.ok_or_else(|| unknown(run.team()));
        }
        let team = self.of(run)?;
        let changes = run.changes(&team);
        if changes.is_empty() {
            return Ok(team);
        }
        Err(Fault::conflict(format!(
            "since the run stopped, there are changes in {}; `accept_changes` goes on with them",
            changes.join(", ")
        )))
    }
}

fn unknown(name: &str) -> Fault {
    Fault::not_found(format!("there is no team `{}`", shorten(name, 100)))
}
