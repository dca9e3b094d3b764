//! Reads what a person types while a run is printing.
//!
//! The terminal does the editing here. No read ever waits, so none is left behind to take the
//! keys that are meant for the line editor afterwards.

use std::{io, time::Duration};

use folkmoot_os::console::{CAN_POLL_TERMINAL, read_typed};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Waits for a line, or for several that are pasted together. Returns `None` at Ctrl-D.
///
/// Where the terminal cannot be polled, the read does wait. So there, await this only for an answer.
pub(crate) async fn next() -> Option<String> {
    if !CAN_POLL_TERMINAL {
        return read_line().await?.ok();
    }
    loop {
        match read_typed() {
            Some(first) => return with_following(first),
            None => tokio::time::sleep(POLL_INTERVAL).await,
        }
    }
}

/// Returns the lines that have been typed already, if there are any.
pub(crate) fn waiting() -> Option<String> {
    with_following(read_typed()?)
}

/// Waits for a line of stdin. A plain thread, unlike tokio's blocking pool, does not hold up the exit.
pub(crate) async fn read_line() -> Option<io::Result<String>> {
    let (sender, line) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || sender.send(io::stdin().lines().next()));
    line.await.ok()?
}

fn with_following(mut text: Vec<u8>) -> Option<String> {
    if text.is_empty() {
        return None;
    }
    while let Some(line) = read_typed().filter(|line| !line.is_empty()) {
        text.extend(line);
    }
    Some(String::from_utf8_lossy(&text).into_owned())
}
