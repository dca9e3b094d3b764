//! Reads a conversation backwards, one run at a time.

use std::collections::{BTreeSet, VecDeque};

use super::{Header, Past, Store, StoreError};

/// The latest of the runs that came before one run.
pub(crate) struct Earlier {
    runs: VecDeque<Past>,
    /// The id of the run before those.
    next: Option<String>,
    seen: BTreeSet<String>,
}

impl Header {
    /// The runs before this one, of which none is read yet.
    pub(crate) fn earlier_runs(&self) -> Earlier {
        Earlier { runs: VecDeque::new(), next: self.follows.clone(), seen: BTreeSet::new() }
    }
}

impl Earlier {
    /// Gives the run that it has read, or `None` at the start of the conversation.
    pub(crate) async fn read_one_more(
        &mut self,
        store: &dyn Store,
    ) -> Result<Option<&Past>, StoreError> {
        let Some(run) = self.next.take() else { return Ok(None) };
        if !self.seen.insert(run.clone()) {
            return Err(StoreError::damaged(run, "it follows itself"));
        }
        let past = Past::read(store, &run).await?;
        self.next.clone_from(&past.header.follows);
        self.runs.push_front(past);
        Ok(self.runs.front())
    }

    pub(crate) fn len(&self) -> usize {
        self.runs.len()
    }

    pub(crate) fn oldest_first(&mut self) -> &[Past] {
        self.runs.make_contiguous()
    }
}

impl From<Earlier> for Vec<Past> {
    fn from(earlier: Earlier) -> Self {
        earlier.runs.into()
    }
}
