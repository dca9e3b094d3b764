//! A clock that can be paused, so that a wait for memory does not count toward a time limit.

use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use tokio::time::{Instant, sleep};

/// Keeps a sleeping task from spinning when the clock is paused just before its deadline.
const SHORTEST_SLEEP: Duration = Duration::from_millis(10);

pub(super) struct Clock(Mutex<State>);

struct State {
    /// The reading at `since`.
    reading: Duration,
    since: Instant,
    pauses: u32,
}

/// Holds the clock still until it is dropped.
pub(super) struct Paused<'a>(&'a Clock);

impl Default for Clock {
    fn default() -> Self {
        Self(Mutex::new(State { reading: Duration::ZERO, since: Instant::now(), pauses: 0 }))
    }
}

impl Clock {
    pub(super) fn now(&self) -> Duration {
        self.updated().reading
    }

    pub(super) fn pause(&self) -> Paused<'_> {
        self.updated().pauses += 1;
        Paused(self)
    }

    pub(super) async fn sleep_until(&self, deadline: Duration) {
        while let Some(left) = deadline.checked_sub(self.now()) {
            sleep(left.max(SHORTEST_SLEEP)).await;
        }
    }

    fn updated(&self) -> MutexGuard<'_, State> {
        let mut state = self.0.lock();
        let now = Instant::now();
        let passed = now - std::mem::replace(&mut state.since, now);
        if state.pauses == 0 {
            state.reading += passed;
        }
        state
    }
}

impl Drop for Paused<'_> {
    fn drop(&mut self) {
        self.0.updated().pauses -= 1;
    }
}
