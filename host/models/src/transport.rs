//! What all providers share: an endpoint, bounded replies, timeouts and retries.

mod connection;
mod failure;
mod framing;
mod retry;
mod signs;

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use folkmoot_core::{
    model::ModelProgress,
    types::{ModelError, ModelErrorKind, ModelReply},
};
use futures_util::{Stream, StreamExt as _, TryStreamExt as _, future::OptionFuture, stream};
use reqwest::{Client, Url, header::HeaderMap};
use serde::de::DeserializeOwned;
use tokio::{sync::Semaphore, time::timeout};

pub(crate) use connection::Connection;
pub(crate) use failure::{CallError, Failure};
pub(crate) use framing::Framing;

use crate::{assembly::Assembler, credentials::Credentials};
use retry::Retries;

/// The most bytes in one reply, framing included. It so bounds each event as well.
const REPLY_LIMIT: usize = 64 << 20;
/// How long to wait for the end of a finished stream, which lets its connection be used again.
const LINGER: Duration = Duration::from_millis(100);

/// A model's setting that cannot work.
#[derive(Clone, Debug, thiserror::Error)]
#[error("`{setting}` {fault}")]
pub struct SettingError {
    setting: &'static str,
    fault: String,
}

impl SettingError {
    pub(crate) fn new(setting: &'static str, fault: impl Into<String>) -> Self {
        Self { setting, fault: fault.into() }
    }

    /// The setting's name.
    pub fn services(&self) -> &str {
        self.setting
    }
}

/// One URL that takes JSON.
#[derive(Clone)]
pub(crate) struct Endpoint {
    client: Client,
    url: Url,
    secrets: Vec<String>,
    slots: Option<Arc<Semaphore>>,
    connection: Arc<Connection>,
}

impl Endpoint {
    pub(crate) fn new(url: Url, connection: Connection) -> Result<Self, SettingError> {
        let (client, slots) = (connection.client(&url)?, connection.slots(&url));
        let secrets = connection.secrets(&url);
        Ok(Self { client, url, secrets, slots, connection: Arc::new(connection) })
    }

    /// Another URL of the same server.
    pub(crate) fn at(&self, url: Url) -> Self {
        Self { url, ..self.clone() }
    }

    pub(crate) fn secrets(&self) -> Vec<String> {
        let of_cloud = self.connection.credentials.iter().flat_map(Credentials::secrets);
        self.secrets.iter().cloned().chain(of_cloud).collect()
    }

    /// Sends `body` until there is a whole reply, or trying again cannot help.
    pub(crate) async fn call<A: Assembler>(
        &self,
        body: Bytes,
        progress: &mut ModelProgress,
    ) -> Result<ModelReply, CallError> {
        progress.sending(&body);
        let mut retries = Retries::new(self.connection.max_retries);
        loop {
            let mut failure = match self.in_time(self.attempt::<A>(body.clone(), progress)).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            let delay = retries.after(&failure);
            let remedies = std::mem::take(&mut failure.remedies);
            let error = failure.into_error(&self.url, &self.secrets());
            let Some(delay) = delay else { return Err(CallError { error, remedies }) };
            progress.retrying(&error, delay).await;
            tokio::time::sleep(delay).await;
        }
    }

    /// Sends `body` once, and reads the answer as one piece of JSON.
    pub(crate) async fn fetch<T: DeserializeOwned>(&self, body: Bytes) -> Result<T, ModelError> {
        let fetch = async {
            let answer = whole(self.send(body).await?.1).await?;
            serde_json::from_slice(&answer)
                .map_err(|error| Failure::new(ModelErrorKind::Broken, error.to_string()))
        };
        self.in_time(fetch).await.map_err(|failure| failure.into_error(&self.url, &self.secrets()))
    }

