//! A script's HTTP requests, of which several may be under way at once.
//!
//! `guest/_sandbox/web/connection.py` is the other side.

use std::{
    collections::HashMap,
    future::poll_fn,
    mem,
    sync::Arc,
    task::{Context, Poll, ready},
    time::Duration,
};

use folkmoot_wasm::network::{Incoming, Network, SendError};
use reqwest::header::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    task::JoinSet,
};
use wasmtime::{Result, ensure};

/// The most requests of a script that wait for a response at once. Its others are queued.
const PARALLEL_LIMIT: usize = 64;
/// The most responses that a script may leave unread, each of which may hold a connection.
const UNREAD_LIMIT: usize = 256;
/// The most requests that a script may have started and not finished.
const REQUEST_LIMIT: usize = 2000;
/// The most bytes of requests and responses that the host holds for one script.
const HELD_LIMIT: usize = 128 << 20;
const TOO_MUCH_HELD: &str = "more than 128 MiB of requests and responses are under way at once";

/// A request without its body. Header values are bytes, because they need not be UTF-8.
#[derive(Deserialize)]
pub(super) struct RequestHead {
    method: String,
    url: String,
    headers: Vec<(String, Vec<u8>)>,
}

/// The next part of a response. `End` and `Failed` are the last.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Event {
    Head {
        status: u16,
        headers: Vec<(String, Vec<u8>)>,
        /// Whether `Content-Length` may be wrong, because secrets are redacted from the body.
        is_redacted: bool,
    },
    Data {
        #[serde(skip)]
        bytes: Vec<u8>,
    },
    End,
    Failed {
        reason: String,
        was_connected: bool,
    },
}

/// The requests of one script, by id. Dropping this cancels them.
pub(super) struct Exchanges {
    network: Arc<Network>,
    permits: Arc<Semaphore>,
    open: HashMap<u64, Exchange>,
    last_id: u64,
}

enum Exchange {
    /// The set has one task, which it aborts when it is dropped.
    Sending {
        task: JoinSet<Result<Connected, SendError>>,
        size: usize,
    },
    Receiving(Box<Incoming>),
}

/// A response that the script has not yet been told of.
struct Connected {
    response: Incoming,
    _permit: Option<OwnedSemaphorePermit>,
}

impl Exchanges {
    pub(super) fn new(network: Arc<Network>) -> Self {
        let permits = Arc::new(Semaphore::new(PARALLEL_LIMIT));
        Self { network, permits, open: HashMap::new(), last_id: 0 }
    }

    /// Starts a request, and returns its id.
    pub(super) fn send(&mut self, head: &RequestHead, body: &[u8]) -> Result<u64> {
        let size = head.size() + body.len();
        ensure!(self.open.len() < REQUEST_LIMIT, "{REQUEST_LIMIT} requests are already under way");
        let unread = self.open.values().filter(|open| matches!(open, Exchange::Receiving(_)));
        ensure!(
            unread.count() < UNREAD_LIMIT,
            "{UNREAD_LIMIT} responses are open; read or close them"
        );
        ensure!(self.held_bytes() + size <= HELD_LIMIT, TOO_MUCH_HELD);
        let request = head.with_body(body)?;

        let network = Arc::clone(&self.network);
        let permits = Arc::clone(&self.permits);
        let mut task = JoinSet::new();
        task.spawn(async move {
            let permit = permits.acquire_owned().await.ok();
            Ok(Connected { response: network.send(request).await?, _permit: permit })
        });
        self.last_id += 1;
        self.open.insert(self.last_id, Exchange::Sending { task, size });
        Ok(self.last_id)
    }

