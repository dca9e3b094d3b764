//! Reads what a person types while a run is printing.
//!
//! The terminal does the editing here. No read ever waits, so none is left behind to take the
//! keys that are meant for the line editor afterwards.

use std::{io, time::Duration};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// A terminal's own line is no longer than this.
const LINE_LIMIT: usize = 4096;

/// Waits for a line, or for several that are pasted together. Returns `None` at Ctrl-D.
pub(crate) async fn next() -> Option<String> {
    while !is_ready() {
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    waiting()
}

/// Returns the lines that have been typed already, if there are any.
pub(crate) fn waiting() -> Option<String> {
    let mut text = Vec::new();
    let mut line = [0; LINE_LIMIT];
    while is_ready()
        && let Ok(length @ 1..) = rustix::io::read(io::stdin(), &mut line)
    {
        text.extend_from_slice(&line[..length]);
    }
    (!text.is_empty()).then(|| String::from_utf8_lossy(&text).into_owned())
}

fn is_ready() -> bool {
    let stdin = io::stdin();
    poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&Timespec::default())) == Ok(1)
}
