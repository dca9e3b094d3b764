//! Sends requests over HTTP, with timeouts, retries and a limit on the size of a reply.

mod connection;
#[cfg(feature = "bedrock")]
mod event_stream;
mod framing;
mod retry;
#[cfg(test)]
pub(crate) mod testing;

use std::{mem, pin::pin, sync::Arc, time::Duration};

use bytes::Bytes;
use folkmoot_core::{
    model::ModelProgress,
    types::{ModelError, ModelErrorKind as Kind, ModelReply},
};
use futures_util::{Stream, StreamExt as _, TryStreamExt as _, stream};
use reqwest::{Client, Response, Url};
use serde::de::DeserializeOwned;
use tokio::{sync::Semaphore, time::timeout};

pub(crate) use connection::ConnectionSettings;
pub(crate) use framing::Framing;

use crate::{
    adjustments::Workaround, attempt_error::AttemptError, error::SettingError, reply::ReplyParser,
};
use retry::Retries;

/// The most bytes in one reply, with its framing. This also limits the size of each frame.
const MAX_REPLY_BYTES: usize = 64 << 20;
/// How long to wait for the end of a finished stream, so that its connection can be used again.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(100);

/// A URL that accepts JSON, with the client that posts to it.
#[derive(Clone)]
pub(crate) struct Endpoint {
    client: Client,
    url: Url,
    /// The secrets in the settings. A cloud's credentials add more as they are fetched.
    secrets: Vec<String>,
    /// Enforces `max_concurrent`.
    slots: Option<Arc<Semaphore>>,
    connection: Arc<ConnectionSettings>,
}

/// Why a call failed, after every retry that could help.
pub(crate) struct CallError {
    pub(crate) error: ModelError,
    /// Changes to the request that may help, with the likeliest first.
    pub(crate) workarounds: Vec<Workaround>,
}

impl Endpoint {
    pub(crate) fn new(url: Url, connection: ConnectionSettings) -> Result<Self, SettingError> {
        Ok(Self {
            client: connection.client(&url)?,
            secrets: connection.secrets(&url),
            slots: connection.slots(&url),
            url,
            connection: Arc::new(connection),
        })
    }

    /// Returns an endpoint for another URL of the same server.
    pub(crate) fn with_url(&self, url: Url) -> Self {
        Self { url, ..self.clone() }
    }

    pub(crate) fn secrets(&self) -> Vec<String> {
        let mut secrets = self.secrets.clone();
        if let Some(credentials) = &self.connection.credentials {
            secrets.extend(credentials.secrets());
        }
        secrets
    }

