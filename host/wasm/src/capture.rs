//! Takes a guest's output, and keeps the start and the end of it.

use std::{
    collections::VecDeque,
    io,
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::{Context, Poll},
};

use async_trait::async_trait;
use bytes::Bytes;
use tokio::io::AsyncWrite;
use wasmtime_wasi::{
    cli::{IsTerminal, StdoutStream},
    p2::{OutputStream, Pollable, StreamResult},
};

/// A stream that is always ready. Wasmtime's own pipe traps when it is full.
#[derive(Clone)]
pub(crate) struct Capture(Arc<Mutex<Kept>>);

#[derive(Default)]
struct Kept {
    limit: usize,
    start: Vec<u8>,
    /// Where a traceback or a panic is.
    end: VecDeque<u8>,
    cut: usize,
}

impl Capture {
    /// Keeps this many bytes in all.
    pub(crate) fn new(limit: usize) -> Self {
        Self(Arc::new(Mutex::new(Kept { limit, ..Kept::default() })))
    }

    pub(crate) fn is_cut(&self) -> bool {
        self.kept().cut > 0
    }

    pub(crate) fn text(&self) -> String {
        let Kept { start, end, cut, .. } = &mut *self.kept();
        if *cut == 0 {
            return String::from_utf8_lossy(&[start, &*end.make_contiguous()].concat()).into();
        }
        // The cut may have gone through a character.
        let (start, end) =
            (String::from_utf8_lossy(start), String::from_utf8_lossy(end.make_contiguous()));
        let (start, end) = (start.trim_end_matches('\u{fffd}'), end.trim_start_matches('\u{fffd}'));
        format!("{start}\n[… {cut} bytes of output left out …]\n{end}")
    }

    fn push(&self, bytes: &[u8]) {
        let Kept { limit, start, end, cut } = &mut *self.kept();
        let (first, rest) = bytes.split_at(bytes.len().min(*limit / 2 - start.len()));
        start.extend(first);
        end.extend(rest);
        let excess = end.len().saturating_sub(limit.div_ceil(2));
        end.drain(..excess);
        *cut += excess;
    }

    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl IsTerminal for Capture {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Capture {
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}

#[async_trait]
impl Pollable for Capture {
    async fn ready(&mut self) {}
}

impl OutputStream for Capture {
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

impl AsyncWrite for Capture {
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
