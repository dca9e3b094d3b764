//! Reads a session backwards, one run at a time.

use std::collections::{BTreeSet, VecDeque};

use super::{Header, History, Store, StoreError};

/// The most recent of the runs that came before one run.
pub(crate) struct EarlierRuns {
    runs: VecDeque<History>,
    /// The id of the run before those.
    next: Option<String>,
    seen: BTreeSet<String>,
}

impl EarlierRuns {
    /// A reader of the runs before this one. It has read none from the store yet.
    pub(crate) fn before(run: &Header) -> Self {
        let runs = inherited(run).collect();
        Self { runs, next: run.follows.clone(), seen: BTreeSet::new() }
    }

    /// Returns the oldest run that it now has, or `None` at the start of the session.
    pub(crate) async fn read_one_more(
        &mut self,
        store: &dyn Store,
    ) -> Result<Option<&History>, StoreError> {
        let Some(run) = self.next.take() else { return Ok(None) };
        if !self.seen.insert(run.clone()) {
            return Err(StoreError::damaged(run, "it follows itself"));
        }
        let history = History::read(store, &run).await?;
        self.next.clone_from(&history.header.follows);
        let inherited: Vec<_> = inherited(&history.header).collect();
        self.runs.push_front(history);
        for run in inherited.into_iter().rev() {
            self.runs.push_front(run);
        }
        Ok(self.runs.front())
    }

    pub(crate) fn len(&self) -> usize {
        self.runs.len()
    }

    pub(crate) fn oldest_first(&mut self) -> &[History] {
        self.runs.make_contiguous()
    }
}

/// The runs that a fork holds copies of, oldest first.
fn inherited(run: &Header) -> impl Iterator<Item = History> {
    run.inherited_journals().iter().cloned().filter_map(History::from_entries)
}

impl From<EarlierRuns> for Vec<History> {
    fn from(earlier: EarlierRuns) -> Self {
        earlier.runs.into()
    }
}
