//! How long to wait before a call is tried again.

use std::time::Duration;

use backon::{BackoffBuilder as _, ExponentialBackoff, ExponentialBuilder};
use folkmoot_core::types::ModelErrorKind;

use super::Failure;

/// A server that asks for a longer wait than this is not retried.
pub(super) const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// Providers count requests and tokens by the minute.
const RATE_WINDOW: Duration = Duration::from_secs(60);
/// How many times longer a rate limit is waited for than any other failure.
const RATE_FACTOR: u32 = 4;

/// The retries of one call.
pub(super) struct Retries {
    left: u32,
    backoff: ExponentialBackoff,
    /// All that has been waited for a rate limit, once one has been met.
    limited_for: Option<Duration>,
}

impl Retries {
    pub(super) fn new(max_retries: u32) -> Self {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(500))
            .with_max_delay(Duration::from_secs(8))
            .with_max_times(max_retries as usize)
            .with_jitter()
            .build();
        Self { left: max_retries, backoff, limited_for: None }
    }

    /// The wait before the next attempt, if there is to be one.
    pub(super) fn after(&mut self, failure: &Failure) -> Option<Duration> {
        if !failure.retry || failure.wait.is_some_and(|wait| wait > LONGEST_WAIT) {
            return None;
        }
        self.left = self.left.checked_sub(1)?;
        let backoff = self.backoff.next()?;
        if failure.kind != ModelErrorKind::RateLimited {
            return Some(failure.wait.unwrap_or(backoff));
        }
        let waited = self.limited_for.unwrap_or_default();
        let mut delay = failure.wait.unwrap_or(backoff * RATE_FACTOR);
        // The last try comes after the window, unless the server's own figure has yet to fail.
        let trusts_server = failure.wait.is_some() && self.limited_for.is_none();
        if self.left == 0 && !trusts_server {
            delay = delay.max(RATE_WINDOW.saturating_sub(waited));
        }
        self.limited_for = Some(waited + delay);
        Some(delay)
    }
}

#[cfg(test)]
mod tests {
    use std::iter;

    use super::*;

    fn waits(max_retries: u32, kind: ModelErrorKind, asked: Option<Duration>) -> Vec<Duration> {
        let mut failure = Failure::new(kind, "");
        failure.wait = asked;
        let mut retries = Retries::new(max_retries);
        iter::from_fn(|| retries.after(&failure)).collect()
    }

    #[test]
    fn a_rate_limit_is_not_given_up_within_its_window() {
        let second = Some(Duration::from_secs(1));
        for (max_retries, asked) in [(1, None), (4, None), (9, None), (2, second), (4, second)] {
            let waits = waits(max_retries, ModelErrorKind::RateLimited, asked);
            assert_eq!(waits.len(), max_retries as usize);
            assert!(waits.iter().sum::<Duration>() >= RATE_WINDOW, "{waits:?}");
        }
        assert_eq!(waits(1, ModelErrorKind::RateLimited, second), [Duration::from_secs(1)]);
        assert!(waits(4, ModelErrorKind::Unavailable, None).iter().sum::<Duration>() < RATE_WINDOW);
    }
}
