//! Clocks and random numbers for agents and selectors, which must be able to run again just as
//! they ran before. Both come from the system, and are recorded with the HTTP responses.

use std::{
    convert::Infallible,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant, SystemTime},
};

use folkmoot_core::role::{Context, Observations};
use serde_json::{Value, json};
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtxBuilder};

use super::{exchange::Exchange, seen::Seen};

/// After this many readings in one call the clocks move in steps, which bounds the record.
const READING_LIMIT: usize = 10_000;
/// The least of those steps, in nanoseconds.
const COARSE_STEP: u64 = 10_000_000;

pub(crate) struct Ambient {
    /// The turn's seed, which anyone who has the journal can work out.
    seed: [u8; 32],
    /// Whether the run is of a revision that recorded neither random numbers nor coarse readings.
    /// To repeat such a run, the former derive from `seed`, and the clocks stop at the limit.
    is_derived: bool,
    began: Instant,
    /// Whether the network is out of reach.
    pub(super) is_replay: bool,
    tape: Mutex<Tape>,
}

#[derive(Default)]
struct Tape {
    /// What it has seen that is not in the journal yet.
    unsaved: Seen,
    /// What it saw from here to its next step when the turn was run before.
    recorded: Seen,
    /// How many records hold what it saw since its last step.
    records: u32,
    count: usize,
    /// The random numbers until its next step, once it has asked for some.
    random: Option<blake3::OutputReader>,
    /// The latest reading of each [`Clock`].
    latest: [u64; 2],
    /// How far the recorded monotonic clock is ahead of this call's own.
    lead: u64,
}

#[derive(Clone, Copy)]
enum Clock {
    Wall,
    Monotonic,
}

impl Ambient {
    pub(crate) fn new(context: &Context) -> Arc<Self> {
        let ambient = Self {
            seed: context.seed(),
            is_derived: !Observations::of(context).include_randomness(),
            began: Instant::now(),
            is_replay: context.is_replay(),
            tape: Mutex::default(),
        };
        ambient.rewind(context);
        Arc::new(ambient)
    }

    /// Lets the guest see again what it saw after this step before, if it has been here.
    pub(crate) fn rewind(&self, context: &Context) {
        let mut tape = self.tape();
        (tape.recorded, tape.records) = Seen::join(Observations::of(context).recorded().iter());
        tape.random = None;
    }

    pub(super) fn install(self: &Arc<Self>, wasi: &mut WasiCtxBuilder) {
        let stream =
            |purpose: &[u8]| blake3::Hasher::new_keyed(&self.seed).update(purpose).finalize_xof();
        let random = |purpose: &[u8]| {
            if self.is_derived {
                Random::Derived(Box::new(stream(purpose)))
            } else {
                Random::Recorded(Arc::clone(self))
            }
        };
        // This is for hash tables, and is set whether or not the guest reads it. Recording it would
        // add a write to every turn.
        let mut hash_seed = [0; 16];
        stream(b"hash").fill(&mut hash_seed);
        wasi.secure_random(random(b"secure"))
            .insecure_random(random(b"insecure"))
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
        self.tape().unsaved.add_exchange(exchange);
    }

    /// What the guest has seen since this was last called, if anything.
    pub(crate) fn take_observations(&self) -> Option<Value> {
        let mut tape = self.tape();
        if tape.unsaved.is_empty() {
            return None;
        }
        let seen = Seen { continues: tape.records, ..std::mem::take(&mut tape.unsaved) };
        tape.records = tape.records.saturating_add(1);
        Some(json!(seen))
    }

    /// Each step has a key of its own, so the journal tells nothing of the numbers to come.
    fn fill_random(&self, bytes: &mut [u8]) {
        let Tape { random, recorded, unsaved, .. } = &mut *self.tape();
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
        let mut tape = self.tape();
        let now = if tape.count < READING_LIMIT {
            tape.count += 1;
            tape.recorded.clock.pop_front().unwrap_or_else(|| {
                let now = self.now(clock, &mut tape);
                tape.unsaved.clock.push_back(now);
                now
            })
        } else if self.is_derived {
            tape.latest[clock as usize]
        } else {
            self.read_coarsely(clock, &mut tape)
        };
        tape.latest[clock as usize] = now;
        now
    }

    fn read_coarsely(&self, clock: Clock, tape: &mut Tape) -> u64 {
        let recorded = &mut tape.recorded.coarse[clock as usize];
        if let Some((reading, times)) = recorded.pop_front() {
            if times > 1 {
                recorded.push_front((reading, times - 1));
            }
            return reading;
        }
        let latest = tape.latest[clock as usize];
        let now = self.now(clock, tape);
        let now = if now.abs_diff(latest) < COARSE_STEP { latest } else { now };
        let unsaved = &mut tape.unsaved.coarse[clock as usize];
        match unsaved.back_mut() {
            Some((reading, times)) if *reading == now => *times += 1,
            _ => unsaved.push_back((now, 1)),
        }
        now
    }

    fn now(&self, clock: Clock, tape: &mut Tape) -> u64 {
        let nanos = |time: Duration| time.as_nanos().try_into().unwrap_or(u64::MAX);
        match clock {
            Clock::Wall => nanos(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()),
            // It goes on from the last reading, which may be one from the record.
            Clock::Monotonic => {
                let own = nanos(self.began.elapsed());
                tape.lead = tape.lead.max(tape.latest[clock as usize].saturating_sub(own));
                own.saturating_add(tape.lead)
            }
        }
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
enum Random {
    Recorded(Arc<Ambient>),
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
            Self::Recorded(ambient) => ambient.fill_random(bytes),
            Self::Derived(stream) => stream.fill(bytes),
        }
        Ok(())
    }
}
