//! Writes to the run's log. In a native build, such as a unit test, it writes to stderr.

use std::fmt::Display;

use crate::bindings::log as host;

/// Logs a detail for the plugin's author. `folkmoot run` shows it only with `--debug`.
pub fn debug(text: impl Display) {
    write(host::debug, text);
}

/// Logs something that the user should see.
pub fn info(text: impl Display) {
    write(host::info, text);
}

/// Logs a problem that does not stop the plugin.
pub fn warn(text: impl Display) {
    write(host::warn, text);
}

/// Logs a failure.
pub fn error(text: impl Display) {
    write(host::error, text);
}

fn write(to_host: fn(&str), text: impl Display) {
    if cfg!(target_family = "wasm") { to_host(&text.to_string()) } else { eprintln!("{text}") }
}
