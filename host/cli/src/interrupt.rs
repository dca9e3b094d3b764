//! Handles Ctrl-C and SIGTERM.

use std::process;

use anyhow::Context as _;

use crate::exit;

/// Calls `cancel` at the first signal. A second one exits at once, even if stdout is blocked.
pub(crate) fn on_interrupt(cancel: impl Fn() + Send + 'static) -> anyhow::Result<()> {
    let mut was_interrupted = false;
    let handler = move || {
        if was_interrupted {
            process::exit(exit::CANCELLED.into());
        }
        was_interrupted = true;
        cancel();
    };
    ctrlc::set_handler(handler).context("cannot listen for Ctrl-C")
}
