//! What one caller may see of the server. Routes reach runs and teams only through a [`Caller`].
//!
//! Each lookup of a run goes to the store with the caller's name among its conditions. So another's
//! run is not found, and is never loaded.

mod actions;
mod budget;

use std::sync::Arc;

use axum::{extract::FromRequestParts, http::request::Parts};
use folkmoot_host::{
    Recording, Team,
    store::{RunQuery, RunSummary},
};
use futures_util::{Stream, TryStreamExt as _};

pub(crate) use budget::stop_when_spent;

use crate::{
    app::App,
    auth::Identity,
    error::ApiError,
    run_manager::{NumberedEvent, follow},
    teams::no_such_team,
};

#[derive(Clone)]
pub(crate) struct Caller {
    app: Arc<App>,
    identity: Identity,
}

impl FromRequestParts<Arc<App>> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, ApiError> {
        let identity = parts.extensions.get::<Identity>().cloned();
        let identity = identity.ok_or_else(|| ApiError::internal("the route is not protected"))?;
        Ok(Self::new(Arc::clone(app), identity))
    }
}

impl Caller {
    pub(crate) fn new(app: Arc<App>, identity: Identity) -> Self {
        Self { app, identity }
    }

    pub(crate) fn identity(&self) -> &Identity {
        &self.identity
    }

    pub(crate) fn require_admin(&self) -> Result<(), ApiError> {
        match self.identity {
            Identity::Admin(_) => Ok(()),
            Identity::User { .. } => Err(ApiError::forbidden("this needs an admin's key")),
        }
    }

    pub(crate) fn teams(&self) -> Vec<Team> {
        let mut teams = self.app.teams.all();
        teams.retain(|team| self.identity.may_use(team));
        teams
    }

    /// A team that is limited to other people gets the same error as one that does not exist.
    pub(crate) fn team(&self, name: &str) -> Result<Team, ApiError> {
        let team = self.app.teams.get(name)?;
        if self.identity.may_use(&team) { Ok(team) } else { Err(no_such_team(name)) }
    }

    /// Returns the user that a request is about: the one that it names, or else the caller. Only an
    /// admin may name someone else.
    pub(crate) fn user_for(&self, named: Option<String>) -> Result<Option<String>, ApiError> {
        match (&self.identity, named) {
            (Identity::User { name, .. }, Some(named)) if named != *name => Err(
                ApiError::forbidden(format!("only an admin may name a `user` other than `{name}`")),
            ),
            (_, Some(named)) => Ok(Some(named)),
            (_, None) => Ok(self.identity.name().map(Into::into)),
        }
    }

    /// Narrows a query to the caller's own runs. An admin's query is left as it is.
    pub(crate) fn own(&self, mut query: RunQuery) -> Result<RunQuery, ApiError> {
        if !self.identity.is_admin() {
            query.user = self.user_for(query.user)?;
        }
        Ok(query)
    }

    /// Narrows a query to the runs that others have shared with the caller.
    pub(crate) fn shared(&self, mut query: RunQuery) -> RunQuery {
        // No reader has an empty name, so a caller with no name finds nothing.
        query.shared_with = Some(self.identity.name().unwrap_or_default().into());
        query
    }

    /// Whether the caller may change this run, and not only read it.
    pub(crate) fn owns(&self, run: &RunSummary) -> bool {
        self.identity.is_admin() || run.user.as_deref() == self.identity.name()
    }

    /// Finds a run that the caller may read. This takes a whole id, since a prefix can be guessed.
    pub(crate) async fn find(&self, id: &str) -> Result<RunSummary, ApiError> {
        let mut query = RunQuery::from(1);
        query.id = Some(id.into());
        if let Some(run) = self.app.host.runs(self.own(query.clone())?).await?.pop() {
            return Ok(run);
        }
        self.app.host.runs(self.shared(query)).await?.pop().ok_or_else(ApiError::no_such_run)
    }

    /// Finds a run that the caller may change.
    pub(crate) async fn find_own(&self, id: &str) -> Result<RunSummary, ApiError> {
        let run = self.find(id).await?;
        if !self.owns(&run) {
            return Err(ApiError::forbidden("the run is shared with you only for reading"));
        }
        Ok(run)
    }

    /// Loads a run that the caller may read, without the earlier runs of its session.
    pub(crate) async fn read(&self, id: &str) -> Result<Recording, ApiError> {
        let run = self.find(id).await?;
        Ok(self.app.host.recording_alone(&run.id).await?)
    }

    /// Loads a run that the caller may change, together with the earlier runs of its session.
    pub(crate) async fn read_own(&self, id: &str) -> Result<Recording, ApiError> {
        let run = self.find_own(id).await?;
        Ok(self.app.host.recording(&run.id).await?)
    }

    /// Streams the events after the number `last_sent`, of a run that the caller may read.
    pub(crate) async fn follow(
        &self,
        id: &str,
        last_sent: usize,
    ) -> Result<impl Stream<Item = Result<NumberedEvent, ApiError>> + use<>, ApiError> {
        let run = self.find(id).await?;
        Ok(follow(Arc::clone(&self.app.runs), run.id, last_sent))
    }

    /// Waits until a run has stopped.
    pub(crate) async fn wait(&self, id: &str) -> Result<(), ApiError> {
        self.follow(id, 0).await?.map_ok(drop).try_collect().await
    }
}
