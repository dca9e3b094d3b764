//! Keeps what a server's process prints beside the protocol, within bounds.

use std::{
    io,
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::{Context, Poll, ready},
};

use tokio::{
    io::{AsyncRead, AsyncReadExt as _, ReadBuf},
    process::{ChildStderr, ChildStdout},
};

const KEPT: usize = 2048;

#[derive(Clone, Default)]
pub(super) struct Output(Arc<Mutex<Kept>>);

#[derive(Default)]
struct Kept {
    stderr: Vec<u8>,
    stray_line: Option<String>,
}

impl Output {
    /// Reads to the end, since a full pipe would block the server.
    pub(super) async fn drain(self, mut stderr: ChildStderr) {
        let mut chunk = [0; KEPT];
        while let Ok(count @ 1..) = stderr.read(&mut chunk).await {
            let kept = &mut self.lock().stderr;
            kept.extend(&chunk[..count]);
            kept.drain(..kept.len().saturating_sub(KEPT));
        }
    }

    pub(super) fn end_of_stderr(&self) -> String {
        let kept = &self.lock().stderr;
        let text = String::from_utf8_lossy(kept);
        // A word that was cut may be part of a secret, which masking would miss.
        let is_cut = |letter: char| kept.len() == KEPT && !letter.is_whitespace();
        text.trim_start_matches(is_cut).trim().into()
    }

    /// The first line of stdout since the last call that was not JSON.
    pub(super) fn stray_line(&self) -> Option<String> {
        self.lock().stray_line.take()
    }

    pub(super) fn watch(&self, stdout: ChildStdout) -> Watched {
        Watched { stdout, line: Vec::new(), output: self.clone() }
    }

    fn lock(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Stdout, unchanged. rmcp skips a line that is not JSON without a word, so this notes it.
pub(super) struct Watched {
    stdout: ChildStdout,
    /// The start of the line being read.
    line: Vec<u8>,
    output: Output,
}

impl Watched {
    fn end_line(&mut self) {
        let text = String::from_utf8_lossy(&self.line);
        let is_cut = |letter: char| self.line.len() == KEPT && !letter.is_whitespace();
        let text = text.trim_start_matches('\u{feff}').trim_start();
        if !text.is_empty() && !text.starts_with('{') {
            let shown = text.trim_end_matches(is_cut).trim_end();
            self.output.lock().stray_line.get_or_insert_with(|| shown.into());
        }
        self.line.clear();
    }
}

impl AsyncRead for Watched {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let start = buffer.filled().len();
        ready!(Pin::new(&mut self.stdout).poll_read(context, buffer))?;
        for piece in buffer.filled()[start..].split_inclusive(|byte| *byte == b'\n') {
            let room = KEPT - self.line.len();
            self.line.extend(&piece[..piece.len().min(room)]);
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
        Poll::Ready(Ok(()))
    }
}
