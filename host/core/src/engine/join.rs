//! Runs parallel speakers, or parallel tool calls.

use futures_util::future::try_join_all;

use crate::role::{Divergence, TurnError};

/// Does all the work, even if some of it fails, so that a resumed run finds none half done.
///
/// Only a hook's end of the run drops the rest at once. A wait for a person, or the end of a
/// replay's record, is reported only if nothing worse has happened.
pub(super) async fn join_steps<T>(
    work: impl IntoIterator<Item = impl Future<Output = Result<T, TurnError>>>,
) -> Result<Vec<T>, TurnError> {
    let results = try_join_all(work.into_iter().map(fail_only_if_ended)).await?;
    let mut outputs = Vec::new();
    let mut pause = None;
    for result in results {
        match result {
            Ok(output) => outputs.push(output),
            Err(error) if is_pause(&error) => pause = pause.or(Some(error)),
            Err(error) => return Err(error),
        }
    }
    match pause {
        Some(pause) => Err(pause),
        None => Ok(outputs),
    }
}

async fn fail_only_if_ended<T>(
    work: impl Future<Output = Result<T, TurnError>>,
) -> Result<Result<T, TurnError>, TurnError> {
    match work.await {
        Err(ended @ TurnError::EndedByHook(_)) => Err(ended),
        other => Ok(other),
    }
}

fn is_pause(error: &TurnError) -> bool {
    matches!(
        error,
        TurnError::Waiting | TurnError::Diverged(Divergence { is_unrecorded: true, .. })
    )
}
