//! A response whose body is still arriving, and from which secrets are redacted as it does.

use std::{
    fmt,
    future::poll_fn,
    mem,
    sync::Arc,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use futures_util::{StreamExt as _, stream::BoxStream};
use reqwest::{
    StatusCode, Url,
    header::{self, HeaderMap, HeaderValue},
};

use super::{FetchError, RESPONSE_LIMIT, Response, Secret};

/// A response that is read piece by piece.
pub struct Incoming {
    status: StatusCode,
    headers: HeaderMap,
    /// This is `None` once the body has ended.
    body: Option<BoxStream<'static, reqwest::Result<Bytes>>>,
    url: Url,
    secrets: Arc<[Secret]>,
    /// The start of a line, held back because a secret in it may be incomplete. If a secret has
    /// several lines, this is the whole body so far.
    held: Vec<u8>,
}

impl Incoming {
    pub(super) fn new(mut response: reqwest::Response, url: Url, secrets: Arc<[Secret]>) -> Self {
        let headers = mem::take(response.headers_mut());
        let mut incoming = Self {
            status: response.status(),
            headers: HeaderMap::new(),
            body: Some(response.bytes_stream().boxed()),
            url,
            secrets,
            held: Vec::new(),
        };
        for (name, value) in &headers {
            let value = match *name {
                header::TRANSFER_ENCODING | header::CONNECTION => continue,
                header::CONTENT_LENGTH => Ok(value.clone()),
                _ => HeaderValue::try_from(incoming.redact(value.as_bytes().into())),
            };
            if let Ok(value) = value {
                incoming.headers.append(name, value);
            }
        }
        incoming
    }

    /// The response's status.
    pub fn status(&self) -> StatusCode {
        self.status
    }

    /// The response's headers. `Content-Length` is that of the body before redaction.
    pub fn headers(&self) -> &HeaderMap {
        &self.headers
    }

    /// Whether the body may differ from what the server sent, and so from its `Content-Length`.
    pub fn is_redacted(&self) -> bool {
        !self.secrets.is_empty()
    }

    /// How many bytes have arrived and are held back.
    pub fn held_bytes(&self) -> usize {
        self.held.len()
    }

    /// Polls for the next piece of the body, which is never empty. `None` is the end.
    pub fn poll_data(&mut self, task: &mut Context) -> Poll<Result<Option<Vec<u8>>, FetchError>> {
        while let Some(body) = &mut self.body {
            let complete = match ready!(body.poll_next_unpin(task)).transpose()? {
                Some(bytes) => self.take_complete_part(&bytes)?,
                None => {
                    self.body = None;
                    mem::take(&mut self.held)
                }
            };
            if !complete.is_empty() {
                return Poll::Ready(Ok(Some(self.redact(complete))));
            }
        }
        Poll::Ready(Ok(None))
    }

    /// Adds these bytes to those held back, and returns as many as can be redacted now.
    fn take_complete_part(&mut self, bytes: &[u8]) -> Result<Vec<u8>, FetchError> {
        if !self.is_redacted() {
            return Ok(bytes.into());
        }
        let newline = if self.secrets.iter().any(Secret::spans_lines) {
            None
        } else {
            bytes.iter().rposition(|byte| *byte == b'\n')
        };
        let Some(newline) = newline else {
            self.held.extend(bytes);
            ensure_within_limit(&self.held)?;
            return Ok(Vec::new());
        };
        let (lines, rest) = bytes.split_at(newline + 1);
        self.held.extend(lines);
        Ok(mem::replace(&mut self.held, rest.into()))
    }

    fn redact(&self, bytes: Vec<u8>) -> Vec<u8> {
        self.secrets.iter().fold(bytes, |bytes, secret| secret.redact(bytes, &self.url))
    }

    /// Reads the whole body, and corrects `Content-Length` to match it.
    pub(super) async fn into_whole(mut self) -> Result<Response, FetchError> {
        let mut body = Vec::new();
        while let Some(data) = poll_fn(|task| self.poll_data(task)).await? {
            body.extend(data);
            ensure_within_limit(&body)?;
        }
        if !body.is_empty() && self.headers.contains_key(header::CONTENT_LENGTH) {
            self.headers.insert(header::CONTENT_LENGTH, body.len().into());
        }
        let mut response = Response::new(body);
        *response.status_mut() = self.status;
        *response.headers_mut() = self.headers;
        Ok(response)
    }
}

impl fmt::Debug for Incoming {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Incoming").field("status", &self.status).finish_non_exhaustive()
    }
}

fn ensure_within_limit(bytes: &[u8]) -> Result<(), FetchError> {
    if bytes.len() > RESPONSE_LIMIT {
        return Err(FetchError::Failed("the response is larger than the limit of 64 MiB".into()));
    }
    Ok(())
}