    /// Sends `body` until a complete reply arrives, or until another attempt cannot help.
    pub(crate) async fn call<P: ReplyParser>(
        &self,
        body: Bytes,
        progress: &mut ModelProgress,
    ) -> Result<ModelReply, CallError> {
        progress.sending(&body);
        let mut retries = Retries::new(self.connection.max_retries);
        loop {
            let mut error = match self.with_limits(self.attempt::<P>(body.clone(), progress)).await
            {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let delay = retries.next_delay(&error);
            let workarounds = mem::take(&mut error.workarounds);
            let error = error.into_model_error(&self.url, &self.secrets());
            let Some(delay) = delay else { return Err(CallError { error, workarounds }) };
            progress.retrying(&error, delay).await;
            tokio::time::sleep(delay).await;
        }
    }

    /// Sends `body` once, and parses the whole response as JSON.
    pub(crate) async fn fetch<T: DeserializeOwned>(&self, body: Bytes) -> Result<T, ModelError> {
        let fetch = async {
            let response = self.send(body).await?;
            serde_json::from_slice(&self.read_body(response).await?)
                .map_err(|error| AttemptError::new(Kind::Broken, error.to_string()))
        };
        let result = self.with_limits(fetch).await;
        result.map_err(|error| error.into_model_error(&self.url, &self.secrets()))
    }

    /// Runs one attempt within `max_concurrent` and `timeout`.
    async fn with_limits<T>(
        &self,
        attempt: impl Future<Output = Result<T, AttemptError>>,
    ) -> Result<T, AttemptError> {
        // The wait for a slot does not count against the timeout.
        let _slot = match &self.slots {
            Some(slots) => Some(slots.acquire().await),
            None => None,
        };
        let limit = self.connection.timeout;
        match timeout(limit, attempt).await {
            Ok(result) => result,
            Err(_) => Err(AttemptError::new(Kind::TimedOut, format!("`timeout` is {limit:?}"))),
        }
    }

    async fn attempt<P: ReplyParser>(
        &self,
        body: Bytes,
        progress: &mut ModelProgress,
    ) -> Result<ModelReply, AttemptError> {
        let response = self.send(body).await?;
        let mut parser = P::default();
        // The response's headers decide, since some servers ignore a request to stream.
        let Some(framing) = Framing::of(response.headers()) else {
            parser.feed(&self.read_body(response).await?)?;
            return finish(parser, progress);
        };
        let mut frames = pin!(framing.frames(self.chunks(response)));
        while !parser.is_closed() {
            match frames.next().await {
                Some(Ok(data)) => progress.text(parser.feed(&data)?).await,
                Some(Err(error)) if !parser.is_complete() => return Err(error),
                _ => return finish(parser, progress),
            }
        }
        _ = timeout(DRAIN_TIMEOUT, frames.next()).await;
        finish(parser, progress)
    }

    /// Posts `body`, and returns the response if it has a success status.
    async fn send(&self, body: Bytes) -> Result<Response, AttemptError> {
        let mut request = self.client.post(self.url.clone()).body(body).build()?;
        if let Some(credentials) = &self.connection.credentials {
            credentials.authorize(&mut request).await?;
        }
        let mut response =
            with_idle_timeout(self.connection.idle_timeout, self.client.execute(request)).await?;
        let status = response.status();
        if !status.is_success() {
            let headers = mem::take(response.headers_mut());
            let body = self.read_body(response).await.unwrap_or_default();
            return Err(AttemptError::from_response(status, &headers, &body));
        }
        Ok(response)
    }

    async fn read_body(&self, response: Response) -> Result<Vec<u8>, AttemptError> {
        self.chunks(response).map_ok(Vec::from).try_concat().await
    }

    /// Streams a response's body, within `idle_timeout` and the limit on its size.
    fn chunks(
        &self,
        response: Response,
    ) -> impl Stream<Item = Result<Bytes, AttemptError>> + use<> {
        let idle = self.connection.idle_timeout;
        let chunks = stream::try_unfold(response, move |mut response| async move {
            let chunk = with_idle_timeout(idle, response.chunk()).await?;
            Ok::<_, AttemptError>(chunk.map(|chunk| (chunk, response)))
        });
        let mut received = 0;
        chunks.map(move |chunk| {
            let chunk = chunk?;
            received += chunk.len();
            if received > MAX_REPLY_BYTES {
                return Err(AttemptError::new(Kind::Broken, "it is larger than 64 MiB").permanent());
            }
            Ok(chunk)
        })
    }
}

/// Returns the parser's reply. The tokens of an unusable reply are still counted, since they have
/// been paid for.
fn finish(
    parser: impl ReplyParser,
    progress: &mut ModelProgress,
) -> Result<ModelReply, AttemptError> {
    let usage = parser.usage();
    let result = parser.finish();
    if result.is_err() {
        progress.spend(usage.unwrap_or_default());
    }
    result
}

async fn with_idle_timeout<T>(
    idle: Duration,
    read: impl Future<Output = reqwest::Result<T>>,
) -> Result<T, AttemptError> {
    let Ok(result) = timeout(idle, read).await else {
        let detail = format!("nothing came in the `idle_timeout` of {idle:?}");
        return Err(AttemptError::new(Kind::TimedOut, detail));
    };
    Ok(result?)
}
