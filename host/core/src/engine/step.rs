//! The one rule by which a run is live, resumed or replayed: use the record, or act and record it.
//!
//! A resumed run takes its unfinished turn again, and a replay takes every turn again. They differ
//! in what happens when the record lacks a step: a resumed run executes it, and a replay may not.

use super::Recorder;
use crate::{
    journal::{Entry, History, Key, Record},
    role::{Divergence, TurnError},
};

/// What the journal has of a step.
pub(super) enum Recorded<T> {
    /// The same step, with its result.
    Done(T),
    /// The step was begun and has no result. A tool's start shows that, and so does a retry.
    Unfinished,
    /// Another step. The text says how it differs.
    Different(String),
    Missing,
}

/// Work whose result cannot be computed again: a model call, a tool call, a question or the hooks.
pub(super) trait Step: Send + Sync {
    type Output: Send;

    /// What happens in it, such as "PM asks its model".
    fn describe(&self) -> String;

    fn find(&self, history: &History, key: &Key) -> Recorded<Self::Output>;

    /// Repeats what the recorded step did to the run in memory. By default, a replay emits the
    /// step's events and counts its tokens.
    fn restore(
        &self,
        recorder: &Recorder,
        key: &Key,
    ) -> impl Future<Output = Result<(), TurnError>> + Send {
        async move { Ok(recorder.emit_if_replaying(recorder.history.at(key)).await?) }
    }

    /// Does the work, and returns its result with the records that are to be stored for it.
    fn execute(
        self,
        recorder: &Recorder,
        key: &Key,
    ) -> impl Future<Output = Result<(Self::Output, Vec<Record>), TurnError>> + Send;
}

impl Recorder {
    /// Returns a step's recorded result, or else executes it and records that.
    pub(super) async fn step<S: Step>(&self, key: &Key, step: S) -> Result<S::Output, TurnError> {
        match step.find(&self.history, key) {
            Recorded::Done(output) => {
                step.restore(self, key).await?;
                return Ok(output);
            }
            Recorded::Different(how) if !self.accepts_changes() => {
                return Err(self.diverged(key, how));
            }
            Recorded::Unfinished => {
                step.restore(self, key).await?;
                if self.is_replay() {
                    return Err(unrecorded(key, &format!("{} and gets a result", step.describe())));
                }
            }
            Recorded::Missing if self.is_replay() => {
                return Err(unrecorded(key, &step.describe()));
            }
            Recorded::Different(_) | Recorded::Missing => {}
        }
        let _active = self.callbacks.begin_step(key);
        let (output, records) = step.execute(self, key).await?;
        self.append_all(records.into_iter().map(|record| Entry::new(key, record)).collect())
            .await?;
        Ok(output)
    }

    /// Checks a result that a replay computes again, such as a choice of speakers, against the
    /// record. `describe` says what the replay does. `verify.rs` has the comparisons.
    pub(super) fn verify(
        &self,
        key: &Key,
        recorded: Recorded<()>,
        describe: impl FnOnce() -> String,
    ) -> Result<(), TurnError> {
        match recorded {
            Recorded::Done(()) => Ok(()),
            Recorded::Different(how) => Err(self.diverged(key, how)),
            Recorded::Unfinished | Recorded::Missing => Err(unrecorded(key, &describe())),
        }
    }

    /// The error for a step that differs from its record, with a hint at the likely cause.
    pub(super) fn diverged(&self, key: &Key, mut how: String) -> TurnError {
        let history = &self.history;
        if self.is_replay() && *history.latest_fingerprint() != history.header.fingerprint {
            how += "; the run went on with a changed team, and a replay has only one";
        } else if history.is_of_other_revision() {
            how += "; another release began the run, so its own prompts may differ too";
        }
        TurnError::Diverged(Divergence { step: key.clone(), how, is_unrecorded: false })
    }
}

fn unrecorded(key: &Key, action: &str) -> TurnError {
    let how = format!("{action}, which the recorded run did not");
    TurnError::Diverged(Divergence { step: key.clone(), how, is_unrecorded: true })
}
