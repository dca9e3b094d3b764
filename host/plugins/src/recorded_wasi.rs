//! Records the clock readings, random numbers and HTTP responses that an agent or a selector sees.
//!
//! A resumed or replayed run calls these plugins again from the start of their turn, and they must
//! take the same path as before. So they get the recorded values first, and live ones after those.

mod exchange;
mod seen;

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use folkmoot_core::role::{Context, Observations};
use parking_lot::Mutex;
use serde_json::{Value, json};
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtxBuilder};

pub(crate) use exchange::Exchange;
use seen::Seen;

/// After this many readings in one call the clocks become coarse, which limits the record's size.
const READING_LIMIT: usize = 10_000;
/// The smallest step of a coarse clock, in nanoseconds.
const COARSE_STEP: u64 = 10_000_000;

pub(crate) struct RecordedWasi {
    /// The turn's seed, which anyone who has the journal can work out.
    seed: [u8; 32],
    /// A run of revision 0 recorded neither random numbers nor coarse readings. To repeat one, the
    /// random numbers derive from `seed`, and the clocks stop at [`READING_LIMIT`].
    is_revision_0: bool,
    started: Instant,
    /// In a replay, no request may be sent.
    pub(crate) is_replay: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// What the guest has seen that is not in the journal yet.
    unsaved: Seen,
    /// What it saw from here until its next step when the turn ran before.
    recorded: Seen,
    /// How many records have been stored since its last step.
    records: u32,
    /// How many times it has read a clock.
    readings: usize,
    /// The source of its random numbers until its next step. This is made at first use.
    random: Option<blake3::OutputReader>,
    /// The latest reading of each [`Clock`].
    latest: [u64; 2],
    /// How far the recorded monotonic clock is ahead of this call's own.
    offset: u64,
}

#[derive(Clone, Copy)]
enum Clock {
    Wall,
    Monotonic,
}

impl RecordedWasi {
    pub(crate) fn new(context: &Context) -> Arc<Self> {
        let recorded = Self {
            seed: context.seed(),
            is_revision_0: !Observations::of(context).include_randomness(),
            started: Instant::now(),
            is_replay: context.is_replay(),
            state: Mutex::default(),
        };
        recorded.load_section(context);
        Arc::new(recorded)
    }

    /// Loads what the guest saw after this step when the turn ran before, if the turn got this far.
    pub(crate) fn load_section(&self, context: &Context) {
        let mut state = self.state.lock();
        let (recorded, records) = Seen::join(Observations::of(context).recorded().iter());
        state.recorded = recorded;
        state.records = records;
        state.random = None;
    }

    /// Replaces the clocks and the random numbers of a guest's WASI context.
    pub(crate) fn install(self: &Arc<Self>, wasi: &mut WasiCtxBuilder) {
        let stream =
            |purpose: &[u8]| blake3::Hasher::new_keyed(&self.seed).update(purpose).finalize_xof();
        let random = |purpose: &[u8]| {
            if self.is_revision_0 {
                Random::Derived(Box::new(stream(purpose)))
            } else {
                Random::Recorded(Arc::clone(self))
            }
        };
        // This seed is for hash tables, and WASI needs it whether or not the guest reads it. It is
        // derived, because recording it would add a write to every turn.
        let mut hash_seed = [0; 16];
        stream(b"hash").fill(&mut hash_seed);
        wasi.secure_random(random(b"secure"))
            .insecure_random(random(b"insecure"))
            .insecure_random_seed(u128::from_le_bytes(hash_seed))
            .wall_clock(RecordedClock(Arc::clone(self)))
            .monotonic_clock(RecordedClock(Arc::clone(self)));
    }

    /// Takes the recorded exchange of the request with this hash, if there is one.
    pub(crate) fn take_exchange(&self, request_hash: &str) -> Option<Exchange> {
        let recorded = &mut self.state.lock().recorded.http;
        let index = recorded.iter().position(|exchange| exchange.request_hash == request_hash)?;
        Some(recorded.remove(index))
    }

