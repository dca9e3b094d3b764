//! Serves each team as a tool of the Model Context Protocol, over HTTP or on stdin and stdout.
//!
//! A call is a run like any other, and the journal holds all of its state. So a call that stops to
//! ask a question can be taken up by a later one, on any server.

mod call;
mod handler;
mod http;
mod question;
mod tool;

use std::{io, sync::Arc, time::Duration};

use folkmoot_host::{Host, registry::TeamRegistry};

pub(crate) use http::routes;

use crate::{app::App, auth::Identity, caller::Caller, settings::Settings};
use handler::Handler;

/// How many runs a client on stdio may have going at once, and how many more may wait.
const STDIO_RUNS: usize = 256;
/// How long the runs that are left may take to stop, once stdin has ended.
const STDIO_DRAIN: Duration = Duration::from_secs(5);

/// Offers each team as a tool to an MCP client on stdin and stdout. Returns when stdin has ended and
/// every call has been answered.
///
/// # Errors
///
/// If the client fails the handshake.
pub async fn serve_teams_on_stdio(
    host: Host,
    teams: Arc<TeamRegistry>,
    on_warning: fn(&str),
) -> io::Result<()> {
    let settings = Settings {
        token: None,
        is_public: false,
        url: None,
        tls: None,
        allowed_origins: Vec::new(),
        oidc: None,
        max_runs: STDIO_RUNS,
        max_queued: STDIO_RUNS,
        drain: STDIO_DRAIN,
        edits_teams: false,
        on_warning,
    };
    let app = Arc::new(App::new(host, teams, settings, None));
    let client =
        Client { caller: Caller::new(Arc::clone(&app), Identity::Admin(None)), page: None };
    folkmoot_mcp::serve_on_stdio(|closed| Handler::new(&app, client, closed)).await?;
    _ = tokio::time::timeout(app.settings.drain, app.runs.drain()).await;
    Ok(())
}

/// Who has sent a request.
#[derive(Clone)]
struct Client {
    caller: Caller,
    /// The address of the web page, unless the client is on stdio.
    page: Option<String>,
}
