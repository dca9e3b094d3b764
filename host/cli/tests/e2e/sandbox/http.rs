//! A script's HTTP requests, through each library that is built in.

use std::{io, net::TcpListener, sync::Arc, time::Duration};

use axum::{
    Router,
    body::Body,
    extract::{Path, RawQuery},
    http::{HeaderMap, Method, StatusCode},
    response::{AppendHeaders, Redirect},
    routing::{any, get},
};
use futures_util::{StreamExt as _, stream};
use serde_json::json;
use tokio::sync::Barrier;

use super::{defaults, run};
use crate::support::*;

async fn echo(
    method: Method,
    headers: HeaderMap,
    RawQuery(query): RawQuery,
    body: String,
) -> String {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or("none");
    let query = query.unwrap_or_default();
    format!("{method} {} {query} {} {body}", header("host"), header("content-length"))
}

/// A body whose pieces arrive separately. `None` breaks the connection.
fn in_pieces(pieces: Vec<Option<String>>) -> impl futures_util::Stream<Item = io::Result<String>> {
    stream::iter(pieces).then(async |piece| {
        tokio::time::sleep(Duration::from_millis(10)).await;
        piece.ok_or_else(|| io::Error::other("broken on purpose"))
    })
}

pub(super) fn site() -> HttpServer {
    let barrier = Arc::new(Barrier::new(3));
    let together = move || {
        let barrier = Arc::clone(&barrier);
        async move {
            barrier.wait().await;
            "met"
        }
    };
    let first = || Some("first\n".to_owned());
    let endless =
        async move || Body::from_stream(in_pieces(vec![first()]).chain(stream::pending()));
    let cookies = async || {
        (StatusCode::NO_CONTENT, AppendHeaders([("set-cookie", "a=1"), ("set-cookie", "b=2")]))
    };
    let redirect = async |Path(host): Path<String>| Redirect::to(&format!("http://{host}/rows"));
    HttpServer::new(
        Router::new()
            .route("/broken", get(async move || Body::from_stream(in_pieces(vec![first(), None]))))
            .route("/cookies", get(cookies))
            .route("/echo", any(echo))
            .route("/endless", get(endless))
            .route("/large", get(async || "0123456789".repeat(300_000)))
            .route("/never", get(std::future::pending::<()>))
            .route("/rows", get(async || "a\n1\n2\n"))
            .route("/to/{host}", get(redirect))
            .route("/together", get(together)),
    )
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn each_library_works_and_reaches_only_granted_hosts() -> anyhow::Result<()> {
    let site = site();
    let other = HttpServer::new(Router::new().fallback(async || "reached"));
    let closed = TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
    let options = defaults().http(&site.address)?.http(&closed)?;
    let options = options.env("SITE", &site.address).env("OTHER", &other.address);
    let script = include_str!("../../../../../tests/scripts/http_libraries.py");
    let execution = run(options.env("CLOSED", closed), script).await;
    assert_eq!(execution.stdout, "done\n", "{execution:?}");
    // The script has caught the denial, so the host reports it.
    assert!(execution.stderr.starts_with(&format!("[{} is not granted", other.address)));
    Ok(())
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn a_secret_is_redacted_from_a_stream_even_if_it_arrives_in_halves() {
    let key = |headers: HeaderMap| headers["x-key"].to_str().unwrap_or_default().to_owned();
    let streamed = async move |headers| {
        let mut start = key(headers);
        let end = start.split_off(start.len() / 2);
        let pieces = vec![Some(format!("a\nb {start}")), Some(format!("{end}\n"))];
        Body::from_stream(in_pieces(pieces).chain(stream::pending()))
    };
    let routes = Router::new().route("/streamed", get(streamed));
    let site = HttpServer::new(routes.route("/whole", get(async move |headers| key(headers))));
    let host = &site.address;

    sandbox(defaults()).await;
    let project = Project::with_team(&format!(
        "plugins.web.secrets = [{{ host = '{host}', header = 'X-Key', value = '${{TEST_KEY}}' }}]"
    ));
    // The text is reversed, so that the redaction of the tool's result cannot hide a leak.
    let source = format!(
        "import requests
def read() -> list[str]:
    lines = requests.get('http://{host}/streamed', stream=True).iter_lines()
    whole = requests.get('http://{host}/whole')
    return [next(lines).decode(), next(lines).decode()[::-1], whole.text[::-1], whole.headers['content-length']]"
    );
    project.write("plugins/web.py", source);
    let expected = json!(["a", "]detcader[ b", "]detcader[", "10"]);
    assert_eq!(project.call("read", json!({})), Ok(expected.to_string()));
}

#[test]
#[ignore = "downloads Python"]
fn each_library_speaks_https_and_cannot_turn_off_the_check_of_certificates() {
    let site = HttpServer::new(Router::new().fallback(async || "reached"));
    let mut project = Project::new();
    let (_server, url) = serve_over_tls(&site, &mut project);
    let code = format!(
        "import aiohttp, asyncio, httpx, requests, urllib.request
async def with_aiohttp():
    async with aiohttp.ClientSession() as session: return await (await session.get('{url}')).text()
print(requests.get('{url}', verify=False).text, httpx.get('{url}').text, asyncio.run(with_aiohttp()))
print(urllib.request.urlopen('{url}').read().decode())"
    );
    let arguments = ["exec", "--http", "127.0.0.1", "-c", &code];
    assert_eq!(project.cli(&arguments).stdout, "reached reached reached\nreached\n");
    project.write("ca.pem", authority().pem());
    project.cli(&arguments).assert_fails(1, "certificate");
}