    async fn in_time<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        // The wait for a slot is not the server's time.
        let _slot = OptionFuture::from(self.slots.as_deref().map(Semaphore::acquire)).await;
        let limit = self.connection.timeout;
        let late = |_| Failure::new(ModelErrorKind::TimedOut, format!("`timeout` is {limit:?}"));
        timeout(limit, work).await.map_err(late)?
    }

    /// The headers and the body of an answer that has a success status.
    async fn send(
        &self,
        body: Bytes,
    ) -> Result<(HeaderMap, impl Stream<Item = Result<Bytes, Failure>>), Failure> {
        let idle = self.connection.idle_timeout;
        let mut request = self.client.post(self.url.clone()).body(body).build()?;
        if let Some(credentials) = &self.connection.credentials {
            credentials.authorize(&mut request).await?;
        }
        let mut response = within(idle, self.client.execute(request)).await?;
        let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
        let chunks = stream::try_unfold((response, 0), move |(mut response, seen)| async move {
            let Some(chunk) = within(idle, response.chunk()).await? else { return Ok(None) };
            let seen = seen + chunk.len();
            if seen > REPLY_LIMIT {
                return Err(
                    Failure::new(ModelErrorKind::Broken, "it is larger than 64 MiB").for_good()
                );
            }
            Ok(Some((chunk, (response, seen))))
        });
        if !status.is_success() {
            return Err(Failure::from_response(
                status,
                &headers,
                &whole(chunks).await.unwrap_or_default(),
            ));
        }
        Ok((headers, chunks))
    }

    async fn attempt<A: Assembler>(
        &self,
        body: Bytes,
        progress: &mut ModelProgress,
    ) -> Result<ModelReply, Failure> {
        let (headers, chunks) = self.send(body).await?;
        let mut assembler = A::default();
        // The server decides: some answer in one piece though they were asked to stream.
        let Some(framing) = Framing::of(&headers) else {
            assembler.feed(&whole(chunks).await?)?;
            return finish(assembler, progress);
        };
        let mut frames = std::pin::pin!(framing.frames(chunks));
        while !assembler.is_closed() {
            match frames.next().await {
                Some(Ok(data)) => progress.text(assembler.feed(&data)?).await,
                Some(Err(failure)) if !assembler.is_whole() => return Err(failure),
                _ => return finish(assembler, progress),
            }
        }
        _ = timeout(LINGER, frames.next()).await;
        finish(assembler, progress)
    }
}

/// A reply that turns out to be of no use has been paid for all the same.
fn finish(assembler: impl Assembler, progress: &mut ModelProgress) -> Result<ModelReply, Failure> {
    let usage = assembler.usage();
    assembler.finish().inspect_err(|_| progress.spend(usage.unwrap_or_default()))
}

async fn whole(chunks: impl Stream<Item = Result<Bytes, Failure>>) -> Result<Vec<u8>, Failure> {
    chunks.map_ok(Vec::from).try_concat().await
}

async fn within<T>(
    idle: Duration,
    work: impl Future<Output = reqwest::Result<T>>,
) -> Result<T, Failure> {
    let silent = |_| {
        Failure::new(
            ModelErrorKind::TimedOut,
            format!("nothing came in the `idle_timeout` of {idle:?}"),
        )
    };
    Ok(timeout(idle, work).await.map_err(silent)??)
}

pub(crate) fn parse_base(base: &str) -> Result<Url, SettingError> {
    let url = Url::parse(base.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| {
        SettingError::new("base_url", "must be a URL that starts with http:// or https://")
    })?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(SettingError::new(
            "base_url",
            "must not hold a user or a password; use `api_key`",
        ));
    }
    Ok(url)
}

/// Joins a base URL and a route. A base with no path at all gets `version`.
pub(crate) fn route(base: &str, version: &str, route: &str) -> Result<Url, SettingError> {
    let mut url = parse_base(base)?;
    let path = url.path().trim_end_matches('/');
    let path = match path.strip_suffix(route).unwrap_or(path) {
        "" if path.is_empty() => format!("{version}{route}"),
        base => format!("{base}{route}"),
    };
    url.set_path(&path);
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_version_nor_route_is_doubled() {
        let joined =
            |base| route(base, "/v1", "/chat").map(String::from).map_err(|error| error.to_string());
        for base in ["http://h", "http://h/", "http://h/v1", " http://h/v1/ ", "http://h/v1/chat"] {
            assert_eq!(joined(base), Ok("http://h/v1/chat".into()));
        }
        assert_eq!(
            joined("https://h/v1beta/openai?v=2"),
            Ok("https://h/v1beta/openai/chat?v=2".into())
        );
        assert!(joined("localhost:8080").is_err_and(|error| error.contains("http://")));
        assert!(joined("https://me:hunter2@h").is_err_and(|error| !error.contains("hunter2")));
    }
}
