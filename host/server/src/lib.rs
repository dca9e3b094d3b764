//! Serves a folder of teams over HTTP, A2A and MCP, with a web page.
//!
//! This crate implements `folkmoot serve`. Its HTTP routes are stable, but its Rust API is not.
//!
//! The routes are in `api`, `openai`, `a2a`, `ag_ui`, `mcp`, `monitoring`, `oidc`, `openapi` and `page`.
//! They share an `App`, whose `RunManager` owns the runs of this process. `auth` finds out who is
//! calling, and a `Caller` then gives a route only what that person may see.

#[cfg_attr(not(feature = "a2a"), path = "a2a/disabled.rs")]
mod a2a;
mod ag_ui;
mod api;
mod app;
mod auth;
mod caller;
mod cluster;
mod drafts;
mod error;
mod extract;
mod markdown;
mod mcp;
mod metrics;
mod monitoring;
mod oidc;
mod openai;
mod openapi;
mod origins;
mod page;
mod query;
mod run_manager;
mod settings;
mod streamed_text;
mod teams;
mod tls;
mod unanswered;

use std::{fmt, io, net::SocketAddr, sync::Arc, time::Duration};

use axum::{Router, extract::DefaultBodyLimit, middleware, routing::get, serve::ListenerExt as _};
use folkmoot_host::{Host, registry::TeamRegistry};
use tokio::net::{TcpListener, TcpSocket};
use tokio_util::sync::CancellationToken;

use app::App;
use error::ApiError;
pub use mcp::serve_teams_on_stdio;
use oidc::Oidc;
pub use oidc::{OidcSettings, People, parse_secure_url};
pub use origins::Origin;
pub use settings::Settings;
pub use tls::Tls;

/// The most bytes in a request's body. This is room for 32 MiB of files in base64.
const BODY_LIMIT: usize = 44 << 20;
/// How many connections may wait to be accepted.
const LISTEN_BACKLOG: u32 = 4096;
/// How long a stopping server waits for its last responses to be sent.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// A server that is bound to its address. It answers requests once [`serve`](Self::serve) is called.
pub struct Server {
    app: Arc<App>,
    listener: TcpListener,
}

impl Server {
    /// Binds the address, and resumes the interrupted runs of these teams.
    ///
    /// # Errors
    ///
    /// If the address cannot be bound, or the store cannot be read.
    pub async fn bind(
        host: Host,
        teams: Arc<TeamRegistry>,
        address: SocketAddr,
        settings: Settings,
    ) -> io::Result<Self> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        let listener = socket.listen(LISTEN_BACKLOG)?;

        let oidc = Oidc::connect(&settings).await.map_err(io::Error::other)?;
        let app = Arc::new(App::new(host, teams, settings, oidc));
        cluster::resume_interrupted_runs(&app).await.map_err(io::Error::other)?;
        cluster::join(&app);
        Ok(Self { app, listener })
    }

    /// Returns the address that the server listens on.
    ///
    /// # Errors
    ///
    /// If the operating system cannot report it.
    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Serves until `stop` completes, and then waits up to [`Settings::drain`] for the active runs.
    ///
    /// The next start resumes the runs that are still active when this returns. For that, the
    /// process must exit without dropping its runtime, because dropping a run cancels it.
    pub async fn serve(self, stop: impl Future<Output = ()>) {
        let Self { app, listener } = self;
        let shutdown = CancellationToken::new();
        // Given the router itself, axum would copy every route for each connection.
        let service = routes(&app).into_make_service();
        let stopped = shutdown.clone().cancelled_owned();
        let server = if let Some(tls) = &app.settings.tls {
            let listener = tls.listen(listener).tap_io(|io| _ = io.get_ref().0.set_nodelay(true));
            let server = axum::serve(listener, service).with_graceful_shutdown(stopped);
            tokio::spawn(server.into_future())
        } else {
            let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
            let server = axum::serve(listener, service).with_graceful_shutdown(stopped);
            tokio::spawn(server.into_future())
        };

        stop.await;
        _ = tokio::time::timeout(app.settings.drain, app.runs.drain()).await;
        shutdown.cancel();
        _ = tokio::time::timeout(CLOSE_TIMEOUT, server).await;
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Server")
            .field("listener", &self.listener)
            .field("settings", &self.app.settings)
            .finish_non_exhaustive()
    }
}

fn routes(app: &Arc<App>) -> Router {
    let protected = Router::new()
        .merge(api::routes())
        .merge(openai::routes())
        .merge(a2a::routes())
        .merge(ag_ui::routes())
        .route("/metrics", get(monitoring::metrics))
        .route_layer(middleware::from_fn_with_state(Arc::clone(app), auth::require_identity));
    let routes = protected
        .merge(a2a::public_routes())
        .merge(mcp::routes(app))
        .merge(page::routes())
        .route("/healthz", get(monitoring::health))
        .route("/openapi.json", get(openapi::schema))
        .merge(oidc::routes())
        .route(api::mcp_sign_in::CALLBACK_PATH, get(api::mcp_sign_in::callback))
        .route_layer(middleware::from_fn(query::reject_unknown))
        .fallback(async || ApiError::not_found("there is no such route"))
        .layer(DefaultBodyLimit::max(BODY_LIMIT));
    origins::guard(routes, app)
        .layer(middleware::from_fn_with_state(Arc::clone(app), auth::require_safe_host))
        .with_state(Arc::clone(app))
}
