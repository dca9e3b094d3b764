//! Writes to the run's log. Natively, as in a unit test, it writes to stderr.

use std::fmt::Display;

use crate::bindings::log as host;

/// For whoever is writing the plugin. `folkmoot run` shows it only with `--debug`.
pub fn debug(text: impl Display) {
    write(host::debug, text);
}

/// Worth showing.
pub fn info(text: impl Display) {
    write(host::info, text);
}

/// Something went wrong, and the plugin goes on.
pub fn warn(text: impl Display) {
    write(host::warn, text);
}

/// Something failed.
pub fn error(text: impl Display) {
    write(host::error, text);
}

fn write(to_host: fn(&str), text: impl Display) {
    if cfg!(target_family = "wasm") { to_host(&text.to_string()) } else { eprintln!("{text}") }
}
