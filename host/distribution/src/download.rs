//! Downloads a file, up to a limit.

use std::{pin::pin, time::Duration};

use folkmoot_core::types::text::root_cause;
use futures_util::{Stream, StreamExt as _};
use reqwest::{Client, Response, StatusCode, header::CONTENT_TYPE};
use url::Url;

use crate::{
    error::{Error, Result},
    files::too_large,
    source::is_on_this_machine,
};

/// How long a server may say nothing.
pub(crate) const IDLE_TIMEOUT: Duration = Duration::from_secs(60);
pub(crate) const USER_AGENT: &str = concat!("folkmoot/", env!("CARGO_PKG_VERSION"));

/// Returns `None` if the server has no such file.
pub(crate) async fn get(url: &Url, limit: u64) -> Result<Option<Vec<u8>>> {
    let builder = Client::builder()
        .user_agent(USER_AGENT)
        .connect_timeout(IDLE_TIMEOUT)
        .read_timeout(IDLE_TIMEOUT);
    // `https_only` applies to redirects too.
    let builder =
        if is_on_this_machine(url) { builder.no_proxy() } else { builder.https_only(true) };
    let client = builder.build().map_err(failed)?;
    let response = client.get(url.clone()).send().await.map_err(failed)?;
    if response.status() == StatusCode::NOT_FOUND {
        return Ok(None);
    }
    if !response.status().is_success() {
        return Err(Error::new(format!("the server answered {}", response.status())));
    }
    if is_web_page(&response) {
        return Err(Error::new("it is a web page").hint("use the link to the raw file"));
    }
    if response.content_length().is_some_and(|length| length > limit) {
        return Err(too_large(limit));
    }
    collect(response.bytes_stream(), limit).await.map(Some)
}

pub(crate) async fn collect<B: AsRef<[u8]>, E: std::error::Error + 'static>(
    body: impl Stream<Item = Result<B, E>>,
    limit: u64,
) -> Result<Vec<u8>> {
    let mut body = pin!(body);
    let mut bytes = Vec::new();
    while let Some(chunk) = body.next().await {
        let chunk = chunk.map_err(|error| failed(error).context("the download failed"))?;
        bytes.extend_from_slice(chunk.as_ref());
        if bytes.len() as u64 > limit {
            return Err(too_large(limit));
        }
    }
    Ok(bytes)
}

pub(crate) fn failed(error: impl std::error::Error + 'static) -> Error {
    Error::new(root_cause(&error))
}

fn is_web_page(response: &Response) -> bool {
    response
        .headers()
        .get(CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"))
}