    /// Returns the next event of any of these requests, or `None` if the time runs out first.
    ///
    /// Without a valid time of its own, the wait is bounded by the script's time limit.
    pub(super) async fn receive(
        &mut self,
        ids: &[u64],
        seconds: Option<f64>,
    ) -> Option<(u64, Event)> {
        let timeout = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let ids = &ids[..ids.len().min(REQUEST_LIMIT)];
        let mut next = poll_fn(|task| self.poll_any(ids, task));
        match timeout {
            // A timer would round this up to a millisecond, on each pass of the script's event loop.
            Some(Duration::ZERO) => {
                tokio::select! {
                    biased;
                    found = &mut next => Some(found),
                    () = tokio::task::yield_now() => None,
                }
            }
            Some(timeout) => tokio::time::timeout(timeout, next).await.ok(),
            None => Some(next.await),
        }
    }

    pub(super) fn close(&mut self, id: u64) {
        self.open.remove(&id);
    }

    fn poll_any(&mut self, ids: &[u64], task: &mut Context) -> Poll<(u64, Event)> {
        let mut held = self.held_bytes();
        for &id in ids {
            let Some(exchange) = self.open.get_mut(&id) else {
                return Poll::Ready((id, Event::failed("the connection is closed")));
            };
            held -= exchange.held_bytes();
            let mut polled = exchange.poll(task);
            held += exchange.held_bytes();
            if held > HELD_LIMIT {
                polled = Poll::Ready(Event::failed(TOO_MUCH_HELD));
            }
            if let Poll::Ready(event) = polled {
                if matches!(event, Event::End | Event::Failed { .. }) {
                    self.close(id);
                }
                return Poll::Ready((id, event));
            }
        }
        Poll::Pending
    }

    fn held_bytes(&self) -> usize {
        self.open.values().map(Exchange::held_bytes).sum()
    }
}

impl Exchange {
    fn poll(&mut self, context: &mut Context) -> Poll<Event> {
        Poll::Ready(match self {
            Self::Sending { task, .. } => match ready!(task.poll_join_next(context)) {
                Some(Ok(Ok(connected))) => {
                    let head = Event::head(&connected.response);
                    *self = Self::Receiving(Box::new(connected.response));
                    head
                }
                Some(Ok(Err(SendError { error, was_connected }))) => {
                    Event::Failed { reason: error.to_string(), was_connected }
                }
                Some(Err(_)) | None => Event::failed("the request was cancelled"),
            },
            Self::Receiving(response) => match ready!(response.poll_data(context)) {
                Ok(Some(bytes)) => Event::Data { bytes },
                Ok(None) => Event::End,
                Err(error) => Event::failed(error),
            },
        })
    }

    fn held_bytes(&self) -> usize {
        match self {
            Self::Sending { size, .. } => *size,
            Self::Receiving(response) => response.held_bytes(),
        }
    }
}

impl Event {
    fn head(response: &Incoming) -> Self {
        let headers = response.headers().iter();
        Self::Head {
            status: response.status().as_u16(),
            headers: headers
                .map(|(name, value)| (name.to_string(), value.as_bytes().into()))
                .collect(),
            is_redacted: response.is_redacted(),
        }
    }

    fn failed(reason: impl ToString) -> Self {
        Self::Failed { reason: reason.to_string(), was_connected: true }
    }

    /// Takes the bytes of a `Data` event, which are sent after its JSON.
    pub(super) fn take_data(&mut self) -> Vec<u8> {
        if let Self::Data { bytes } = self { mem::take(bytes) } else { Vec::new() }
    }
}

impl RequestHead {
    fn size(&self) -> usize {
        let headers: usize =
            self.headers.iter().map(|(name, value)| name.len() + value.len()).sum();
        self.method.len() + self.url.len() + headers
    }

    fn with_body(&self, body: &[u8]) -> Result<reqwest::Request> {
        let mut request = reqwest::Request::new(self.method.parse()?, self.url.parse()?);
        for (name, value) in &self.headers {
            let value = HeaderValue::from_bytes(value)?;
            request.headers_mut().try_append(HeaderName::try_from(name)?, value)?;
        }
        if !body.is_empty() {
            *request.body_mut() = Some(body.to_vec().into());
        }
        Ok(request)
    }
}
