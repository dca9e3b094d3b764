//! Tracks how much memory each instance holds, and decides which may have more.
//!
//! An instance keeps its memory while it waits for more, or for a tool that it has called. If every
//! instance could use the whole pool, they could all end up waiting for each other. So part of the
//! pool is a reserve, which goes to one *call* at a time. A call is an outermost instance together
//! with those nested in it. That call can finish, which frees the reserve for the next.

use std::collections::{BTreeMap, HashMap};

use tokio::sync::oneshot;

/// Enough for an agent plugin, its script and that script's plugin tool, at their default limits.
const LARGEST_RESERVE: u64 = 2 << 30;

/// Ids count upward, so an instance with a lower one is older.
pub(super) type InstanceId = u64;

pub(super) struct Ledger {
    pub(super) limit: u64,
    used: u64,
    next_id: InstanceId,
    instances: HashMap<InstanceId, Instance>,
    /// The bytes that each call holds, by the id of its outermost instance.
    calls: HashMap<InstanceId, u64>,
    /// The call that has the reserve.
    reserve_holder: Option<InstanceId>,
    /// The instances that are waiting for memory, oldest first.
    requests: BTreeMap<InstanceId, Request>,
    /// The instances that are waiting for a slot. The sender lets one run without a slot.
    waiting_for_slot: HashMap<InstanceId, oneshot::Sender<()>>,
}

struct Instance {
    call: InstanceId,
    caller: Option<InstanceId>,
    bytes: u64,
    /// How many instances it is waiting for.
    nested: u32,
}

struct Request {
    call: InstanceId,
    bytes: u64,
    reply: oneshot::Sender<bool>,
}

impl Ledger {
    pub(super) fn new(limit: u64) -> Self {
        Self {
            limit,
            used: 0,
            next_id: 0,
            instances: HashMap::new(),
            calls: HashMap::new(),
            reserve_holder: None,
            requests: BTreeMap::new(),
            waiting_for_slot: HashMap::new(),
        }
    }

    pub(super) fn open(&mut self, caller: Option<InstanceId>) -> InstanceId {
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

    /// The instance's caller must still be open.
    pub(super) fn close(&mut self, id: InstanceId) {
        let Some(Instance { call, caller, bytes, .. }) = self.instances.remove(&id) else { return };
        self.used -= bytes;
        match caller.and_then(|caller| self.instances.get_mut(&caller)) {
            Some(caller) => {
                caller.nested -= 1;
                *self.calls.entry(call).or_default() -= bytes;
            }
            None => _ = self.calls.remove(&call),
        }
        self.stop_waiting(id);
    }

    pub(super) fn request(&mut self, id: InstanceId, bytes: u64) -> oneshot::Receiver<bool> {
        let (reply, receiver) = oneshot::channel();
        let instance = &self.instances[&id];
        if instance.bytes.saturating_add(bytes) > self.limit {
            _ = reply.send(false);
        } else {
            self.requests.insert(id, Request { call: instance.call, bytes, reply });
            self.grant_requests();
        }
        receiver
    }

    /// Records that the instance is waiting for a slot.
    pub(super) fn wait_for_slot(&mut self, id: InstanceId) -> oneshot::Receiver<()> {
        let (sender, receiver) = oneshot::channel();
        self.waiting_for_slot.insert(id, sender);
        self.grant_requests();
        receiver
    }

    /// Records that the instance is no longer waiting for memory or a slot.
    pub(super) fn stop_waiting(&mut self, id: InstanceId) {
        self.requests.remove(&id);
        self.waiting_for_slot.remove(&id);
        self.grant_requests();
    }

    /// Grants each request for which there is room now.
    fn grant_requests(&mut self) {
        if self.used <= self.unreserved() {
            self.reserve_holder = None;
        }
        for id in Vec::from_iter(self.requests.keys().copied()) {
            let Request { call, bytes, .. } = self.requests[&id];
            if self.admit(call, bytes) {
                self.used += bytes;
                *self.calls.entry(call).or_default() += bytes;
                self.instances.entry(id).and_modify(|instance| instance.bytes += bytes);
                self.reply(id, true);
            }
        }
        if !self.requests.is_empty() {
            self.prevent_deadlock();
        }
    }

    /// Returns whether the call may have these bytes, and gives it the reserve if that is needed
    /// and free.
    fn admit(&mut self, call: InstanceId, bytes: u64) -> bool {
        if bytes > self.limit - self.used {
            return false;
        }
        let reserved = self.reserve_holder.and_then(|call| self.calls.get(&call)).unwrap_or(&0);
        self.used - reserved + bytes <= self.unreserved()
            || *self.reserve_holder.get_or_insert(call) == call
    }

    fn prevent_deadlock(&mut self) {
        let holds_reserve = |id: &InstanceId| Some(self.instances[id].call) == self.reserve_holder;
        for (_, sender) in self.waiting_for_slot.extract_if(|id, _| holds_reserve(id)) {
            _ = sender.send(());
        }
        let is_running = |(id, instance): (&InstanceId, &Instance)| {
            instance.nested == 0
                && !self.requests.contains_key(id)
                && !self.waiting_for_slot.contains_key(id)
        };
        if self.instances.iter().any(is_running) {
            return;
        }
        // No instance will free anything, so one request must fail. The first choice is from the
        // call for which even the reserve was not enough.
        let mut waiting = self.requests.keys().copied();
        if let Some(id) = waiting.clone().rfind(holds_reserve).or_else(|| waiting.next_back()) {
            self.reply(id, false);
        }
    }

    fn reply(&mut self, id: InstanceId, is_granted: bool) {
        if let Some(request) = self.requests.remove(&id) {
            _ = request.reply.send(is_granted);
        }
    }

    fn unreserved(&self) -> u64 {
        self.limit - (self.limit / 2).min(LARGEST_RESERVE)
    }
}
