//! Keeps credentials until shortly before they expire.

use std::time::{Duration, SystemTime};

use tokio::sync::Mutex;

/// Credentials are replaced this long before they expire.
const MARGIN: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub(super) struct Expiring<T> {
    pub(super) value: T,
    pub(super) expiry: SystemTime,
}

pub(super) struct Cache<T> {
    entry: Mutex<Option<Expiring<T>>>,
}

impl<T: Clone> Cache<T> {
    pub(super) fn new() -> Self {
        Self { entry: Mutex::new(None) }
    }

    /// Returns the cached value, or else fetches a new one. Concurrent callers share one fetch. If
    /// that fails, a value that has not yet expired is still used.
    pub(super) async fn get(
        &self,
        fetch: impl Future<Output = Result<Expiring<T>, String>>,
    ) -> Result<T, String> {
        let mut entry = self.entry.lock().await;
        let valid_for = |duration| match &*entry {
            Some(cached) if cached.expiry > SystemTime::now() + duration => {
                Some(cached.value.clone())
            }
            _ => None,
        };
        if let Some(value) = valid_for(MARGIN) {
            return Ok(value);
        }
        match fetch.await {
            Ok(fresh) => Ok(entry.insert(fresh).value.clone()),
            Err(error) => valid_for(Duration::ZERO).ok_or(error),
        }
    }
}
