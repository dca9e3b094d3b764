//! Why a store could not do what was asked.

/// Why the store could not do what was asked.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// No run has this id.
    #[error("no stored run has an id that starts with `{0}`")]
    NoSuchRun(String),
    /// Several runs' ids start this way.
    #[error("several stored runs have an id that starts with `{0}`")]
    Ambiguous(String),
    /// A run of this id is stored already.
    #[error("the run {0} has been started already")]
    Exists(String),
    /// Another process has taken the run over.
    #[error("another process has taken this run over")]
    Superseded,
    /// This run, or another of its session, is still running.
    #[error("the run {0} is still going; wait for it to end")]
    Busy(String),
    /// This run, or another of its session, is still running on workers.
    #[error("the run {0} is still going, on Temporal; wait for it to end")]
    WithWorkers(String),
    /// This later run has continued the session.
    #[error("the run {0} has carried this conversation on since")]
    Overtaken(String),
    /// A new run was not stored, because its state or its variables do not fit its team.
    #[error("{0}")]
    InvalidStart(String),
    /// A run's records do not make sense together.
    #[error("the run {run} is damaged: {cause}")]
    #[non_exhaustive]
    Damaged {
        /// Which run.
        run: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The store cannot be opened, read or written.
    #[error("cannot use the store {store}: {cause}")]
    #[non_exhaustive]
    Unusable {
        /// Which store.
        store: String,
        /// What is wrong with it.
        cause: String,
    },
    /// A run's files cannot be read or written.
    #[error("cannot use the run's files in {place}: {cause}")]
    #[non_exhaustive]
    Workspace {
        /// A folder or a bucket.
        place: String,
        /// What is wrong with it.
        cause: String,
    },
}

impl StoreError {
    /// The store of this name cannot be opened, read or written.
    pub fn unusable(store: impl ToString, cause: impl ToString) -> Self {
        Self::Unusable { store: store.to_string(), cause: cause.to_string() }
    }

    /// The files in this folder or bucket cannot be read or written.
    pub fn workspace(place: impl ToString, cause: impl ToString) -> Self {
        Self::Workspace { place: place.to_string(), cause: cause.to_string() }
    }

    /// This run's records cannot be read, or do not make sense together.
    pub fn damaged(run: impl ToString, cause: impl ToString) -> Self {
        Self::Damaged { run: run.to_string(), cause: cause.to_string() }
    }
}
