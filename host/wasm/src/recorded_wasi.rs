//! Records the clock readings, random numbers and HTTP responses that an agent or a selector sees.
//!
//! A resumed or replayed run calls these plugins again from the start of their turn, and they must
//! take the same path as before. So they get the recorded values first, and live ones after those.

mod exchange;
mod http;
mod seen;

use std::{
    convert::Infallible,
    fmt,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use folkmoot_core::role::{Context, Observations, TurnError};
use parking_lot::Mutex;
use serde_json::json;
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtxBuilder};

use seen::Seen;

/// After this many readings in one call the clocks become coarse, which limits the record's size.
const READING_LIMIT: usize = 10_000;
/// The smallest step of a coarse clock, in nanoseconds.
const COARSE_STEP: u64 = 10_000_000;

/// The clocks, the random numbers and the network of one call of an agent or a selector.
pub struct RecordedWasi {
    observations: Observations,
    /// The turn's seed, which anyone who has the journal can work out.
    seed: [u8; 32],
    /// A run of revision 0 recorded neither random numbers nor coarse readings. To repeat one, the
    /// random numbers derive from `seed`, and the clocks stop at [`READING_LIMIT`].
    is_revision_0: bool,
    started: Instant,
    /// In a replay, no request may be sent.
    is_replay: bool,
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
    /// How many HTTP requests it has made.
    requests: usize,
}

#[derive(Clone, Copy)]
enum Clock {
    Wall,
    Monotonic,
}

impl RecordedWasi {
    /// Starts at the beginning of the turn that this context belongs to.
    pub fn new(context: &Context) -> Arc<Self> {
        let recorded = Self {
            observations: Observations::of(context),
            seed: context.seed(),
            is_revision_0: !Observations::of(context).include_randomness(),
            started: Instant::now(),
            is_replay: context.is_replay(),
            state: Mutex::default(),
        };
        recorded.load_section();
        Arc::new(recorded)
    }

    /// Stores what the guest has seen since its last step, and starts the next section of its
    /// [`Observations`]. Call this before each step, and when the guest returns.
    pub async fn end_section(&self) -> Result<(), TurnError> {
        self.save().await?;
        self.observations.next_section();
        self.load_section();
        Ok(())
    }

    /// Stores what the guest has seen. That must be done before anything that it does as a result.
    pub async fn save(&self) -> Result<(), TurnError> {
        let seen = {
            let mut state = self.state.lock();
            if state.unsaved.is_empty() {
                return Ok(());
            }
            let continues = state.records;
            state.records = continues.saturating_add(1);
            Seen { continues, ..std::mem::take(&mut state.unsaved) }
        };
        self.observations.record(json!(seen)).await
    }

    /// Loads what the guest saw after this step when the turn ran before, if the turn got this far.
    fn load_section(&self) {
        let mut state = self.state.lock();
        let (recorded, records) = Seen::join(self.observations.recorded().iter());
        state.recorded = recorded;
        state.records = records;
        state.random = None;
    }

    /// Replaces the clocks and the random numbers of a guest's WASI context.
    pub fn install(self: &Arc<Self>, wasi: &mut WasiCtxBuilder) {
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

impl fmt::Debug for RecordedWasi {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("RecordedWasi").finish_non_exhaustive()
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
