//! Advances an engine's epoch, so that a busy guest yields and can be timed out or cancelled.

use std::{
    io,
    sync::Arc,
    thread::{self, Thread},
    time::Duration,
};

use wasmtime::Engine;

/// How long a guest may keep its thread from other work.
const TICK: Duration = Duration::from_millis(5);

/// Ticks only while a guest is running, so that an idle host uses no processor time.
pub(super) struct Ticker {
    thread: Thread,
    /// The ticker holds one reference, and each running guest holds another.
    running: Option<Arc<()>>,
}

/// Keeps the engine's epoch advancing until it is dropped.
#[derive(Debug)]
#[must_use]
pub struct TickGuard {
    _running: Option<Arc<()>>,
}

impl Ticker {
    pub(super) fn start(engine: Engine) -> io::Result<Self> {
        let running = Arc::new(());
        let watched = Arc::downgrade(&running);
        let tick = move || {
            loop {
                match watched.strong_count() {
                    0 => break,
                    1 => thread::park(),
                    _ => {}
                }
                thread::sleep(TICK);
                engine.increment_epoch();
            }
        };
        let thread =
            thread::Builder::new().name("folkmoot-ticker".into()).spawn(tick)?.thread().clone();
        Ok(Self { thread, running: Some(running) })
    }

    pub(super) fn keep_ticking(&self) -> TickGuard {
        let guard = TickGuard { _running: self.running.clone() };
        self.thread.unpark();
        guard
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.running = None;
        self.thread.unpark();
    }
}
