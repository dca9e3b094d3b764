//! `wasi:http` for plugins, which on its own would send anywhere.

use std::sync::{
    Arc, Mutex, PoisonError,
    atomic::{AtomicUsize, Ordering},
};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use http_body_util::{BodyExt as _, Full, Limited};
use serde_json::json;
use tokio::sync::Semaphore;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use super::{Ambient, TRANSFER_LIMIT};
use crate::network::{Network, RESPONSE_LIMIT};

/// How many of an instance's requests are under way at once.
const AT_ONCE: usize = 4;

/// One instance's use of the network.
#[derive(Clone)]
pub(crate) struct Web(Arc<Traffic>);

struct Traffic {
    network: Arc<Network>,
    /// Records each outcome, for a role that may be run again.
    ambient: Option<Arc<Ambient>>,
    slots: Semaphore,
    received: AtomicUsize,
    /// The guest learns only that it was denied.
    denial: Mutex<Option<String>>,
}

type Sending = Box<dyn Future<Output = Result<(), Error>> + Send>;

impl Web {
    pub(super) fn new(network: Arc<Network>, ambient: Option<Arc<Ambient>>) -> Self {
        Self(Arc::new(Traffic {
            network,
            ambient,
            slots: Semaphore::new(AT_ONCE),
            received: 0.into(),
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
        let url = parts.uri.to_string().parse().map_err(|_| Error::HttpRequestUriInvalid)?;
        if let Err(denial) = self.network.allow(&url) {
            *self.denial.lock().unwrap_or_else(PoisonError::into_inner) = Some(denial);
            return Err(Error::HttpRequestDenied);
        }
        let _slot = self.slots.acquire().await;
        let body = Limited::new(body, TRANSFER_LIMIT)
            .collect()
            .await
            .map_err(|_| Error::HttpRequestBodySize(None))?
            .to_bytes();
        let hash = blake3::Hasher::new()
            .update(format!("{} {url} ", parts.method).as_bytes())
            .update(&body)
            .finalize();

        let mut request = reqwest::Request::new(parts.method, url);
        (*request.headers_mut(), *request.body_mut()) =
            (parts.headers, (!body.is_empty()).then(|| body.into()));
        let result = self.network.fetch(request).await.and_then(|response| {
            let size = response.body().len() + 1024;
            let fits = self.received.fetch_add(size, Ordering::Relaxed) + size <= RESPONSE_LIMIT;
            fits.then_some(response).ok_or_else(|| "one call may fetch 64 MiB in all".into())
        });
        if let Some(ambient) = &self.ambient {
            let outcome = result.as_ref().map(|response| {
                json!({ "head": crate::network::head(response), "body": BASE64_STANDARD.encode(response.body()) })
            });
            ambient.note_exchange(json!({ "request": &hash.to_hex()[..32], "outcome": outcome }));
        }
        let response = result.map_err(|cause| Error::InternalError(Some(cause)))?;
        Ok(response
            .map(|body| Full::new(body.into()).map_err(|never| match never {}).boxed_unsync()))
    }
}
