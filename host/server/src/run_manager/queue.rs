//! Shares the server's slots and its queue fairly among users.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

pub(super) struct Queue {
    max_queued: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    free_slots: usize,
    queued: usize,
    is_closed: bool,
    /// Only those who have a ticket. All runs with no user count as one user's.
    users: HashMap<Option<String>, UserRuns>,
    /// This rises with each ticket and each slot that is given out.
    clock: u64,
}

#[derive(Default)]
struct UserRuns {
    running: usize,
    last_served: u64,
    /// The signal of each ticket that waits, by the ticket's number.
    waiting: BTreeMap<u64, CancellationToken>,
}

/// A run's place in the queue, and later its slot. Dropping it frees whichever it has.
pub(super) struct Ticket {
    queue: Arc<Queue>,
    user: Option<String>,
    number: u64,
    slot_signal: CancellationToken,
}

impl Queue {
    pub(super) fn new(max_runs: usize, max_queued: usize) -> Self {
        Self { max_queued, state: Mutex::new(State { free_slots: max_runs, ..State::default() }) }
    }

    /// Returns `None` if the queue has no room for this user.
    pub(super) fn join(self: &Arc<Self>, user: Option<&str>) -> Option<Ticket> {
        let user = user.map(Into::into);
        let mut state = self.state.lock();
        state.has_room(&user, self.max_queued).then(|| self.issue(&mut state, user))
    }

    pub(super) fn join_even_if_full(self: &Arc<Self>, user: Option<&str>) -> Ticket {
        self.issue(&mut self.state.lock(), user.map(Into::into))
    }

    /// Gives out no more slots.
    pub(super) fn close(&self) {
        self.state.lock().is_closed = true;
    }

    fn issue(self: &Arc<Self>, state: &mut State, user: Option<String>) -> Ticket {
        state.clock += 1;
        let number = state.clock;
        let slot_signal = CancellationToken::new();
        state.users.entry(user.clone()).or_default().waiting.insert(number, slot_signal.clone());
        state.queued += 1;
        state.give_out_slot();
        Ticket { queue: Arc::clone(self), user, number, slot_signal }
    }
}

impl State {
    /// A full queue still takes a user who has less than an equal share of it, up to twice its size.
    fn has_room(&self, user: &Option<String>, max_queued: usize) -> bool {
        if self.free_slots > 0 || self.queued < max_queued {
            return true;
        }
        let own = self.users.get(user).map_or(0, |runs| runs.waiting.len());
        let others = self.users.iter().filter(|(name, runs)| *name != user && runs.is_waiting());
        own < max_queued.div_ceil(others.count() + 1) && self.queued < 2 * max_queued
    }

    /// The slot goes to the user with the fewest, and among those to the one who has waited longest.
    fn give_out_slot(&mut self) {
        if self.is_closed || self.free_slots == 0 {
            return;
        }
        let waiting = self.users.values_mut().filter(|runs| runs.is_waiting());
        let rank = |runs: &&mut UserRuns| {
            (runs.running, runs.last_served, runs.waiting.keys().next().copied())
        };
        if let Some(runs) = waiting.min_by_key(rank)
            && let Some((_, slot_signal)) = runs.waiting.pop_first()
        {
            self.clock += 1;
            self.free_slots -= 1;
            self.queued -= 1;
            runs.running += 1;
            runs.last_served = self.clock;
            slot_signal.cancel();
        }
    }
}

impl UserRuns {
    fn is_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }
}

impl Ticket {
    pub(super) fn has_slot(&self) -> bool {
        self.slot_signal.is_cancelled()
    }

    pub(super) async fn wait_for_slot(&self) {
        self.slot_signal.cancelled().await;
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let state = &mut *self.queue.state.lock();
        let Some(runs) = state.users.get_mut(&self.user) else { return };
        if runs.waiting.remove(&self.number).is_some() {
            state.queued -= 1;
        } else {
            runs.running -= 1;
            state.free_slots += 1;
        }
        if runs.running == 0 && !runs.is_waiting() {
            state.users.remove(&self.user);
        }
        state.give_out_slot();
    }
}