    pub(crate) fn add_exchange(&self, exchange: Exchange) {
        self.state.lock().unsaved.add_exchange(exchange);
    }

    /// Returns a record of what the guest has seen since the last call, if it has seen anything.
    pub(crate) fn take_observations(&self) -> Option<Value> {
        let mut state = self.state.lock();
        if state.unsaved.is_empty() {
            return None;
        }
        let seen = Seen { continues: state.records, ..std::mem::take(&mut state.unsaved) };
        state.records = state.records.saturating_add(1);
        Some(json!(seen))
    }

    /// A new key is drawn after each step, so the journal does not reveal future numbers.
    fn fill_random(&self, bytes: &mut [u8]) {
        let State { random, recorded, unsaved, .. } = &mut *self.state.lock();
        let stream = random.get_or_insert_with(|| {
            let key = recorded.random.unwrap_or_else(|| {
                let mut key = [0; 32];
                getrandom::fill(&mut key).expect("the system has random numbers");
                *unsaved.random.insert(key)
            });
            blake3::Hasher::new_keyed(&key).finalize_xof()
        });
        stream.fill(bytes);
    }

    fn read(&self, clock: Clock) -> u64 {
        let mut state = self.state.lock();
        let now = if state.readings < READING_LIMIT {
            state.readings += 1;
            state.recorded.clock.pop_front().unwrap_or_else(|| {
                let now = self.now(clock, &mut state);
                state.unsaved.clock.push_back(now);
                now
            })
        } else if self.is_revision_0 {
            state.latest[clock as usize]
        } else {
            self.read_coarsely(clock, &mut state)
        };
        state.latest[clock as usize] = now;
        now
    }

    fn read_coarsely(&self, clock: Clock, state: &mut State) -> u64 {
        let recorded = &mut state.recorded.coarse[clock as usize];
        if let Some((reading, times)) = recorded.pop_front() {
            if times > 1 {
                recorded.push_front((reading, times - 1));
            }
            return reading;
        }
        let latest = state.latest[clock as usize];
        let now = self.now(clock, state);
        let now = if now.abs_diff(latest) < COARSE_STEP { latest } else { now };
        let unsaved = &mut state.unsaved.coarse[clock as usize];
        match unsaved.back_mut() {
            Some((reading, times)) if *reading == now => *times += 1,
            _ => unsaved.push_back((now, 1)),
        }
        now
    }

    fn now(&self, clock: Clock, state: &mut State) -> u64 {
        let nanos = |time: Duration| time.as_nanos().try_into().unwrap_or(u64::MAX);
        match clock {
            Clock::Wall => nanos(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()),
            // This clock continues from the last reading, which may be a recorded one.
            Clock::Monotonic => {
                let elapsed = nanos(self.started.elapsed());
                state.offset =
                    state.offset.max(state.latest[clock as usize].saturating_sub(elapsed));
                elapsed.saturating_add(state.offset)
            }
        }
    }
}

struct RecordedClock(Arc<RecordedWasi>);

impl HostWallClock for RecordedClock {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        Duration::from_nanos(self.0.read(Clock::Wall))
    }
}

impl HostMonotonicClock for RecordedClock {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        self.0.read(Clock::Monotonic)
    }
}

/// Both kinds use BLAKE3's output stream, because `rand`'s standard generator may change in any
/// version.
enum Random {
    Recorded(Arc<RecordedWasi>),
    Derived(Box<blake3::OutputReader>),
}

impl rand_core::TryRng for Random {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        rand_core::utils::next_word_via_fill(self)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        rand_core::utils::next_word_via_fill(self)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        match self {
            Self::Recorded(recorded) => recorded.fill_random(bytes),
            Self::Derived(stream) => stream.fill(bytes),
        }
        Ok(())
    }
}
