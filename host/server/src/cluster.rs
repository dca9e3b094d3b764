//! Makes the servers that share a PostgreSQL database act as one.
//!
//! [`requests`] passes an action to the server that has its run, and [`takeover`] resumes the runs of
//! a server that has died. Following another server's run is in `run_manager/follow`.

mod requests;
mod takeover;

use std::sync::Arc;

pub(crate) use requests::ask_owner;
pub(crate) use takeover::resume_interrupted_runs;

use crate::app::App;

/// Starts the tasks by which this server works with the others. They run until the process exits.
pub(crate) fn join(app: &Arc<App>) {
    if let Some(notifier) = app.host.notifier() {
        tokio::spawn(requests::serve(notifier, Arc::clone(&app.runs)));
        tokio::spawn(takeover::keep_taking_over(Arc::clone(app)));
    }
}
