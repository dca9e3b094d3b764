//! Sends each request of an agent or a selector once, however often its turn runs.

use reqwest::{Body, Request};

use super::{RecordedWasi, exchange::Exchange};
use crate::network::{FetchError, Response};

/// The most requests in one call of an agent or a selector.
const REQUEST_LIMIT: usize = 10_000;

impl RecordedWasi {
    /// Returns the recorded result of this request. If there is none, sends it with `fetch` and
    /// records the result. `save` must lead to a call of [`save`](Self::save).
    pub async fn fetch_once<Fetched, Saved, Failure>(
        &self,
        request: Request,
        fetch: impl FnOnce(Request) -> Fetched,
        save: impl Fn() -> Saved,
    ) -> Result<Response, FetchError>
    where
        Fetched: Future<Output = Result<Response, FetchError>>,
        Saved: Future<Output = Result<(), Failure>>,
    {
        let hash = hash(&request);
        if let Some(exchange) = self.take_exchange(&hash) {
            return exchange.result();
        }
        if self.state.lock().requests > REQUEST_LIMIT {
            return Err(FetchError::Failed(format!("one call may make {REQUEST_LIMIT} requests")));
        }
        if self.is_replay {
            return Err(FetchError::Failed("the recorded run did not make this request".into()));
        }
        let not_recorded = |_| FetchError::Failed("the request could not be recorded".into());
        // Like a tool call, a request with side effects is recorded before it is sent, so that a
        // resumed run does not send it twice.
        let has_effects = !request.method().is_safe();
        if has_effects {
            self.state.lock().unsaved.add_exchange(Exchange::pending(hash.clone()));
            save().await.map_err(not_recorded)?;
        }
        let under_way = UnderWay { recorded: self, hash: Some(hash.clone()) };
        let exchange = Exchange::new(hash, &fetch(request).await);
        let result = exchange.result();
        under_way.finish(exchange);
        if has_effects {
            save().await.map_err(not_recorded)?;
        }
        result
    }

    /// Counts a request, and takes its recorded exchange if there is one.
    fn take_exchange(&self, hash: &str) -> Option<Exchange> {
        let mut state = self.state.lock();
        state.requests += 1;
        let recorded = &mut state.recorded.http;
        let index = recorded.iter().position(|exchange| exchange.request_hash == hash)?;
        Some(recorded.remove(index))
    }
}

/// A request that is recorded as failed if the guest gives up on it, as after its own timeout.
///
/// Without that record, a replay would give this request the response to a later, equal one.
struct UnderWay<'a> {
    recorded: &'a RecordedWasi,
    /// This is `None` once the request has finished.
    hash: Option<String>,
}

impl UnderWay<'_> {
    fn finish(mut self, exchange: Exchange) {
        self.hash = None;
        self.recorded.state.lock().unsaved.add_exchange(exchange);
    }
}

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        if let Some(hash) = self.hash.take() {
            let failure = Err(FetchError::Failed("the plugin cancelled this request".into()));
            self.recorded.state.lock().unsaved.add_exchange(Exchange::new(hash, &failure));
        }
    }
}

/// Journals store this hash, so it must not change.
fn hash(request: &Request) -> String {
    let hash = blake3::Hasher::new()
        .update(format!("{} {} ", request.method(), request.url()).as_bytes())
        .update(request.body().and_then(Body::as_bytes).unwrap_or_default())
        .finalize();
    hash.to_hex()[..32].into()
}
