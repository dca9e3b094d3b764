//! Copies a SQLite store into PostgreSQL.

use std::collections::HashSet;

use folkmoot_core::journal::{MemoryScope, StoreError};

use super::{PostgresStore, error::DbError, memories, reading, writing};
use crate::{
    accounts::AccountStore as _,
    sqlite::{
        SqliteStore,
        dump::{DumpedFact, DumpedRun},
    },
};

/// How much was copied, not counting what was there already.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Copied {
    /// The number of runs.
    pub runs: usize,
    /// The number of remembered facts.
    pub facts: usize,
}

impl PostgresStore {
    /// Adds the runs, facts, keys and audit entries that this store lacks. Each is copied whole or not at all.
    ///
    /// # Errors
    ///
    /// Fails if a run in `source` is still running, if a run has continued there since it was
    /// copied, or if the two stores have continued one session with different runs.
    pub async fn copy_from(&self, source: &SqliteStore) -> Result<Copied, StoreError> {
        let mut copied = Copied::default();
        for id in source.run_ids().await? {
            let run = source.dump_run(&id).await?;
            if self.database.once(self.copy_run(&id, run)).await? {
                copied.runs += 1;
            }
        }
        self.copy_accounts(source).await?;
        let mut last_id = 0;
        loop {
            let facts = source.dump_facts(last_id).await?;
            let Some(last) = facts.last() else { return Ok(copied) };
            last_id = last.fact.id;
            for fact in &facts {
                if self.database.once(self.copy_fact(fact)).await? {
                    copied.facts += 1;
                }
            }
        }
    }

    async fn copy_accounts(&self, source: &SqliteStore) -> Result<(), StoreError> {
        // A user who has a key here is skipped, so that a copy never undoes a revocation.
        let existing = self.keys().await?;
        for key in source.keys().await? {
            if existing.iter().all(|other| other.user != key.user) {
                self.add_key(&key).await?;
            }
        }
        let logged = self.audit_log(i64::MAX, u32::MAX).await?;
        let logged = HashSet::<_>::from_iter(logged.into_iter().map(|(_, entry)| entry));
        for (_, entry) in source.audit_log(i64::MAX, u32::MAX).await?.iter().rev() {
            if !logged.contains(entry) {
                self.audit(entry).await?;
            }
        }
        Ok(())
    }

    /// Returns `false` if this store has the run already.
    async fn copy_run(&self, id: &str, run: DumpedRun) -> Result<bool, DbError> {
        let DumpedRun { link, entries, times, readers } = run;
        let mut transaction = self.database.begin().await?;
        if let Some(existing) = reading::by_id(&mut transaction, id).await? {
            if existing.length >= entries.len() as i64 {
                return Ok(false);
            }
            return Err(DbError::Unsupported(format!(
                "the run {id} has gone on since it was copied; delete it here, and copy again"
            )));
        }
        let created =
            writing::create(&mut transaction, id, link.as_ref(), &entries, &times, None).await;
        if let Err(DbError::Refused(StoreError::Busy(other))) = created {
            return Err(DbError::Unsupported(format!(
                "its run {other} has the same conversation as the run {id}; delete one of them"
            )));
        }
        created?;
        writing::share(&mut transaction, id, &readers).await?;
        transaction.commit().await?;
        Ok(true)
    }

    /// Returns `false` if this store has the fact already.
    async fn copy_fact(&self, dumped: &DumpedFact) -> Result<bool, DbError> {
        let DumpedFact { fact, model, vector } = dumped;
        let mut connection = self.database.connection().await?;
        let scope = MemoryScope { name: fact.memory.clone(), user: fact.user.clone() };
        let id = memories::insert(&mut connection, &scope, &fact.text, fact.stored).await?;
        let Some(id) = id else { return Ok(false) };
        if let Some(model) = model {
            memories::set_vectors(&mut connection, model, &[id], vector.as_slice()).await?;
        }
        Ok(true)
    }
}
