//! Why a turn or a step could not be finished.

use std::fmt;

use crate::{
    journal::{Key, StoreError},
    types::{ModelError, StateError},
};

/// Why an agent or a selector could not finish its turn.
///
/// Every kind but [`Failed`](Self::Failed) is fatal: it stops the run. A role should pass a fatal
/// error on. If it does not, the run stops all the same.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TurnError {
    /// The role's own failure. This costs the one turn or choice, and the chat goes on.
    #[error("{0}")]
    Failed(String),
    /// A model gave no reply.
    #[error("{model}: {error}")]
    #[non_exhaustive]
    Model {
        /// The model's name.
        model: String,
        /// What went wrong.
        error: ModelError,
    },
    /// A member's answer does not fit its output schema.
    #[error("{member}'s answer does not fit its output schema: {reasons}")]
    #[non_exhaustive]
    Malformed {
        /// The member.
        member: String,
        /// What is wrong with its last answer.
        reasons: String,
    },
    /// The journal cannot be written.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A person must answer first. The run can be resumed with the answer.
    #[error("a person must answer first")]
    Waiting,
    /// A hook has ended the run.
    #[error("{0}")]
    EndedByHook(String),
    /// A run that is resumed or replayed does something other than its journal says.
    #[error("{0}")]
    Diverged(Divergence),
}

impl TurnError {
    /// The agent's or selector's own failure.
    pub fn failed(reason: impl ToString) -> Self {
        Self::Failed(reason.to_string())
    }

    /// Whether it stops the run.
    pub fn is_fatal(&self) -> bool {
        !matches!(self, Self::Failed(_))
    }
}

impl From<StateError> for TurnError {
    fn from(error: StateError) -> Self {
        Self::failed(error)
    }
}

/// The first step at which a run differs from its record, and how.
#[derive(Clone, Debug)]
pub struct Divergence {
    pub(crate) step: Key,
    pub(crate) how: String,
    /// Whether the record only lacks the step, as it does where the run was cut short.
    pub(crate) is_unrecorded: bool,
}

impl fmt::Display for Divergence {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "step {} differs from the record: {}", self.step.as_str(), self.how)
    }
}
