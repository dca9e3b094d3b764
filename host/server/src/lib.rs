//! Serves a folder of teams over HTTP and A2A, with a web page. This is `folkmoot serve`, and no
//! stable API; its routes are.

mod a2a;
mod api;
mod desk;
mod fault;
mod guard;
mod metrics;
mod openai;
mod openapi;
mod page;
mod query;
mod teams;

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use axum::{Router, extract::DefaultBodyLimit, middleware, routing::get, serve::ListenerExt as _};
use folkmoot_host::{Host, TeamRegistry};
use tokio::net::{TcpListener, TcpSocket};
use tokio_util::sync::CancellationToken;

use desk::Desk;
use fault::Fault;
use teams::Teams;

/// The most bytes in a request's body, uploads included.
const BODY_LIMIT: usize = 32 << 20;

/// How to serve.
pub struct Settings {
    /// What callers must send as a bearer token.
    pub token: Option<String>,
    /// The server's address as callers know it, if a proxy is between.
    pub url: Option<String>,
    /// How many runs go at once.
    pub max_runs: usize,
    /// How many more may wait for their turn.
    pub max_queued: usize,
    /// How long runs may go on after the server is told to stop.
    pub drain: Duration,
    /// Hears of what goes wrong outside any request.
    pub on_warning: fn(&str),
}

/// What every route shares.
struct App {
    settings: Settings,
    teams: Teams,
    desk: Arc<Desk>,
    unanswered: Arc<openai::Unanswered>,
}

type State = axum::extract::State<Arc<App>>;

/// A server that has its teams and its port, and answers nothing yet.
pub struct Server {
    app: Arc<App>,
    listener: TcpListener,
}

impl Server {
    /// Takes the address, and resumes the teams' runs whose owner is gone.
    ///
    /// # Errors
    ///
    /// If the address cannot be had, or the store cannot be read.
    pub async fn bind(
        host: Host,
        teams: Arc<TeamRegistry>,
        address: SocketAddr,
        settings: Settings,
    ) -> io::Result<Self> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        let listener = socket.listen(4096)?;

        let desk = Arc::new(Desk::new(host, &settings));
        let app = Arc::new(App { teams: Teams(teams), desk, settings, unanswered: Arc::default() });
        app.desk.adopt(&app.teams, app.settings.on_warning).await.map_err(io::Error::other)?;
        Ok(Self { app, listener })
    }

    /// Where it listens.
    ///
    /// # Errors
    ///
    /// If the system will not say.
    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Serves until `stop` is done, and then drains. Runs that are still going when this returns
    /// are resumed by the next start, provided that the process ends without dropping them.
    pub async fn serve(self, stop: impl Future<Output = ()>) {
        let Self { app, listener } = self;
        let closing = CancellationToken::new();
        let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
        let serving = axum::serve(listener, routes(&app))
            .with_graceful_shutdown(closing.clone().cancelled_owned());
        let serving = tokio::spawn(serving.into_future());
        stop.await;
        _ = tokio::time::timeout(app.settings.drain, app.desk.drain()).await;
        closing.cancel();
        // For the last answers to leave.
        _ = tokio::time::timeout(Duration::from_secs(1), serving).await;
    }
}

fn routes(app: &Arc<App>) -> Router {
    let private = Router::new()
        .merge(api::routes())
        .merge(openai::routes())
        .merge(a2a::routes())
        .route("/metrics", get(metrics::metrics))
        .route_layer(middleware::from_fn_with_state(Arc::clone(app), guard::token));
    private
        .merge(a2a::public_routes())
        .merge(page::routes())
        .route("/healthz", get(metrics::health))
        .route("/openapi.json", get(openapi::schema))
        .route_layer(middleware::from_fn(query::refuse_unknown))
        .fallback(async || Fault::not_found("there is no such route"))
        .layer(DefaultBodyLimit::max(BODY_LIMIT))
        .layer(middleware::from_fn_with_state(Arc::clone(app), guard::origin))
        .with_state(Arc::clone(app))
}
