//! Who holds how much memory, and who may have more.
//!
//! An instance keeps its memory while it waits for more, or for a tool that it has called. If all
//! could use the whole pool, all could end up waiting for each other. So part of it is a reserve,
//! which goes to one *call* at a time: an outermost instance with those nested in it. That call can
//! finish, which frees the reserve for the next.

use std::collections::{BTreeMap, HashMap};

use tokio::sync::oneshot;

/// Enough for an agent plugin, its script and that script's plugin tool, at their default limits.
const LARGEST_RESERVE: u64 = 2 << 30;

/// Of an instance. They ascend, so a lower one is older.
pub(super) type Id = u64;

pub(super) struct Ledger {
    pub(super) limit: u64,
    used: u64,
    next_id: Id,
    instances: HashMap<Id, Instance>,
    /// The bytes of each call, by its outermost instance.
    calls: HashMap<Id, u64>,
    /// The call that has the reserve.
    privileged: Option<Id>,
    /// Those that wait for memory, oldest first.
    requests: BTreeMap<Id, Request>,
    /// Those that wait for a slot, each with the means to let it go without one.
    queued: HashMap<Id, oneshot::Sender<()>>,
}

struct Instance {
    call: Id,
    caller: Option<Id>,
    bytes: u64,
    /// How many instances it is waiting for.
    nested: u32,
}

struct Request {
    call: Id,
    bytes: u64,
    answer: oneshot::Sender<bool>,
}

impl Ledger {
    pub(super) fn new(limit: u64) -> Self {
        Self {
            limit,
            used: 0,
            next_id: 0,
            instances: HashMap::new(),
            calls: HashMap::new(),
            privileged: None,
            requests: BTreeMap::new(),
            queued: HashMap::new(),
        }
    }

    pub(super) fn open(&mut self, caller: Option<Id>) -> Id {
        let id = self.next_id;
        self.next_id += 1;
        let mut call = id;
        if let Some(caller) = caller.and_then(|caller| self.instances.get_mut(&caller)) {
            caller.nested += 1;
            call = caller.call;
        }
        self.instances.insert(id, Instance { call, caller, bytes: 0, nested: 0 });
        id
    }

    /// Its caller must still be open.
    pub(super) fn close(&mut self, id: Id) {
        let Some(Instance { call, caller, bytes, .. }) = self.instances.remove(&id) else { return };
        self.used -= bytes;
        match caller.and_then(|caller| self.instances.get_mut(&caller)) {
            Some(caller) => {
                caller.nested -= 1;
                *self.calls.entry(call).or_default() -= bytes;
            }
            None => _ = self.calls.remove(&call),
        }
        self.withdraw(id);
    }

    pub(super) fn request(&mut self, id: Id, bytes: u64) -> oneshot::Receiver<bool> {
        let (answer, answered) = oneshot::channel();
        let instance = &self.instances[&id];
        if instance.bytes.saturating_add(bytes) > self.limit {
            _ = answer.send(false);
        } else {
            self.requests.insert(id, Request { call: instance.call, bytes, answer });
            self.settle();
        }
        answered
    }

    /// Notes that it waits for a slot.
    pub(super) fn queue(&mut self, id: Id) -> oneshot::Receiver<()> {
        let (go_ahead, told) = oneshot::channel();
        self.queued.insert(id, go_ahead);
        self.settle();
        told
    }

    /// Notes that it waits for nothing.
    pub(super) fn withdraw(&mut self, id: Id) {
        self.requests.remove(&id);
        self.queued.remove(&id);
        self.settle();
    }

    /// Answers each request that can be answered now.
    fn settle(&mut self) {
        if self.used <= self.unreserved() {
            self.privileged = None;
        }
        for id in Vec::from_iter(self.requests.keys().copied()) {
            let Request { call, bytes, .. } = self.requests[&id];
            if self.admit(call, bytes) {
                self.used += bytes;
                *self.calls.entry(call).or_default() += bytes;
                self.instances.entry(id).and_modify(|instance| instance.bytes += bytes);
                self.answer(id, true);
            }
        }
        if !self.requests.is_empty() {
            self.prevent_deadlock();
        }
    }

    /// Whether the call may have these bytes. It is given the reserve if it needs it.
    fn admit(&mut self, call: Id, bytes: u64) -> bool {
        if bytes > self.limit - self.used {
            return false;
        }
        let reserved = self.privileged.and_then(|call| self.calls.get(&call)).unwrap_or(&0);
        self.used - reserved + bytes <= self.unreserved()
            || *self.privileged.get_or_insert(call) == call
    }

    fn prevent_deadlock(&mut self) {
        let is_privileged = |id: &Id| Some(self.instances[id].call) == self.privileged;
        for (_, go_ahead) in self.queued.extract_if(|id, _| is_privileged(id)) {
            _ = go_ahead.send(());
        }
        let is_running = |(id, instance): (&Id, &Instance)| {
            instance.nested == 0 && !self.requests.contains_key(id) && !self.queued.contains_key(id)
        };
        if self.instances.iter().any(is_running) {
            return;
        }
        // Nobody will free anything, so one must fail: a call that even the reserve did not satisfy.
        let mut waiting = self.requests.keys().copied();
        if let Some(id) = waiting.clone().rfind(is_privileged).or_else(|| waiting.next_back()) {
            self.answer(id, false);
        }
    }

    fn answer(&mut self, id: Id, is_granted: bool) {
        if let Some(request) = self.requests.remove(&id) {
            _ = request.answer.send(is_granted);
        }
    }

    fn unreserved(&self) -> u64 {
        self.limit - (self.limit / 2).min(LARGEST_RESERVE)
    }
}
