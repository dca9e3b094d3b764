//! Clocks and random numbers for agents and selectors, which must be able to run again just as
//! they ran before. Random numbers derive from the turn's seed, and clock readings
//! and HTTP responses are recorded.

use std::{
    convert::Infallible,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant, SystemTime},
};

use serde_json::{Value, json};
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtxBuilder};

/// After this many readings in one call the clocks stand still, which bounds the record.
const READING_LIMIT: usize = 10_000;

pub(crate) struct Ambient {
    seed: [u8; 32],
    began: Instant,
    tape: Mutex<Tape>,
}

#[derive(Default)]
struct Tape {
    /// In nanoseconds, from both clocks, in the order read.
    unsaved: Vec<u64>,
    exchanges: Vec<Value>,
    count: usize,
    /// The latest reading of each [`Clock`].
    latest: [u64; 2],
}

#[derive(Clone, Copy)]
enum Clock {
    Wall,
    Monotonic,
}

impl Ambient {
    pub(crate) fn new(seed: [u8; 32]) -> Arc<Self> {
        Arc::new(Self { seed, began: Instant::now(), tape: Mutex::default() })
    }

    pub(super) fn install(self: &Arc<Self>, wasi: &mut WasiCtxBuilder) {
        let stream =
            |purpose: &[u8]| blake3::Hasher::new_keyed(&self.seed).update(purpose).finalize_xof();
        let mut hash_seed = [0; 16];
        stream(b"hash").fill(&mut hash_seed);
        wasi.secure_random(Random(stream(b"secure")))
            .insecure_random(Random(stream(b"insecure")))
            .insecure_random_seed(u128::from_le_bytes(hash_seed))
            .wall_clock(Recorded(Arc::clone(self)))
            .monotonic_clock(Recorded(Arc::clone(self)));
    }

    pub(super) fn note_exchange(&self, exchange: Value) {
        self.tape().exchanges.push(exchange);
    }

    /// What the guest has seen since this was last called, if anything.
    pub(crate) fn take_observations(&self) -> Option<Value> {
        let Tape { unsaved, exchanges, .. } = &mut *self.tape();
        let (clock, http) = (std::mem::take(unsaved), std::mem::take(exchanges));
        (!clock.is_empty() || !http.is_empty()).then(|| json!({ "clock": clock, "http": http }))
    }

    fn read(&self, clock: Clock) -> u64 {
        let mut tape = self.tape();
        if tape.count < READING_LIMIT {
            let now = match clock {
                Clock::Wall => SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
                Clock::Monotonic => self.began.elapsed(),
            };
            let now = now.as_nanos().try_into().unwrap_or(u64::MAX);
            tape.count += 1;
            tape.latest[clock as usize] = now;
            tape.unsaved.push(now);
        }
        tape.latest[clock as usize]
    }

    fn tape(&self) -> MutexGuard<'_, Tape> {
        self.tape.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Recorded(Arc<Ambient>);

impl HostWallClock for Recorded {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        Duration::from_nanos(self.0.read(Clock::Wall))
    }
}

impl HostMonotonicClock for Recorded {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        self.0.read(Clock::Monotonic)
    }
}

/// BLAKE3's output stream, which unlike `rand`'s standard generator is the same in every version.
struct Random(blake3::OutputReader);

impl rand_core::TryRng for Random {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        rand_core::utils::next_word_via_fill(self)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        rand_core::utils::next_word_via_fill(self)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.0.fill(bytes);
        Ok(())
    }
}
