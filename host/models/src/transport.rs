//! What all providers share: an endpoint, bounded replies, timeouts and retries.

mod failure;

use std::time::Duration;

use backon::{BackoffBuilder as _, ExponentialBuilder};
use bytes::Bytes;
use folkmoot_core::{ModelError, ModelErrorKind, ModelReply, Progress};
use futures_util::{Stream, StreamExt as _, TryStreamExt as _, stream};
use reqwest::{
    Client, Url,
    header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue},
};
use serde::de::DeserializeOwned;
use sse_stream::SseByteStream;
use tokio::time::timeout;

pub(crate) use failure::Failure;

/// The most bytes in one reply, framing included. It so bounds each event as well.
const REPLY_LIMIT: usize = 64 << 20;
/// How long to wait for the end of a finished stream, which lets its connection be used again.
const LINGER: Duration = Duration::from_millis(100);
/// A server that asks for a longer wait than this is not retried.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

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
    pub fn setting(&self) -> &str {
        self.setting
    }
}

/// How long and how often to try.
#[derive(Clone, Copy)]
pub(crate) struct Patience {
    pub(crate) timeout: Duration,
    pub(crate) idle_timeout: Duration,
    pub(crate) max_retries: u32,
}

impl Default for Patience {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(600),
            idle_timeout: Duration::from_secs(300),
            max_retries: 4,
        }
    }
}

/// Puts one provider's reply together.
pub(crate) trait Assembler: Default + Send {
    /// Takes the data of one event, or an unstreamed body, and gives the text that it adds.
    fn feed(&mut self, data: &[u8]) -> Result<&str, Failure>;

    /// Whether the stream has said that nothing follows.
    fn is_closed(&self) -> bool;

    /// Whether the reply itself is whole, though its usage may be yet to come.
    fn is_whole(&self) -> bool;

    fn finish(self) -> Result<ModelReply, Failure>;
}

/// One URL that takes JSON, with its key.
pub(crate) struct Endpoint {
    client: Client,
    url: Url,
    key: Option<String>,
    patience: Patience,
}

impl Endpoint {
    /// `key` is the header that carries it, the text before it there, and the key itself.
    pub(crate) fn new(
        url: Url,
        key: Option<(HeaderName, &str, String)>,
        patience: Patience,
    ) -> Result<Self, SettingError> {
        let mut headers =
            HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        if let Some((header, prefix, key)) = &key {
            let value =
                HeaderValue::try_from(format!("{prefix}{key}")).ok().filter(|_| key.is_ascii());
            let mut value = value
                .ok_or_else(|| SettingError::new("api_key", "holds a character that no key has"))?;
            value.set_sensitive(true);
            headers.insert(header, value);
        }
        let mut client = Client::builder()
            .user_agent(concat!("folkmoot/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(30));
        if url.scheme() == "http" {
            // Reading the system's certificates would be most of a start.
            client = client.tls_certs_only([]);
        }
        let unusable = |error| {
            SettingError::new("base_url", format!("cannot be used: {}", failure::causes(error)))
        };
        Ok(Self {
            client: client.build().map_err(unusable)?,
            url,
            key: key.map(|(.., key)| key),
            patience,
        })
    }

    pub(crate) fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// Sends `body` until there is a whole reply, or trying again cannot help.
    pub(crate) async fn call<A: Assembler>(
        &self,
        body: Bytes,
        progress: &mut Progress<'_>,
    ) -> Result<ModelReply, ModelError> {
        progress.sending(&body);
        let mut delays = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(500))
            .with_max_delay(Duration::from_secs(8))
            .with_max_times(self.patience.max_retries as usize)
            .with_jitter()
            .build();
        loop {
            let failure = match self.in_time(self.attempt::<A>(body.clone(), progress)).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            let delay =
                delays.next().filter(|_| failure.retry).map(|delay| failure.wait.unwrap_or(delay));
            let error = failure.into_error(&self.url, self.key());
            let Some(delay) = delay.filter(|delay| *delay <= LONGEST_WAIT) else {
                return Err(error);
            };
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
        self.in_time(fetch).await.map_err(|failure| failure.into_error(&self.url, self.key()))
    }

    async fn in_time<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let limit = self.patience.timeout;
        let late = |_| Failure::new(ModelErrorKind::TimedOut, format!("`timeout` is {limit:?}"));
        timeout(limit, work).await.map_err(late)?
    }

    /// The headers and the body of an answer that has a success status.
    async fn send(
        &self,
        body: Bytes,
    ) -> Result<(HeaderMap, impl Stream<Item = Result<Bytes, Failure>>), Failure> {
        let idle = self.patience.idle_timeout;
        let mut response =
            within(idle, self.client.post(self.url.clone()).body(body).send()).await?;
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
        progress: &mut Progress<'_>,
    ) -> Result<ModelReply, Failure> {
        let (headers, chunks) = self.send(body).await?;
        let mut assembler = A::default();
        // The server decides: some answer in one piece though they were asked to stream.
        if headers
            .get(CONTENT_TYPE)
            .is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
        {
            let mut events = std::pin::pin!(events(chunks));
            while !assembler.is_closed() {
                match events.next().await {
                    Some(Ok(data)) => progress.text(assembler.feed(data.as_bytes())?).await,
                    Some(Err(failure)) if !assembler.is_whole() => return Err(failure),
                    _ => return assembler.finish(),
                }
            }
            _ = timeout(LINGER, events.next()).await;
        } else {
            assembler.feed(&whole(chunks).await?)?;
        }
        assembler.finish()
    }
}

/// The data of each event in a stream of bytes.
pub(crate) fn events(
    chunks: impl Stream<Item = Result<Bytes, Failure>>,
) -> impl Stream<Item = Result<String, Failure>> {
    let events = SseByteStream::new(chunks).map_err(|error| match error {
        sse_stream::Error::Body(cause) => match cause.downcast::<Failure>() {
            Ok(failure) => *failure,
            Err(other) => Failure::new(ModelErrorKind::Broken, other.to_string()),
        },
        other => Failure::new(ModelErrorKind::Broken, other.to_string()),
    });
    events.try_filter_map(|event| {
        std::future::ready(Ok(event.data.filter(|data| !data.trim().is_empty())))
    })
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

/// Joins a base URL and a route. A base with no path at all gets `version`.
pub(crate) fn route(base: &str, version: &str, route: &str) -> Result<Url, SettingError> {
    let url = Url::parse(base.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or_else(|| {
        SettingError::new("base_url", "must be a URL that starts with http:// or https://")
    })?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(SettingError::new(
            "base_url",
            "must not hold a user or a password; use `api_key`",
        ));
    }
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
