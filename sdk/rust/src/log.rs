//! Writes to the run's log. In a native build, such as a unit test, it writes to stderr, and
//! [`testing::take_logs`](crate::testing::take_logs) returns the lines.

use std::fmt::Display;

use crate::{bindings::log as host, native::NATIVE_HOST};

/// Which of this module's functions has logged a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// [`debug`]
    Debug,
    /// [`info`]
    Info,
    /// [`warn()`]
    Warn,
    /// [`error`]
    Error,
}

/// Logs a detail for the plugin's author. `folkmoot run` shows it only with `--debug`.
pub fn debug(text: impl Display) {
    write(Level::Debug, host::debug, text);
}

/// Logs something that the user should see.
pub fn info(text: impl Display) {
    write(Level::Info, host::info, text);
}

/// Logs a problem that does not stop the plugin.
pub fn warn(text: impl Display) {
    write(Level::Warn, host::warn, text);
}

/// Logs a failure.
pub fn error(text: impl Display) {
    write(Level::Error, host::error, text);
}

fn write(level: Level, to_host: fn(&str), text: impl Display) {
    let text = text.to_string();
    if cfg!(target_family = "wasm") {
        to_host(&text);
    } else {
        eprintln!("{text}");
        NATIVE_HOST.with_borrow_mut(|host| host.logs.push((level, text)));
    }
}
