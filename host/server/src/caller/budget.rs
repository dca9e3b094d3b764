//! Holds a user to their tokens and their cost for the day.
//!
//! The store adds up what each user spends, so all the servers on one store agree.

use std::{pin::pin, sync::Arc};

use folkmoot_host::{Error, Event, accounts::Budget};
use futures_util::StreamExt as _;

use super::Caller;
use crate::{app::App, auth::Identity, error::ApiError, run_manager::follow};

impl Caller {
    pub(super) async fn check_budget(&self) -> Result<(), ApiError> {
        let Identity::User { name, budget } = &self.identity else { return Ok(()) };
        refusal(&self.app, name, budget).await?.map_or(Ok(()), Err)
    }

    pub(super) fn watch_budget(&self, run: &str) {
        if let Identity::User { name, budget } = &self.identity {
            stop_when_spent(&self.app, run, name, *budget);
        }
    }
}

/// Has a run of this process stop at the end of a turn, once its user's budget is spent.
pub(crate) fn stop_when_spent(app: &Arc<App>, run: &str, user: &str, budget: Budget) {
    if !is_daily(&budget) {
        return;
    }
    let Some(handle) = app.runs.handle(run) else { return };
    let events = follow(Arc::clone(&app.runs), run.into(), 0);
    let app = Arc::clone(app);
    let user = user.to_owned();
    tokio::spawn(async move {
        let mut events = pin!(events);
        while let Some(Ok(numbered)) = events.next().await {
            if matches!(*numbered.event, Event::ModelReply { .. })
                && matches!(refusal(&app, &user, &budget).await, Ok(Some(_)))
            {
                return handle.stop();
            }
        }
    });
}

/// Returns the error for a user whose budget is spent.
async fn refusal(app: &App, user: &str, budget: &Budget) -> Result<Option<ApiError>, Error> {
    if !is_daily(budget) {
        return Ok(None);
    }
    let spent = app.host.accounts()?.spending(user).await?;
    let limit = match (budget.tokens_per_day, budget.cost_per_day) {
        (Some(tokens), _) if spent.tokens >= tokens => format!("{tokens} tokens"),
        (_, Some(cost)) if spent.cost >= cost => format!("{cost} in cost"),
        _ => return Ok(None),
    };
    let renews = humantime::format_rfc3339_seconds(spent.renews);
    let message = format!("today's budget of {limit} is spent; it renews at {renews}");
    Ok(Some(ApiError::over_budget(message, spent.renews)))
}

fn is_daily(budget: &Budget) -> bool {
    budget.tokens_per_day.is_some() || budget.cost_per_day.is_some()
}
