//! Keeps credentials until shortly before they expire.

use std::time::{Duration, SystemTime};

use tokio::sync::Mutex;

/// How long before their end credentials are replaced.
const MARGIN: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub(super) struct Expiring<T> {
    pub(super) value: T,
    pub(super) expiry: SystemTime,
}

pub(super) struct Cache<T>(Mutex<Option<Expiring<T>>>);

impl<T: Clone> Cache<T> {
    pub(super) fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// Callers that come together share one fetch. If it fails, what is still valid is used.
    pub(super) async fn get(
        &self,
        fetch: impl Future<Output = Result<Expiring<T>, String>>,
    ) -> Result<T, String> {
        let mut kept = self.0.lock().await;
        let valid_for = |span| {
            let lasting = kept.as_ref().filter(|kept| kept.expiry > SystemTime::now() + span);
            lasting.map(|kept| kept.value.clone())
        };
        if let Some(value) = valid_for(MARGIN) {
            return Ok(value);
        }
        match fetch.await {
            Ok(fresh) => Ok(kept.insert(fresh).value.clone()),
            Err(error) => valid_for(Duration::ZERO).ok_or(error),
        }
    }
}
