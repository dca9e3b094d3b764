//! Commits the jobs that are waiting in one transaction. A job that fails does not fail the others.

use std::{collections::HashMap, mem, path::PathBuf};

use super::{
    error::DbError,
    job::{Access, Job},
    process_lock::PendingReleases,
    schema::Database,
    writing,
};

/// Owns the database, which it opens for the first job.
pub(super) struct Committer {
    /// `None` for a store in memory.
    path: Option<PathBuf>,
    database: Option<Database>,
    pending_releases: PendingReleases,
}

impl Committer {
    pub(super) fn new(path: Option<PathBuf>, pending_releases: PendingReleases) -> Self {
        Self { path, database: None, pending_releases }
    }

    /// Executes the jobs in order, and replies to each.
    pub(super) fn run_jobs(&mut self, jobs: Vec<Box<dyn Job>>) {
        let mut batch = Vec::new();
        for job in jobs {
            if job.access() == Access::Bulk {
                self.run_batch(mem::take(&mut batch));
                self.checkpoint();
                self.run_batch(vec![job]);
            } else {
                batch.push(job);
            }
        }
        self.run_batch(batch);
    }

    pub(super) fn has_pending_releases(&self) -> bool {
        !self.pending_releases.lock().is_empty()
    }

    /// If this fails, the releases stay pending and are tried again later.
    pub(super) fn write_pending_releases(&mut self) {
        if self.commit(Access::Write, &mut []).is_err() {
            self.checkpoint();
        }
    }

    /// If the batch fails, each job is tried again alone. A savepoint for each job would not be
    /// enough, because a full disk may fail only the commit.
    fn run_batch(&mut self, mut batch: Vec<Box<dyn Job>>) {
        let Some(access) = batch.iter().map(|job| job.access()).max() else { return };
        let committed = self.commit(access, &mut batch);
        if access == Access::Bulk || committed.as_ref().is_err_and(DbError::is_disk_full) {
            self.checkpoint();
        }
        let is_alone = batch.len() == 1;
        for job in batch {
            match &committed {
                Ok(()) => job.reply(None),
                // A write has already waited the whole timeout for the lock, so it is not retried.
                Err(error) if is_alone || error.is_busy() && job.access() != Access::Read => {
                    job.reply(Some(error.to_string()));
                }
                Err(_) => self.run_batch(vec![job]),
            }
        }
    }

    fn commit(&mut self, access: Access, batch: &mut [Box<dyn Job>]) -> Result<(), DbError> {
        let path = self.path.as_deref();
        let empty;
        let database = match &mut self.database {
            Some(database) => &*database,
            // A store that does not exist reads as an empty one.
            None if access == Access::Read && path.is_some_and(|path| !path.exists()) => {
                empty = Database::open(None, PendingReleases::default())?;
                &empty
            }
            unopened => unopened.insert(Database::open(path, self.pending_releases.clone())?),
        };
        let execute = |sql| database.connection.prepare_cached(sql)?.execute([]);
        if access == Access::Read {
            execute("BEGIN")?;
        } else {
            database.sync_commits(access >= Access::Synced)?;
            execute("BEGIN IMMEDIATE")?;
        }
        let releases = match access {
            Access::Write | Access::Synced => self.pending_releases.lock().clone(),
            // A deletion may have only just enough disk space for itself.
            Access::Read | Access::Bulk => HashMap::new(),
        };
        let mut execute_and_commit = || -> Result<(), DbError> {
            for (lease, unstored_end) in &releases {
                writing::release(database, *lease, unstored_end.as_deref())?;
            }
            for job in batch.iter_mut() {
                job.execute(database)?;
            }
            execute("COMMIT")?;
            Ok(())
        };
        if let Err(error) = execute_and_commit() {
            // After some errors SQLite has already rolled back, and then this fails harmlessly.
            _ = execute("ROLLBACK");
            return Err(error);
        }
        for lease in releases.keys() {
            self.pending_releases.lock().remove(lease);
        }
        Ok(())
    }

    /// If the checkpoint fails, the log stays as it was and nothing is lost.
    fn checkpoint(&self) {
        if let Some(database) = &self.database {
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
    use crate::rows::NewRow;

    /// Runs its SQL, and reports the `synchronous` level that was in force, or why it failed.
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

        fn execute(&mut self, Database { connection, .. }: &Database) -> Result<(), DbError> {
            self.level = connection.pragma_query_value(None, "synchronous", |row| row.get(0))?;
            Ok(connection.execute_batch(self.sql)?)
        }

        fn reply(self: Box<Self>, commit_error: Option<String>) {
            _ = self.report.send(commit_error.map_or(Ok(self.level), Err));
        }
    }

    fn run_statements(statements: &[(Access, &'static str)]) -> Vec<Result<u8, String>> {
        let (report, reports) = mpsc::channel();
        let jobs = statements.iter().map(|&(access, sql)| {
            Box::new(Statement { access, sql, level: 0, report: report.clone() }) as Box<dyn Job>
        });
        Committer::new(None, PendingReleases::default()).run_jobs(jobs.collect());
        reports.try_iter().collect()
    }

    #[test]
    fn a_failed_write_fails_no_other_and_none_is_done_twice() {
        let replies = run_statements(&[
            (Access::Write, "INSERT INTO deleted_runs VALUES (1)"),
            (Access::Write, "INSERT INTO deleted_runs VALUES (2); INSERT INTO absent VALUES (2)"),
            (Access::Write, "INSERT INTO deleted_runs VALUES (2)"),
        ]);
        assert_eq!(replies, [Ok(1), Err("no such table: absent".into()), Ok(1)]);
    }

    #[test]
    fn the_commit_of_a_tools_start_or_result_waits_for_the_disk() -> serde_json::Result<()> {
        const NORMAL: u8 = 1;
        const FULL: u8 = 2;
        let start = json!({ "type": "tool_started", "source": "a", "id": "1", "name": "pay", "arguments": {}, "request": "", "attempt": 1 });
        let output = folkmoot_core::types::ToolOutput::ok("Paid.");
        let result = json!({ "type": "tool_finished", "source": "a", "id": "1", "name": "pay", "output": output, "duration_ms": 0 });
        let log = json!({ "type": "logged", "level": "info", "text": "" });
        for (record, level) in [(start, FULL), (result, FULL), (log, NORMAL)] {
            let record: Record = serde_json::from_value(record)?;
            let access =
                Access::to_store(&NewRow::encode(&[Entry { key: Key::default(), record }]));
            assert_eq!(
                run_statements(&[(Access::Write, ""), (access, "")]),
                [Ok(level), Ok(level)]
            );
        }
        Ok(())
    }
}
