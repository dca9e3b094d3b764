//! Where a job's clock readings and random numbers come from.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use folkmoot_wasm::RecordedWasi;
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtxBuilder, random::Deterministic};

/// The start of 2026, in seconds since 1970.
const FIXED_TIME: Duration = Duration::from_secs(1_767_225_600);

pub(crate) enum Clocks {
    System(MonotonicClock),
    /// For an agent or a selector, which must see the same things when its turn runs again.
    Recorded(Arc<RecordedWasi>),
    /// For making the image. Every machine must make the same one, or a worker could not use the
    /// variables that another has saved. Files have no times then either, and are listed in order.
    Fixed,
}

impl Clocks {
    pub(super) fn install(&self, wasi: &mut WasiCtxBuilder) {
        match self {
            Self::System(clock) => _ = wasi.monotonic_clock(*clock),
            Self::Recorded(recorded) => recorded.install(wasi),
            Self::Fixed => {
                let random = Deterministic::new((0..=u8::MAX).collect());
                wasi.wall_clock(FixedClock).monotonic_clock(FixedClock).secure_random(random);
            }
        }
    }
}

/// A clock that can go on from an earlier script's, so that a reading in a variable stays valid.
#[derive(Clone, Copy)]
pub(crate) struct MonotonicClock {
    started: Instant,
    first_reading: Duration,
}

impl MonotonicClock {
    pub(crate) fn starting_at(first_reading: Duration) -> Self {
        Self { started: Instant::now(), first_reading }
    }

    pub(crate) fn read(self) -> Duration {
        self.first_reading.saturating_add(self.started.elapsed())
    }
}

impl HostMonotonicClock for MonotonicClock {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        self.read().as_nanos().try_into().unwrap_or(u64::MAX)
    }
}

struct FixedClock;

impl HostMonotonicClock for FixedClock {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        0
    }
}

impl HostWallClock for FixedClock {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        FIXED_TIME
    }
}
