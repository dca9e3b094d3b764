//! Parts a server's messages from what else its process prints, and keeps that within bounds.

use std::{
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use tokio::{
    io::AsyncReadExt as _,
    process::{ChildStderr, ChildStdout},
};

use super::incoming::{self, Incoming};
use crate::lines::{self, Lines};

const KEPT: usize = 2048;

#[derive(Clone, Default)]
pub(super) struct Output(Arc<Mutex<Kept>>);

#[derive(Default)]
struct Kept {
    stderr: Vec<u8>,
    stray_line: Option<String>,
    unreadable_answer: Option<String>,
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

    /// The first line of stdout since the last call that was not MCP.
    pub(super) fn stray_line(&self) -> Option<String> {
        self.lock().stray_line.take()
    }

    /// What was wrong with the answer at which the messages ended, if they did so.
    pub(super) fn unreadable_answer(&self) -> Option<String> {
        self.lock().unreadable_answer.clone()
    }

    /// Stdout, with only the lines that rmcp can read.
    pub(super) fn messages(&self, stdout: ChildStdout, limit: usize) -> Lines {
        let output = self.clone();
        lines::filtered(stdout, limit, move |line| output.message_in(&line))
    }

    fn message_in(&self, line: &str) -> io::Result<String> {
        match Incoming::of(line) {
            Incoming::Message(message) => Ok(format!("{message}\n")),
            Incoming::Embedded(answer) => {
                self.note_stray(&line.replacen(answer, "", 1));
                Ok(format!("{answer}\n"))
            }
            Incoming::Unreadable(Some(id), error) => Ok(incoming::failure(id, error) + "\n"),
            // It may be for any request, and ending the connection fails them all.
            Incoming::Unreadable(None, error) => {
                self.lock().unreadable_answer = Some(error.to_string());
                Err(error.into())
            }
            Incoming::Stray => {
                self.note_stray(line);
                Ok(String::new())
            }
        }
    }

    fn note_stray(&self, line: &str) {
        let line = line.trim_start_matches('\u{feff}').trim();
        if line.is_empty() {
            return;
        }
        let is_cut = |letter: char| line.len() > KEPT && !letter.is_whitespace();
        let shown = line[..line.floor_char_boundary(KEPT)].trim_end_matches(is_cut).trim_end();
        self.lock().stray_line.get_or_insert_with(|| shown.into());
    }

    fn lock(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
