//! Clocks and random numbers for agents and selectors, which must be able to run again just as
//! they ran before. Random numbers derive from the turn's seed, and clock readings
//! and HTTP responses are recorded.

use std::{
    collections::VecDeque,
    convert::Infallible,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant, SystemTime},
};

use folkmoot_core::Context;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtxBuilder};

use super::exchange::Exchange;

/// After this many readings in one call the clocks stand still, which bounds the record.
const READING_LIMIT: usize = 10_000;

pub(crate) struct Ambient {
    seed: [u8; 32],
    began: Instant,
    /// Whether the network is out of reach.
    pub(super) is_replay: bool,
    tape: Mutex<Tape>,
}

#[derive(Default)]
struct Tape {
    unsaved: Seen,
    /// What it saw from here to its next step when the turn was run before.
    recorded: Seen,
    count: usize,
    /// The latest reading of each [`Clock`].
    latest: [u64; 2],
    /// How far the recorded monotonic clock is ahead of this call's own.
    lead: u64,
}

/// What a guest saw between two steps. Journals hold this.
#[derive(Default, Serialize, Deserialize)]
struct Seen {
    /// In nanoseconds, from both clocks, in the order read.
    clock: VecDeque<u64>,
    http: Vec<Exchange>,
}

#[derive(Clone, Copy)]
enum Clock {
    Wall,
    Monotonic,
}

impl Ambient {
    pub(crate) fn new(context: &Context) -> Arc<Self> {
        let (seed, is_replay) = (context.seed(), context.is_replay());
        let ambient = Self { seed, began: Instant::now(), is_replay, tape: Mutex::default() };
        ambient.rewind(context);
        Arc::new(ambient)
    }

    /// Lets the guest see again what it saw after this step before, if it has been here.
    pub(crate) fn rewind(&self, context: &Context) {
        let before = context.observed_before().and_then(|seen| Seen::deserialize(seen).ok());
        self.tape().recorded = before.unwrap_or_default();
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

    /// What came of the request with this hash before.
    pub(super) fn recall_exchange(&self, request: &str) -> Option<Exchange> {
        let recorded = &mut self.tape().recorded.http;
        recorded
            .iter()
            .position(|exchange| exchange.request == request)
            .map(|place| recorded.remove(place))
    }

    pub(super) fn note_exchange(&self, exchange: Exchange) {
        self.tape().unsaved.http.push(exchange);
    }

    /// What the guest has seen since this was last called, if anything.
    pub(crate) fn take_observations(&self) -> Option<Value> {
        let seen = std::mem::take(&mut self.tape().unsaved);
        (!seen.clock.is_empty() || !seen.http.is_empty()).then(|| json!(seen))
    }

    fn read(&self, clock: Clock) -> u64 {
        let mut tape = self.tape();
        let latest = tape.latest[clock as usize];
        if tape.count == READING_LIMIT {
            return latest;
        }
        let now = tape.recorded.clock.pop_front().unwrap_or_else(|| {
            let nanos = |time: Duration| time.as_nanos().try_into().unwrap_or(u64::MAX);
            match clock {
                Clock::Wall => nanos(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()),
                // It goes on from the last reading, which may be one from the record.
                Clock::Monotonic => {
                    tape.lead = tape.lead.max(latest.saturating_sub(nanos(self.began.elapsed())));
                    nanos(self.began.elapsed()).saturating_add(tape.lead)
                }
            }
        });
        tape.count += 1;
        tape.latest[clock as usize] = now;
        tape.unsaved.clock.push_back(now);
        now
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
