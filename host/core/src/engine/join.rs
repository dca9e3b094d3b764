//! Runs parallel speakers, or parallel tool calls.

use futures_util::{FutureExt as _, future::try_join_all};

use crate::role::{Divergence, TurnError};

/// Waits for every future, even after one has failed, so that a resumed run finds no step half
/// done.
///
/// The exception is a hook that ends the run, which drops the others at once. Of several errors, a
/// wait for a person and the end of a replay's record rank last.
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

/// This is not an `async fn`, which would take room for `work` twice.
fn fail_only_if_ended<T>(
    work: impl Future<Output = Result<T, TurnError>>,
) -> impl Future<Output = Result<Result<T, TurnError>, TurnError>> {
    work.map(|result| match result {
        Err(ended @ TurnError::EndedByHook(_)) => Err(ended),
        other => Ok(other),
    })
}

fn is_pause(error: &TurnError) -> bool {
    matches!(
        error,
        TurnError::Waiting | TurnError::Diverged(Divergence { is_unrecorded: true, .. })
    )
}
