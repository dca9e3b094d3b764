//! `wasi:http` for plugins, which on its own would send anywhere.

use std::sync::{
    Arc, Mutex, PoisonError,
    atomic::{AtomicUsize, Ordering},
};

use http_body_util::{BodyExt as _, Full, Limited};
use reqwest::Url;
use tokio::sync::{Semaphore, mpsc, oneshot};
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use super::{
    Ambient, Request, TRANSFER_LIMIT,
    exchange::{Exchange, Outcome},
};
use crate::network::{Network, RESPONSE_LIMIT, Refusal};

/// How many of an instance's requests are under way at once.
const AT_ONCE: usize = 4;
/// How many an agent or a selector may make, since each is recorded.
const RECORD_LIMIT: usize = 10_000;

/// One instance's use of the network.
#[derive(Clone)]
pub(crate) struct Web(Arc<Traffic>);

struct Traffic {
    network: Arc<Network>,
    /// Records each outcome, for a role that may be run again.
    ambient: Option<Arc<Ambient>>,
    host: mpsc::Sender<Request>,
    slots: Semaphore,
    received: AtomicUsize,
    noted: AtomicUsize,
    /// The guest learns only that it was denied.
    denial: Mutex<Option<String>>,
}

type Sending = Box<dyn Future<Output = Result<(), Error>> + Send>;

impl Web {
    pub(super) fn new(
        network: Arc<Network>,
        ambient: Option<Arc<Ambient>>,
        host: mpsc::Sender<Request>,
    ) -> Self {
        Self(Arc::new(Traffic {
            network,
            ambient,
            host,
            slots: Semaphore::new(AT_ONCE),
            received: 0.into(),
            noted: 0.into(),
            denial: Mutex::default(),
        }))
    }

    /// The last request that was refused, with the line that would allow it.
    pub(crate) fn denial(&self) -> Option<String> {
        self.0.denial.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl WasiHttpHooks for Web {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        _: Option<RequestOptions>,
        _: Sending,
    ) -> Box<dyn Future<Output = Result<(http::Response<WasiBody>, Sending), Error>> + Send> {
        let traffic = Arc::clone(&self.0);
        Box::new(async move {
            Ok((traffic.exchange(request).await?, Box::new(async { Ok(()) }) as Sending))
        })
    }
}

impl Traffic {
    async fn exchange(
        &self,
        request: http::Request<WasiBody>,
    ) -> Result<http::Response<WasiBody>, Error> {
        let (parts, body) = request.into_parts();
        let url: Url = parts.uri.to_string().parse().map_err(|_| Error::HttpRequestUriInvalid)?;
        let _slot = self.slots.acquire().await;
        let body = Limited::new(body, TRANSFER_LIMIT).collect().await;
        let body = body.map_err(|_| Error::HttpRequestBodySize(None))?.to_bytes();
        let hash = blake3::Hasher::new()
            .update(format!("{} {url} ", parts.method).as_bytes())
            .update(&body)
            .finalize();

        let mut request = reqwest::Request::new(parts.method, url);
        (*request.headers_mut(), *request.body_mut()) =
            (parts.headers, (!body.is_empty()).then(|| body.into()));
        let outcome = match &self.ambient {
            Some(ambient) => self.fetch_once(ambient, &hash.to_hex()[..32], request).await,
            None => self.fetch(request).await,
        };
        match outcome {
            Ok(response) => Ok(response
                .map(|body| Full::new(body.into()).map_err(|never| match never {}).boxed_unsync())),
            Err(Refusal::Denied(denial)) => {
                *self.denial.lock().unwrap_or_else(PoisonError::into_inner) = Some(denial);
                Err(Error::HttpRequestDenied)
            }
            Err(Refusal::Failed(cause)) => Err(Error::InternalError(Some(cause))),
        }
    }

    /// From the record if it is there, and otherwise into it.
    async fn fetch_once(
        &self,
        ambient: &Ambient,
        hash: &str,
        request: reqwest::Request,
    ) -> Outcome {
        let is_too_many = self.noted.fetch_add(1, Ordering::Relaxed) >= RECORD_LIMIT;
        if let Some(exchange) = ambient.recall_exchange(hash) {
            return exchange.outcome();
        }
        if is_too_many {
            return Err(Refusal::Failed(format!("one call may make {RECORD_LIMIT} requests")));
        }
        if ambient.is_replay {
            return Err(Refusal::Failed("the recorded run did not make this request".into()));
        }
        // As with a tool call, a run that is resumed must not do it twice.
        let has_effects = !request.method().is_safe();
        if has_effects {
            ambient.note_exchange(Exchange::pending(hash.into()));
            self.save().await?;
        }
        let exchange = Exchange::new(hash.into(), &self.fetch(request).await);
        let outcome = exchange.outcome();
        ambient.note_exchange(exchange);
        if has_effects {
            self.save().await?;
        }
        outcome
    }

    async fn save(&self) -> Result<(), Refusal> {
        let (reply, saved) = oneshot::channel();
        _ = self.host.send(Request::Save(reply)).await;
        saved.await.map_err(|_| Refusal::Failed("the request could not be recorded".into()))
    }

    async fn fetch(&self, request: reqwest::Request) -> Outcome {
        let response = self.network.fetch(request).await?;
        let size = response.body().len() + 1024;
        let fits = self.received.fetch_add(size, Ordering::Relaxed) + size <= RESPONSE_LIMIT;
        fits.then_some(response)
            .ok_or_else(|| Refusal::Failed("one call may fetch 64 MiB in all".into()))
    }
}
