//! Reads a stored run's cost, and the conversation that led to it.

use folkmoot_core::{
    journal::SessionHistory,
    types::{Event, Usage},
};

use crate::{error::Error, run::Recording};

impl Recording {
    /// What the run's own model calls used. A fork's kept turns are not counted.
    pub fn own_usage(&self) -> Usage {
        self.history.own_usage()
    }

    /// Whether the run begins with turns that another run took.
    pub fn has_kept_turns(&self) -> bool {
        self.history.header().forked.as_ref().is_some_and(|origin| origin.turn > 1)
    }

    /// The [events](Self::events) of each run of the session, from its first run to this one.
    ///
    /// # Errors
    ///
    /// If a journal is damaged.
    pub fn session_events(&self) -> Result<Vec<Vec<Event>>, Error> {
        let journals = self.history.journals();
        let runs =
            journals.filter_map(|entries| SessionHistory::from_journals(vec![entries.to_vec()]));
        runs.map(|run| Ok(run.events()?)).collect()
    }
}
