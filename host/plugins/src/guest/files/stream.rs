//! A component's output stream to a file, which makes each write through the [`Guard`].

use std::{fs::File, mem, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use folkmoot_wasm::files::{Guard, GuardError, Location};
use wasmtime_wasi::{
    p2::{OutputStream, Pollable, StreamError, StreamResult},
    runtime::{AbortOnDropJoinHandle, spawn_blocking},
};

/// The most bytes in one write, as in WASI's own stream.
const CAPACITY: usize = 64 << 10;

pub(super) struct FileStream {
    guard: Arc<Guard>,
    location: Location,
    file: Arc<File>,
    /// This is `None` if the stream appends.
    offset: Option<u64>,
    state: State,
}

enum State {
    Ready,
    Writing(AbortOnDropJoinHandle<Result<u64, GuardError>>),
    Failed(GuardError),
    Closed,
}

impl FileStream {
    pub(super) fn new(
        guard: Arc<Guard>,
        location: Location,
        file: Arc<File>,
        offset: Option<u64>,
    ) -> Self {
        Self { guard, location, file, offset, state: State::Ready }
    }
}

#[async_trait]
impl OutputStream for FileStream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        if bytes.len() > self.check_write()? {
            return Err(StreamError::trap("it wrote more than `check-write` allows"));
        }
        if !bytes.is_empty() {
            let guard = Arc::clone(&self.guard);
            let location = self.location.clone();
            let file = Arc::clone(&self.file);
            let offset = self.offset;
            let write = move || guard.write(&location, &file, offset, &bytes);
            self.state = State::Writing(spawn_blocking(write));
        }
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        self.check_write().map(drop)
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        match self.state {
            State::Ready => Ok(CAPACITY),
            State::Writing(_) => Ok(0),
            _ => Err(match mem::replace(&mut self.state, State::Closed) {
                State::Failed(GuardError::Io(error)) => {
                    StreamError::LastOperationFailed(error.into())
                }
                State::Failed(GuardError::DiskFull(error)) => StreamError::Trap(error.into()),
                _ => StreamError::Closed,
            }),
        }
    }

    /// A write that was accepted is finished before the stream is dropped.
    async fn cancel(&mut self) {
        self.ready().await;
    }
}

#[async_trait]
impl Pollable for FileStream {
    async fn ready(&mut self) {
        if let State::Writing(write) = &mut self.state {
            self.state = match write.await {
                Ok(end) => {
                    if self.offset.is_some() {
                        self.offset = Some(end);
                    }
                    State::Ready
                }
                Err(error) => State::Failed(error),
            };
        }
    }
}
