//! Reads everything in the store, so that it can be copied to PostgreSQL.

use folkmoot_core::journal::{Entry, Fact, SessionLink, StoreError};

use super::{
    SqliteStore,
    job::Access,
    memories,
    reading::{self, RunRow, StoredEntries},
    schema::Database,
};

pub(crate) struct DumpedRun {
    pub(crate) link: Option<SessionLink>,
    pub(crate) entries: Vec<Entry>,
    /// When each entry was written, in milliseconds since 1970.
    pub(crate) times: Vec<i64>,
    pub(crate) readers: Vec<String>,
}

pub(crate) struct DumpedFact {
    pub(crate) fact: Fact,
    pub(crate) model: Option<String>,
    pub(crate) vector: Option<Vec<u8>>,
}

impl SqliteStore {
    /// Returns every run's id, oldest first. Fails if any run is still running.
    pub(crate) async fn run_ids(&self) -> Result<Vec<String>, StoreError> {
        let read = |database: &Database| {
            let mut ids = Vec::new();
            for run in RunRow::select(database, "true ORDER BY number", [])? {
                run.ensure_free(database)?;
                ids.push(run.id);
            }
            Ok(ids)
        };
        self.db.run(Access::Read, read).await
    }

    pub(crate) async fn dump_run(&self, id: &str) -> Result<DumpedRun, StoreError> {
        let id = id.to_owned();
        let read = move |database: &Database| {
            let run = reading::find(database, &id)?;
            let clause = "conversation = ? AND number < ? ORDER BY number DESC LIMIT 1";
            let previous = RunRow::select(database, clause, (&run.session, run.number))?.pop();
            let follows = previous.map(|run| run.id);
            let sql = "SELECT at FROM records WHERE run = ? ORDER BY seq";
            let mut select = database.connection.prepare_cached(sql)?;
            let times =
                select.query_map([run.number], |row| row.get(0))?.collect::<Result<_, _>>()?;
            let sql = "SELECT user FROM readers WHERE run = ?";
            let mut select = database.connection.prepare_cached(sql)?;
            let readers =
                select.query_map([run.number], |row| row.get(0))?.collect::<Result<_, _>>()?;
            let entries = StoredEntries::read(database, &run, 0)?.decode()?;
            let link = run.session.map(|session| SessionLink { session, follows });
            Ok(DumpedRun { link, entries, times, readers })
        };
        self.db.run(Access::Read, read).await
    }

    /// Returns the next page of facts, whose ids are above `after`.
    pub(crate) async fn dump_facts(&self, after: i64) -> Result<Vec<DumpedFact>, StoreError> {
        let read = move |database: &Database| {
            let sql = format!("{} WHERE id > ? ORDER BY id LIMIT 500", memories::SELECT);
            let read_row = |row: &rusqlite::Row| {
                Ok(DumpedFact {
                    fact: memories::read_fact(row)?,
                    model: row.get("model")?,
                    vector: row.get("vector")?,
                })
            };
            database.connection.prepare(&sql)?.query_and_then([after], read_row)?.collect()
        };
        self.db.run(Access::Read, read).await
    }
}
