//! Jobs that wait together commit together, and one that fails takes no other with it.

use std::{collections::HashMap, mem, path::PathBuf};

use super::{
    Fault,
    owner::Abandoned,
    schema::Database,
    worker::{Access, Job},
    writing,
};

/// Holds the database, which it opens for the first job.
pub(super) struct Committer {
    /// `None` for a store in memory.
    path: Option<PathBuf>,
    open: Option<Database>,
    abandoned: Abandoned,
}

impl Committer {
    pub(super) fn new(path: Option<PathBuf>, abandoned: Abandoned) -> Self {
        Self { path, open: None, abandoned }
    }

    /// Does the jobs in their order, and answers each.
    pub(super) fn settle(&mut self, jobs: Vec<Box<dyn Job>>) {
        let mut batch = Vec::new();
        for job in jobs {
            if job.access() == Access::Bulk {
                self.settle_batch(mem::take(&mut batch));
                self.checkpoint();
                self.settle_batch(vec![job]);
            } else {
                batch.push(job);
            }
        }
        self.settle_batch(batch);
    }

    pub(super) fn has_abandoned_runs(&self) -> bool {
        !self.abandoned.claims().is_empty()
    }

    /// If this fails, they are still abandoned, and it is tried again.
    pub(super) fn free_abandoned_runs(&mut self) {
        if self.commit(Access::Write, &mut []).is_err() {
            self.checkpoint();
        }
    }

    /// A savepoint for each job would not do, since a full disk may fail only the commit.
    fn settle_batch(&mut self, mut batch: Vec<Box<dyn Job>>) {
        let Some(access) = batch.iter().map(|job| job.access()).max() else { return };
        let committed = self.commit(access, &mut batch);
        if access == Access::Bulk || committed.as_ref().is_err_and(Fault::is_out_of_room) {
            self.checkpoint();
        }
        let Err(fault) = committed else {
            return batch.into_iter().for_each(|job| job.answer(None));
        };
        let is_alone = batch.len() == 1;
        for job in batch {
            // Every write has waited its full time for the lock already.
            if is_alone || fault.is_busy() && job.access() != Access::Read {
                job.answer(Some(fault.to_string()));
            } else {
                self.settle_batch(vec![job]);
            }
        }
    }

    fn commit(&mut self, access: Access, batch: &mut [Box<dyn Job>]) -> Result<(), Fault> {
        let path = self.path.as_deref();
        let empty;
        let database = match &mut self.open {
            Some(database) => &*database,
            // A store that does not exist reads as an empty one.
            None if access == Access::Read && path.is_some_and(|path| !path.exists()) => {
                empty = Database::open(None, Abandoned::default())?;
                &empty
            }
            open => open.insert(Database::open(path, self.abandoned.clone())?),
        };
        let execute = |sql| database.connection.prepare_cached(sql)?.execute([]);
        if access == Access::Read {
            execute("BEGIN")?;
        } else {
            database.sync_commits(access >= Access::Synced)?;
            execute("BEGIN IMMEDIATE")?;
        }
        // A deletion may have only just enough room for itself.
        let freed = match access {
            Access::Write | Access::Synced => self.abandoned.claims().clone(),
            Access::Read | Access::Bulk => HashMap::new(),
        };
        let committed = freed
            .iter()
            .try_for_each(|(claim, end)| writing::free(database, *claim, end.as_deref()))
            .and_then(|()| batch.iter_mut().try_for_each(|job| job.work(database)))
            .and_then(|()| Ok(execute("COMMIT")?));
        if let Err(fault) = committed {
            // After some errors SQLite has rolled back already.
            _ = execute("ROLLBACK");
            return Err(fault);
        }
        for claim in freed.keys() {
            self.abandoned.claims().remove(claim);
        }
        Ok(())
    }

    /// If this fails, the log is as it was, and nothing is lost.
    fn checkpoint(&self) {
        if let Some(database) = &self.open {
            _ = database.checkpoint();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use folkmoot_core::journal::{Entry, Key, Record};
    use serde_json::json;

    use super::*;
    use crate::rows::Row;

    /// Runs its SQL, and reports the level of sync under which it did, or why it failed.
    struct Statement {
        access: Access,
        sql: &'static str,
        level: u8,
        report: mpsc::Sender<Result<u8, String>>,
    }

    impl Job for Statement {
        fn access(&self) -> Access {
            self.access
        }

        fn work(&mut self, Database { connection, .. }: &Database) -> Result<(), Fault> {
            self.level = connection.pragma_query_value(None, "synchronous", |row| row.get(0))?;
            Ok(connection.execute_batch(self.sql)?)
        }

        fn answer(self: Box<Self>, failure: Option<String>) {
            _ = self.report.send(failure.map_or(Ok(self.level), Err));
        }
    }

    fn settle(statements: &[(Access, &'static str)]) -> Vec<Result<u8, String>> {
        let (report, reports) = mpsc::channel();
        let jobs = statements.iter().map(|&(access, sql)| {
            Box::new(Statement { access, sql, level: 0, report: report.clone() }) as Box<dyn Job>
        });
        Committer::new(None, Abandoned::default()).settle(jobs.collect());
        reports.try_iter().collect()
    }

    #[test]
    fn a_failed_write_fails_no_other_and_none_is_done_twice() {
        let answers = settle(&[
            (Access::Write, "INSERT INTO deleted_runs VALUES (1)"),
            (Access::Write, "INSERT INTO deleted_runs VALUES (2); INSERT INTO absent VALUES (2)"),
            (Access::Write, "INSERT INTO deleted_runs VALUES (2)"),
        ]);
        assert_eq!(answers, [Ok(1), Err("no such table: absent".into()), Ok(1)]);
    }

    #[test]
    fn the_commit_of_a_tools_start_or_result_waits_for_the_disk() -> serde_json::Result<()> {
        const NORMAL: u8 = 1;
        const FULL: u8 = 2;
        let start = json!({ "type": "tool_started", "source": "a", "id": "1", "name": "pay", "arguments": {}, "request": "", "attempt": 1 });
        let output = folkmoot_core::types::ToolOutput::ok("Paid.");
        let result = json!({ "type": "tool_finished", "source": "a", "id": "1", "name": "pay", "output": output, "duration_ms": 0 });
        let note = json!({ "type": "logged", "level": "info", "text": "" });
        for (record, level) in [(start, FULL), (result, FULL), (note, NORMAL)] {
            let record: Record = serde_json::from_value(record)?;
            let access = Access::to_store(&Row::encode(&[Entry { key: Key::default(), record }]));
            assert_eq!(settle(&[(Access::Write, ""), (access, "")]), [Ok(level), Ok(level)]);
        }
        Ok(())
    }
}
