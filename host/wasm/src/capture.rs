//! Captures a guest's output. If there is too much, its start and its end are kept.

use std::{
    collections::VecDeque,
    io,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::io::AsyncWrite;
use wasmtime_wasi::{
    cli::{IsTerminal, StdoutStream},
    p2::{OutputStream, Pollable, StreamResult},
};

/// An output stream that never fills up, unlike wasmtime's own pipe, which then traps.
#[derive(Clone, Debug)]
pub struct OutputCapture(Arc<Mutex<Buffer>>);

#[derive(Debug, Default)]
struct Buffer {
    limit: usize,
    start: Vec<u8>,
    /// The end matters because that is where a traceback or a panic message is.
    end: VecDeque<u8>,
    /// How many bytes were dropped between the two.
    dropped: usize,
}

impl OutputCapture {
    /// Creates a stream that keeps at most `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self(Arc::new(Mutex::new(Buffer { limit, ..Buffer::default() })))
    }

    /// Whether the middle of the output was dropped.
    pub fn is_truncated(&self) -> bool {
        self.0.lock().dropped > 0
    }

    /// Returns the output so far, with a note in place of any part that was dropped.
    pub fn text(&self) -> String {
        let Buffer { start, end, dropped, .. } = &mut *self.0.lock();
        if *dropped == 0 {
            return String::from_utf8_lossy(&[start, &*end.make_contiguous()].concat()).into();
        }
        // The cut may have split a character.
        let start = String::from_utf8_lossy(start);
        let start = start.trim_end_matches('\u{fffd}');
        let end = String::from_utf8_lossy(end.make_contiguous());
        let end = end.trim_start_matches('\u{fffd}');
        format!("{start}\n[… {dropped} bytes of output left out …]\n{end}")
    }

    /// Removes and returns the bytes that are kept.
    pub fn take(&self) -> Vec<u8> {
        let Buffer { start, end, .. } = &mut *self.0.lock();
        let mut bytes = std::mem::take(start);
        bytes.extend(std::mem::take(end));
        bytes
    }

    /// Adds to the output.
    pub fn push(&self, bytes: &[u8]) {
        let Buffer { limit, start, end, dropped } = &mut *self.0.lock();
        let (first, rest) = bytes.split_at(bytes.len().min(*limit / 2 - start.len()));
        start.extend(first);
        end.extend(rest);
        let excess = end.len().saturating_sub(limit.div_ceil(2));
        end.drain(..excess);
        *dropped += excess;
    }
}

impl IsTerminal for OutputCapture {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for OutputCapture {
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}

#[async_trait]
impl Pollable for OutputCapture {
    async fn ready(&mut self) {}
}

impl OutputStream for OutputCapture {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.push(&bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(64 << 10)
    }
}

impl AsyncWrite for OutputCapture {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.push(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
