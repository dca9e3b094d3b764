//! A script's HTTP requests, of which several may be under way at once.
//!
//! `guest/_sandbox/web/connection.py` and node's `library/fetch.js` are the other side.

use std::{
    collections::{HashMap, VecDeque},
    future::poll_fn,
    mem,
    sync::Arc,
    task::{Context, Poll, ready},
    time::{Duration, SystemTime},
};

use folkmoot_wasm::{
    RecordedWasi,
    network::{FetchError, Incoming, Network, RESPONSE_LIMIT, SendError},
};
use reqwest::{
    StatusCode,
    header::{HeaderMap, HeaderName, HeaderValue},
};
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
        /// The usual words for the status, such as `Not Found`.
        reason: &'static str,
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
        #[serde(skip)]
        is_denied: bool,
    },
}

/// The requests of one script, by id. Dropping this cancels them.
pub(super) struct Exchanges {
    network: Arc<Network>,
    /// Only an agent or a selector has this.
    recorded: Option<Arc<RecordedWasi>>,
    bytes_recorded: usize,
    permits: Arc<Semaphore>,
    open: HashMap<u64, Exchange>,
    last_id: u64,
    /// Why a request was last denied, with the line of the team file that would allow it.
    pub(super) last_denial: Option<String>,
}

enum Exchange {
    /// The set has one task, which it aborts when it is dropped.
    Sending {
        task: JoinSet<Result<Connected, SendError>>,
        size: usize,
    },
    Receiving(Box<Incoming>),
    /// A response that has been recorded whole.
    Recorded(VecDeque<Event>),
}

/// A response that the script has not yet been told of.
struct Connected {
    response: Incoming,
    _permit: Option<OwnedSemaphorePermit>,
}

impl Exchanges {
    pub(super) fn new(network: Arc<Network>, recorded: Option<Arc<RecordedWasi>>) -> Self {
        let permits = Arc::new(Semaphore::new(PARALLEL_LIMIT));
        // A variable may still hold an earlier script's response, whose id must not be used again.
        let last_id = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
        Self {
            network,
            recorded,
            bytes_recorded: 0,
            permits,
            open: HashMap::new(),
            last_id,
            last_denial: None,
        }
    }

    /// Starts a request, and returns its id.
    pub(super) async fn send(&mut self, head: &RequestHead, body: &[u8]) -> Result<u64> {
        let size = head.size() + body.len();
        ensure!(self.open.len() < REQUEST_LIMIT, "{REQUEST_LIMIT} requests are already under way");
        let unread = self.open.values().filter(|open| matches!(open, Exchange::Receiving(_)));
        ensure!(
            unread.count() < UNREAD_LIMIT,
            "{UNREAD_LIMIT} responses are open; read or close them"
        );
        ensure!(self.held_bytes() + size <= HELD_LIMIT, TOO_MUCH_HELD);
        let request = head.with_body(body)?;
        let exchange = match self.recorded.clone() {
            Some(recorded) => Exchange::Recorded(self.fetch_once(&recorded, request).await),
            None => self.start(request, size),
        };
        self.last_id += 1;
        self.open.insert(self.last_id, exchange);
        Ok(self.last_id)
    }

    fn start(&self, request: reqwest::Request, size: usize) -> Exchange {
        let network = Arc::clone(&self.network);
        let permits = Arc::clone(&self.permits);
        let mut task = JoinSet::new();
        task.spawn(async move {
            let permit = permits.acquire_owned().await.ok();
            Ok(Connected { response: network.send(request).await?, _permit: permit })
        });
        Exchange::Sending { task, size }
    }

    /// Waits for the whole response, so that requests end in the same order when a turn runs again.
    async fn fetch_once(
        &mut self,
        recorded: &RecordedWasi,
        request: reqwest::Request,
    ) -> VecDeque<Event> {
        let fetch = async |request| {
            let response = self.network.fetch(request).await?;
            self.bytes_recorded += response.body().len() + 1024;
            if self.bytes_recorded > RESPONSE_LIMIT {
                return Err(FetchError::Failed("one call may fetch 64 MiB in all".into()));
            }
            Ok(response)
        };
        match recorded.fetch_once(request, fetch, || recorded.save()).await {
            Ok(response) => {
                let head = Event::head(response.status(), response.headers(), true);
                [head, Event::Data { bytes: response.into_body() }, Event::End].into()
            }
            Err(FetchError::Denied(reason)) => {
                [Event::Failed { reason, was_connected: false, is_denied: true }].into()
            }
            Err(FetchError::Failed(reason)) => [Event::failed(reason)].into(),
        }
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
                if let Event::Failed { reason, is_denied: true, .. } = &event {
                    self.last_denial = Some(reason.clone());
                }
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
                    let response = Box::new(connected.response);
                    let head =
                        Event::head(response.status(), response.headers(), response.is_redacted());
                    *self = Self::Receiving(response);
                    head
                }
                Some(Ok(Err(SendError { error, was_connected }))) => {
                    let is_denied = matches!(error, FetchError::Denied(_));
                    Event::Failed { reason: error.to_string(), was_connected, is_denied }
                }
                Some(Err(_)) | None => Event::failed("the request was cancelled"),
            },
            Self::Receiving(response) => match ready!(response.poll_data(context)) {
                Ok(Some(bytes)) => Event::Data { bytes },
                Ok(None) => Event::End,
                Err(error) => Event::failed(error),
            },
            Self::Recorded(events) => events.pop_front().unwrap_or(Event::End),
        })
    }

    fn held_bytes(&self) -> usize {
        match self {
            Self::Sending { size, .. } => *size,
            Self::Receiving(response) => response.held_bytes(),
            // All of these together have a limit of their own.
            Self::Recorded(_) => 0,
        }
    }
}

impl Event {
    fn head(status: StatusCode, headers: &HeaderMap, is_redacted: bool) -> Self {
        let headers =
            headers.iter().map(|(name, value)| (name.to_string(), value.as_bytes().into()));
        let reason = status.canonical_reason().unwrap_or_default();
        Self::Head { status: status.as_u16(), reason, headers: headers.collect(), is_redacted }
    }

    fn failed(reason: impl ToString) -> Self {
        Self::Failed { reason: reason.to_string(), was_connected: true, is_denied: false }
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
