//! Sends a plugin's `wasi:http` requests through the granted [`Network`]. Wasmtime's default would
//! send them anywhere.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use folkmoot_wasm::{
    RecordedWasi,
    network::{FetchError, Network, RESPONSE_LIMIT, Response},
};
use http_body_util::{BodyExt as _, Full, Limited};
use parking_lot::Mutex;
use reqwest::Url;
use tokio::sync::Semaphore;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use super::{HostCall, HostChannel, TRANSFER_LIMIT};

/// The most requests that one instance may have under way at once.
const PARALLEL_LIMIT: usize = 4;

/// One instance's use of the network.
pub(super) struct HttpClient(Arc<ClientInner>);

struct ClientInner {
    network: Arc<Network>,
    /// Only the roles that run again on resume have this.
    recorded: Option<Arc<RecordedWasi>>,
    host: HostChannel,
    slots: Semaphore,
    bytes_received: AtomicUsize,
    last_denial: Mutex<Option<String>>,
}

type IoFuture = Box<dyn Future<Output = Result<(), Error>> + Send>;

impl HttpClient {
    pub(super) fn new(
        network: Arc<Network>,
        recorded: Option<Arc<RecordedWasi>>,
        host: HostChannel,
    ) -> Self {
        Self(Arc::new(ClientInner {
            network,
            recorded,
            host,
            slots: Semaphore::new(PARALLEL_LIMIT),
            bytes_received: 0.into(),
            last_denial: Mutex::default(),
        }))
    }

    /// Returns why a request was last denied, with the line of the team file that would allow it.
    pub(super) fn last_denial(&self) -> Option<String> {
        self.0.last_denial.lock().clone()
    }
}

impl WasiHttpHooks for HttpClient {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        _: Option<RequestOptions>,
        _: IoFuture,
    ) -> Box<dyn Future<Output = Result<(http::Response<WasiBody>, IoFuture), Error>> + Send> {
        let client = Arc::clone(&self.0);
        Box::new(async move {
            let response = client.send(request).await?;
            Ok((response, Box::new(async { Ok(()) }) as IoFuture))
        })
    }
}

impl ClientInner {
    async fn send(
        &self,
        request: http::Request<WasiBody>,
    ) -> Result<http::Response<WasiBody>, Error> {
        let (parts, body) = request.into_parts();
        let url: Url = parts.uri.to_string().parse().map_err(|_| Error::HttpRequestUriInvalid)?;
        let _slot = self.slots.acquire().await;
        let body = Limited::new(body, TRANSFER_LIMIT).collect().await;
        let body = body.map_err(|_| Error::HttpRequestBodySize(None))?.to_bytes();

        let mut request = reqwest::Request::new(parts.method, url);
        *request.headers_mut() = parts.headers;
        if !body.is_empty() {
            *request.body_mut() = Some(body.into());
        }
        let result = match &self.recorded {
            Some(recorded) => {
                let save = || self.host.call(|reply| HostCall::SaveObservations { reply });
                recorded.fetch_once(request, |request| self.fetch(request), save).await
            }
            None => self.fetch(request).await,
        };
        match result {
            Ok(response) => Ok(response
                .map(|body| Full::new(body.into()).map_err(|never| match never {}).boxed_unsync())),
            Err(FetchError::Denied(denial)) => {
                *self.last_denial.lock() = Some(denial);
                Err(Error::HttpRequestDenied)
            }
            Err(FetchError::Failed(cause)) => Err(Error::InternalError(Some(cause))),
        }
    }

    async fn fetch(&self, request: reqwest::Request) -> Result<Response, FetchError> {
        let response = self.network.fetch(request).await?;
        let size = response.body().len() + 1024;
        if self.bytes_received.fetch_add(size, Ordering::Relaxed) + size > RESPONSE_LIMIT {
            return Err(FetchError::Failed("one call may fetch 64 MiB in all".into()));
        }
        Ok(response)
    }
}
