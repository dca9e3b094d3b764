//! The stores that need no server pass, and a store with a defect does not.

use std::path::PathBuf;

use async_trait::async_trait;
use folkmoot_core::journal::{
    CallUsage, Claimant, DeleteRuns, Entry, Fact, InMemoryStore, Journal, MemoryScope, MemoryStore,
    RunQuery, RunSummary, SessionLink, Store, StoreError,
};

use super::{Violations, check_memory_capacity, check_memory_store, check_store};
use crate::SqliteStore;

#[tokio::test]
async fn the_cores_store_in_memory_conforms() -> Result<(), Violations> {
    check_store(async || InMemoryStore::new()).await?;
    check_memory_store(async || InMemoryStore::new()).await?;
    check_memory_capacity(InMemoryStore::new()).await
}

#[tokio::test]
async fn sqlite_in_memory_conforms() -> Result<(), Violations> {
    check_store(async || SqliteStore::in_memory()).await?;
    check_memory_store(async || SqliteStore::in_memory()).await
}

#[tokio::test]
async fn sqlite_in_a_file_conforms() -> Result<(), Violations> {
    check_files(SqliteStore::new).await
}

#[tokio::test]
async fn blocking_sqlite_conforms() -> Result<(), Violations> {
    check_files(SqliteStore::blocking).await
}

async fn check_files(open: fn(PathBuf) -> SqliteStore) -> Result<(), Violations> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let mut count = 0;
    let mut empty_store = async || {
        count += 1;
        open(folder.path().join(format!("{count}.db")))
    };
    check_store(&mut empty_store).await?;
    check_memory_store(&mut empty_store).await
}

#[tokio::test]
async fn each_defect_of_a_store_fails_the_case_for_it() {
    for (defect, case) in [
        (Defect::SortsByKey, "entries_keep_their_order"),
        (Defect::HidesSupersededAppends, "a_superseded_journal_writes_nothing"),
        (Defect::IgnoresScheduledTime, "an_earlier_worker_is_refused"),
        (Defect::IgnoresSessions, "a_new_run_must_follow_the_latest"),
        (Defect::IgnoresUsers, "filters_match_exactly"),
        (Defect::DeletesWholeSessions, "a_session_is_deleted_from_its_end"),
    ] {
        let violations = check_store(async || BrokenStore::new(defect)).await.expect_err(case);
        assert!(violations.as_slice().iter().any(|found| found.case == case), "{violations}");
    }
}

#[tokio::test]
async fn a_failure_names_the_case_and_the_rule() {
    let checked = check_memory_store(async || BrokenStore::new(Defect::IgnoresUsers)).await;
    assert_eq!(
        format!("{:?}", checked.expect_err("one user can search another's facts")),
        "the store does not conform:\n  case `scopes_are_kept_apart` breaks the rule that \
         `search` sees only its own scope: expected [2], got [1]"
    );
}

#[derive(Clone, Copy, PartialEq)]
enum Defect {
    SortsByKey,
    HidesSupersededAppends,
    IgnoresScheduledTime,
    IgnoresSessions,
    IgnoresUsers,
    DeletesWholeSessions,
}

/// A correct store, with one defect added.
struct BrokenStore {
    inner: SqliteStore,
    defect: Defect,
}

impl BrokenStore {
    fn new(defect: Defect) -> Self {
        Self { inner: SqliteStore::in_memory(), defect }
    }
}

#[async_trait]
impl Store for BrokenStore {
    async fn create(
        &self,
        run: &str,
        mut link: Option<SessionLink>,
        first_entries: &[Entry],
    ) -> Result<Box<dyn Journal>, StoreError> {
        if self.defect == Defect::IgnoresSessions {
            link = None;
        }
        let journal = self.inner.create(run, link, first_entries).await?;
        if self.defect == Defect::HidesSupersededAppends {
            return Ok(Box::new(SilentJournal(journal)));
        }
        Ok(journal)
    }

    async fn claim(
        &self,
        run: &str,
        known: usize,
        mut claimant: Claimant,
    ) -> Result<(Box<dyn Journal>, Vec<Entry>), StoreError> {
        if self.defect == Defect::IgnoresScheduledTime
            && let Claimant::Worker { scheduled_at } = &mut claimant
        {
            *scheduled_at = None;
        }
        self.inner.claim(run, known, claimant).await
    }

    async fn latest(&self, session: &str) -> Result<Option<String>, StoreError> {
        self.inner.latest(session).await
    }

    async fn list(&self, mut query: RunQuery) -> Result<Vec<RunSummary>, StoreError> {
        if self.defect == Defect::IgnoresUsers {
            query.user = None;
        }
        self.inner.list(query).await
    }

    async fn usage(&self, runs: &[String]) -> Result<Vec<CallUsage>, StoreError> {
        self.inner.usage(runs).await
    }

    async fn read(&self, prefix: &str, known: usize) -> Result<Vec<Entry>, StoreError> {
        let mut entries = self.inner.read(prefix, known).await?;
        if self.defect == Defect::SortsByKey {
            entries.sort_by(|left, right| left.key.cmp(&right.key));
        }
        Ok(entries)
    }

    async fn share(&self, run: &str, readers: &[String]) -> Result<(), StoreError> {
        self.inner.share(run, readers).await
    }

    async fn delete(&self, which: DeleteRuns) -> Result<Vec<String>, StoreError> {
        match which {
            DeleteRuns::Run(prefix) if self.defect == Defect::DeletesWholeSessions => {
                self.inner.delete(DeleteRuns::SessionOf(prefix)).await
            }
            which => self.inner.delete(which).await,
        }
    }
}

/// Reports every append as stored.
struct SilentJournal(Box<dyn Journal>);

#[async_trait]
impl Journal for SilentJournal {
    async fn append(&self, entries: &[Entry]) -> Result<(), StoreError> {
        _ = self.0.append(entries).await;
        Ok(())
    }

    async fn hand_over(self: Box<Self>) -> Result<(), StoreError> {
        self.0.hand_over().await
    }
}

#[async_trait]
impl MemoryStore for BrokenStore {
    async fn remember(&self, scope: &MemoryScope, text: &str) -> Result<bool, StoreError> {
        self.inner.remember(scope, text).await
    }

    async fn search(
        &self,
        scope: &MemoryScope,
        query: &str,
        limit: u32,
    ) -> Result<Vec<Fact>, StoreError> {
        let mut scope = scope.clone();
        if self.defect == Defect::IgnoresUsers {
            scope.user = None;
        }
        self.inner.search(&scope, query, limit).await
    }

    async fn unembedded(
        &self,
        scope: &MemoryScope,
        model: &str,
        limit: u32,
    ) -> Result<Vec<Fact>, StoreError> {
        self.inner.unembedded(scope, model, limit).await
    }

    async fn embed(&self, model: &str, vectors: Vec<(i64, Vec<f32>)>) -> Result<(), StoreError> {
        self.inner.embed(model, vectors).await
    }

    async fn nearest(
        &self,
        scope: &MemoryScope,
        model: &str,
        vector: Vec<f32>,
        limit: u32,
    ) -> Result<Vec<Fact>, StoreError> {
        self.inner.nearest(scope, model, vector, limit).await
    }

    async fn facts(&self, user: Option<&str>) -> Result<Vec<Fact>, StoreError> {
        self.inner.facts(user).await
    }

    async fn forget(&self, ids: Vec<i64>) -> Result<u64, StoreError> {
        self.inner.forget(ids).await
    }
}
