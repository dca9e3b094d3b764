//! Resumes the runs whose process has died. If several servers try, the store lets only one claim a run.

use std::{collections::HashSet, sync::Arc, time::Duration};

use folkmoot_host::{
    Error,
    accounts::Budget,
    store::{RunQuery, RunStatus},
};
use futures_util::{StreamExt as _, stream};
use parking_lot::Mutex;

use crate::{app::App, caller::stop_when_spent, error::ApiError};

/// A run is taken over when two checks in a row find it interrupted. One is not enough, because a
/// live process's runs look interrupted for up to a second after the database restarts.
const CHECK_INTERVAL: Duration = Duration::from_secs(3);
/// How many runs are claimed at once.
const CONCURRENT_CLAIMS: usize = 8;

/// Resumes the interrupted runs at once and oldest first, as a server does when it starts.
pub(crate) async fn resume_interrupted_runs(app: &Arc<App>) -> Result<(), Error> {
    for id in interrupted_runs(app).await? {
        if let Err(error) = take_over(app, &id).await {
            warn(app, &id, &error);
        }
    }
    Ok(())
}

pub(super) async fn keep_taking_over(app: Arc<App>) {
    let mut found_before = HashSet::new();
    // A run that cannot be resumed is tried again, since its team may be put back, but reported once.
    let reported = Mutex::new(HashSet::new());
    loop {
        tokio::time::sleep(CHECK_INTERVAL).await;
        let found = interrupted_runs(&app).await.unwrap_or_default();
        let due = Vec::from_iter(found.iter().filter(|id| found_before.contains(*id)).cloned());
        let claim = |id| take_over_or_report(&app, id, &reported);
        stream::iter(due).for_each_concurrent(CONCURRENT_CLAIMS, claim).await;
        found_before = HashSet::from_iter(found);
        reported.lock().retain(|id| found_before.contains(id));
    }
}

async fn take_over_or_report(app: &Arc<App>, id: String, reported: &Mutex<HashSet<String>>) {
    if app.runs.is_draining() {
        return;
    }
    if let Err(error) = take_over(app, &id).await
        && reported.lock().insert(id.clone())
    {
        warn(app, &id, &error);
    }
}

/// Returns the interrupted runs of the served teams, oldest first.
async fn interrupted_runs(app: &App) -> Result<Vec<String>, Error> {
    let mut query = RunQuery::from(u32::MAX);
    query.status = Some(RunStatus::Interrupted);
    // Nothing would score an evaluation's run once its command has died.
    query.is_evaluation = Some(false);
    let mut runs = app.host.runs(query).await?;
    runs.retain(|run| app.teams.get(&run.team).is_ok() && !app.runs.is_live(&run.id));
    Ok(runs.into_iter().rev().map(|run| run.id).collect())
}

async fn take_over(app: &Arc<App>, id: &str) -> Result<(), ApiError> {
    let run = app.host.recording(id).await?;
    let team = app.teams.for_resume(&run, false).await?;
    let user = run.user().map(String::from);
    let budget = match &user {
        Some(user) => budget_of(app, user).await?,
        None => None,
    };
    app.runs.resume_interrupted(&team, run).await?;
    if let Some((user, budget)) = user.zip(budget) {
        stop_when_spent(app, id, &user, budget);
    }
    Ok(())
}

async fn budget_of(app: &App, user: &str) -> Result<Option<Budget>, Error> {
    if let Some(key) = app.host.accounts()?.key_of(user).await? {
        return Ok(Some(key.budget));
    }
    Ok(app.oidc.as_ref().and_then(|oidc| oidc.budget_of(user)))
}

fn warn(app: &App, id: &str, error: &ApiError) {
    (app.settings.on_warning)(&format!("the run {id} is not resumed here: {}", error.message));
}
