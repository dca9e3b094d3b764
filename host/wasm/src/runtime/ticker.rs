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

/// Ticks only while a guest is running, so an idle host wakes nobody.
pub(crate) struct Ticker {
    thread: Thread,
    /// One reference is ours, and each running guest holds another.
    running: Option<Arc<()>>,
}

/// Keeps the ticker going until it is dropped.
pub(crate) struct Ticking {
    _running: Option<Arc<()>>,
}

impl Ticker {
    pub(crate) fn start(engine: &Engine) -> io::Result<Self> {
        let running = Arc::new(());
        let (engine, watched) = (engine.clone(), Arc::downgrade(&running));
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

    pub(crate) fn wake(&self) -> Ticking {
        let ticking = Ticking { _running: self.running.clone() };
        self.thread.unpark();
        ticking
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.running = None;
        self.thread.unpark();
    }
}
