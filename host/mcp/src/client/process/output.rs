//! Separates a server's messages from the rest of its process's output, and keeps a bounded amount
//! of that rest for errors.

use std::{io, sync::Arc};

use parking_lot::Mutex;
use tokio::{
    io::AsyncReadExt as _,
    process::{ChildStderr, ChildStdout},
};

use crate::{
    client::incoming::{self, Incoming},
    lines::{self, Lines},
};

/// The most bytes that are kept of stderr, and of a line on stdout that is not MCP.
const MAX_CAPTURED_BYTES: usize = 2048;

#[derive(Clone, Default)]
pub(super) struct Output {
    captured: Arc<Mutex<Captured>>,
}

#[derive(Default)]
struct Captured {
    stderr: Vec<u8>,
    stray_line: Option<String>,
    unreadable_response: Option<String>,
}

impl Output {
    /// Reads stderr to its end, since a full pipe would block the server.
    pub(super) async fn drain(self, mut stderr: ChildStderr) {
        let mut chunk = [0; MAX_CAPTURED_BYTES];
        while let Ok(count @ 1..) = stderr.read(&mut chunk).await {
            let tail = &mut self.captured.lock().stderr;
            tail.extend(&chunk[..count]);
            tail.drain(..tail.len().saturating_sub(MAX_CAPTURED_BYTES));
        }
    }

    pub(super) fn stderr_tail(&self) -> String {
        let tail = &self.captured.lock().stderr;
        let text = String::from_utf8_lossy(tail);
        // A word that was cut is dropped, since redaction would miss a part of a secret.
        let is_cut = |letter: char| tail.len() == MAX_CAPTURED_BYTES && !letter.is_whitespace();
        text.trim_start_matches(is_cut).trim().into()
    }

    /// Returns the first line of stdout that was not MCP since this was last called.
    pub(super) fn take_stray_line(&self) -> Option<String> {
        self.captured.lock().stray_line.take()
    }

    /// Returns the parse error, if an unreadable response ended the connection.
    pub(super) fn unreadable_response(&self) -> Option<String> {
        self.captured.lock().unreadable_response.clone()
    }

    /// Returns stdout with only the lines that rmcp can read.
    pub(super) fn messages(&self, stdout: ChildStdout, limit: usize) -> Lines {
        let output = self.clone();
        lines::filtered(stdout, limit, move |line| output.message_in(&line))
    }

    fn message_in(&self, line: &str) -> io::Result<String> {
        match Incoming::classify(line) {
            Incoming::Message(message) => Ok(format!("{message}\n")),
            Incoming::Embedded(response) => {
                self.capture_stray_line(&line.replacen(response, "", 1));
                Ok(format!("{response}\n"))
            }
            Incoming::Unreadable { id: Some(id), error } => {
                Ok(incoming::error_response(id, error) + "\n")
            }
            // The response could belong to any request, so the connection is ended, which fails
            // them all.
            Incoming::Unreadable { id: None, error } => {
                self.captured.lock().unreadable_response = Some(error.to_string());
                Err(error.into())
            }
            Incoming::Stray => {
                self.capture_stray_line(line);
                Ok(String::new())
            }
        }
    }

    fn capture_stray_line(&self, line: &str) {
        let line = line.trim_start_matches('\u{feff}').trim();
        if line.is_empty() {
            return;
        }
        let is_cut = |letter: char| line.len() > MAX_CAPTURED_BYTES && !letter.is_whitespace();
        let shown = line[..line.floor_char_boundary(MAX_CAPTURED_BYTES)]
            .trim_end_matches(is_cut)
            .trim_end();
        self.captured.lock().stray_line.get_or_insert_with(|| shown.into());
    }
}
