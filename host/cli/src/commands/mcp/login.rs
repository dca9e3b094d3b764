//! `folkmoot mcp login`, which receives the browser's redirect on loopback.

use std::{
    io::{self, IsTerminal as _},
    net::Ipv4Addr,
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::Context as _;
use axum::{Router, extract::RawQuery, routing::get};
use folkmoot_host::mcp::OAuthClient;
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot},
    time::timeout,
};

use crate::terminal;

const CALLBACK_PATH: &str = "/callback";
const SIGN_IN_TIMEOUT: Duration = Duration::from_mins(15);
/// How long the last page gets to reach the browser.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// The query with which the browser has come back, and where to send the text of its page.
type Callback = (String, oneshot::Sender<&'static str>);

pub(super) async fn sign_in(
    client: &OAuthClient,
    user: Option<&str>,
    port: u16,
) -> anyhow::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    let listener = listener.with_context(|| format!("cannot listen on port {port}"))?;
    let redirect_uri = format!("http://{}{CALLBACK_PATH}", listener.local_addr()?);
    let url = client.begin_sign_in(user, &redirect_uri).await?;

    let (sender, mut callbacks) = mpsc::channel(1);
    let (stop, stopped) = oneshot::channel::<()>();
    let server = axum::serve(listener, routes(sender, state_in(&url).unwrap_or_default().into()));
    let server =
        tokio::spawn(server.with_graceful_shutdown(async { _ = stopped.await }).into_future());
    terminal::note(&format!("To sign in to `{}`, open this page:\n{url}", client.name()));
    open_browser(&url);

    let callback = timeout(SIGN_IN_TIMEOUT, callbacks.recv()).await;
    let (query, page) = callback.ok().flatten().context("nobody signed in within 15 minutes")?;
    let result = client.finish_sign_in(user, &query).await;
    _ = page.send(match result {
        Ok(()) => "You are signed in, and can close this page.",
        Err(_) => "The sign-in failed. The terminal says why.",
    });
    drop(stop);
    _ = timeout(CLOSE_TIMEOUT, server).await;
    result?;
    terminal::note("Signed in.");
    Ok(())
}

/// Any web page can send a request to loopback, so one with another `state` does not end the wait.
fn routes(callbacks: mpsc::Sender<Callback>, state: String) -> Router {
    const UNKNOWN: &str = "No such sign-in is under way.";
    let receive = move |RawQuery(query): RawQuery| async move {
        let Some(query) = query.filter(|query| state_in(query) == Some(&state)) else {
            return UNKNOWN;
        };
        let (reply, page) = oneshot::channel();
        _ = callbacks.try_send((query, reply));
        page.await.unwrap_or(UNKNOWN)
    };
    Router::new().route(CALLBACK_PATH, get(receive))
}

/// The value is in URL-safe Base64, so it needs no decoding.
fn state_in(url_or_query: &str) -> Option<&str> {
    url_or_query.split(['?', '&']).find_map(|pair| pair.strip_prefix("state="))
}

/// The URL has been printed, so a failure here needs no message.
fn open_browser(url: &str) {
    if io::stderr().is_terminal() {
        let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
        let mut command = Command::new(opener);
        _ = command
            .arg(url)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
    }
}
