//! Exit statuses, and which errors lead to which.

use std::{io, process::ExitCode};

use folkmoot_host::{Error, store::StoreError};

use crate::terminal;

pub(crate) const USAGE: u8 = 2;
pub(crate) const WAITING: u8 = 3;
/// A shell reports this status for a process that SIGINT has ended.
pub(crate) const CANCELLED: u8 = 130;
/// A shell reports this status for a process that SIGPIPE has ended.
const BROKEN_PIPE: u8 = 141;

/// The command line cannot work, for a reason that clap cannot check.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct UsageError(pub(crate) String);

#[cfg(not(all(feature = "postgres", feature = "telemetry", feature = "temporal")))]
impl UsageError {
    /// `request` is the flag, command or variable that needs this Cargo feature.
    pub(crate) fn missing_feature(request: &str, feature: &str) -> Self {
        Self(format!(
            "{request} needs the feature `{feature}`, and this program was built without it\n\
             hint: install it again with --features {feature}"
        ))
    }
}

/// Prints an error, and returns the exit status for it.
pub(crate) fn report(error: &anyhow::Error) -> ExitCode {
    // A reader that closes the pipe, as `head` does, has all that it wants and needs no message.
    if let Some(error) = error.downcast_ref::<io::Error>()
        && error.kind() == io::ErrorKind::BrokenPipe
    {
        return ExitCode::from(BROKEN_PIPE);
    }
    terminal::error(&format!("{error:#}"));
    if is_usage(error) { ExitCode::from(USAGE) } else { ExitCode::FAILURE }
}

/// Whether the error is in the user's arguments or team file.
fn is_usage(error: &anyhow::Error) -> bool {
    match error.downcast_ref::<Error>() {
        Some(Error::Invalid(_)) => true,
        Some(Error::Store(StoreError::NoSuchRun(_) | StoreError::Ambiguous(_))) => true,
        Some(error) => error.is_usage(),
        None => error.is::<UsageError>(),
    }
}
