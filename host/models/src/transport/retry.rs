//! Decides whether a call is retried, and how long to wait first.

use std::time::Duration;

use backon::{BackoffBuilder as _, ExponentialBackoff, ExponentialBuilder};
use folkmoot_core::types::ModelErrorKind;

use crate::attempt_error::{AttemptError, MAX_WAIT};

/// Providers count requests and tokens by the minute.
const RATE_WINDOW: Duration = Duration::from_secs(60);
/// The backoff after a rate limit is this many times longer than after any other error.
const RATE_FACTOR: u32 = 4;

/// The retries that one call has left.
pub(super) struct Retries {
    left: u32,
    backoff: ExponentialBackoff,
    /// The total wait for rate limits. It is `None` until the first rate limit.
    rate_limit_wait: Option<Duration>,
}

impl Retries {
    pub(super) fn new(max_retries: u32) -> Self {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(500))
            .with_max_delay(Duration::from_secs(8))
            .with_max_times(max_retries as usize)
            .with_jitter()
            .build();
        Self { left: max_retries, backoff, rate_limit_wait: None }
    }

    /// Returns the wait before the next attempt, or `None` if the call is not retried.
    pub(super) fn next_delay(&mut self, error: &AttemptError) -> Option<Duration> {
        if !error.is_retryable || error.wait.is_some_and(|wait| wait > MAX_WAIT) {
            return None;
        }
        self.left = self.left.checked_sub(1)?;
        let backoff = self.backoff.next()?;
        if error.kind != ModelErrorKind::RateLimited {
            return Some(error.wait.unwrap_or(backoff));
        }
        let waited = self.rate_limit_wait.unwrap_or_default();
        let mut delay = error.wait.unwrap_or(backoff * RATE_FACTOR);
        // The last attempt waits until the whole window has passed. The exception is a wait that
        // the server named, if this is the first rate limit.
        let trusts_server = error.wait.is_some() && self.rate_limit_wait.is_none();
        if self.left == 0 && !trusts_server {
            delay = delay.max(RATE_WINDOW.saturating_sub(waited));
        }
        self.rate_limit_wait = Some(waited + delay);
        Some(delay)
    }
}

#[cfg(test)]
mod tests {
    use std::iter;

    use super::*;

    fn waits(
        max_retries: u32,
        kind: ModelErrorKind,
        server_wait: Option<Duration>,
    ) -> Vec<Duration> {
        let mut error = AttemptError::new(kind, "");
        error.wait = server_wait;
        let mut retries = Retries::new(max_retries);
        iter::from_fn(|| retries.next_delay(&error)).collect()
    }

    #[test]
    fn a_rate_limit_is_not_given_up_within_its_window() {
        let second = Some(Duration::from_secs(1));
        for (max_retries, server_wait) in
            [(1, None), (4, None), (9, None), (2, second), (4, second)]
        {
            let waits = waits(max_retries, ModelErrorKind::RateLimited, server_wait);
            assert_eq!(waits.len(), max_retries as usize);
            assert!(waits.iter().sum::<Duration>() >= RATE_WINDOW, "{waits:?}");
        }
        assert_eq!(waits(1, ModelErrorKind::RateLimited, second), [Duration::from_secs(1)]);
        assert!(waits(4, ModelErrorKind::Unavailable, None).iter().sum::<Duration>() < RATE_WINDOW);
    }
}
