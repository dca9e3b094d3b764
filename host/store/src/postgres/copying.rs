//! Copies a SQLite store across.

use folkmoot_core::journal::{MemoryScope, StoreError};

use super::{Fault, PostgresStore, memories, reading, writing};
use crate::{
    SqliteStore,
    sqlite::dump::{WholeFact, WholeRun},
};

/// How much was copied, not counting what was there already.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Copied {
    /// How many runs.
    pub runs: usize,
    /// How many remembered facts.
    pub facts: usize,
}

impl PostgresStore {
    /// Adds the runs and facts that this store lacks, each whole or not at all.
    ///
    /// # Errors
    ///
    /// If one of those runs is going, or the two stores tell different stories.
    pub async fn copy_from(&self, source: &SqliteStore) -> Result<Copied, StoreError> {
        let (mut copied, mut last) = (Copied::default(), 0);
        for id in source.ids().await? {
            let run = source.whole_run(&id).await?;
            copied.runs += usize::from(self.database.once(self.copy_run(&id, run)).await?);
        }
        while let facts @ [.., newest] = &source.whole_facts(last).await?[..] {
            for fact in facts {
                copied.facts += usize::from(self.database.once(self.copy_fact(fact)).await?);
            }
            last = newest.fact.id;
        }
        Ok(copied)
    }

    async fn copy_run(
        &self,
        id: &str,
        WholeRun { place, entries, times }: WholeRun,
    ) -> Result<bool, Fault> {
        let mut transaction = self.database.pool().await?.begin().await?;
        let fault = match reading::by_id(&mut transaction, id).await? {
            Some(here) if here.length >= entries.len() as i64 => return Ok(false),
            Some(_) => format!(
                "the run {id} has gone on since it was copied; delete it here, and copy again"
            ),
            None => {
                match writing::create(&mut transaction, id, place.as_ref(), &entries, &times, None)
                    .await
                {
                    Ok(_) => return Ok(transaction.commit().await.map(|()| true)?),
                    Err(Fault::Refused(StoreError::Busy(other))) => format!(
                        "its run {other} has the same conversation as the run {id}; delete one of them"
                    ),
                    Err(fault) => return Err(fault),
                }
            }
        };
        Err(Fault::Format(fault))
    }

    async fn copy_fact(
        &self,
        WholeFact { fact, model, vector }: &WholeFact,
    ) -> Result<bool, Fault> {
        let mut connection = self.database.connection().await?;
        let scope = MemoryScope { name: fact.memory.clone(), user: fact.user.clone() };
        let id = memories::insert(&mut connection, &scope, &fact.text, fact.stored).await?;
        if let (Some(id), Some(model)) = (id, model) {
            memories::embed(&mut connection, model, &[id], vector.as_slice()).await?;
        }
        Ok(id.is_some())
    }
}
