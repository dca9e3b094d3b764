//! What another store needs, to take over all that this one holds.

use folkmoot_core::journal::{Entry, Fact, SessionLink, StoreError};

use super::{
    SqliteStore, memories,
    reading::{self, Run},
    schema::Database,
    worker::Access,
};

pub(crate) struct WholeRun {
    pub(crate) place: Option<SessionLink>,
    pub(crate) entries: Vec<Entry>,
    /// When each entry was written.
    pub(crate) times: Vec<i64>,
}

pub(crate) struct WholeFact {
    pub(crate) fact: Fact,
    pub(crate) model: Option<String>,
    pub(crate) vector: Option<Vec<u8>>,
}

impl SqliteStore {
    /// Oldest first. It is refused while any is going.
    pub(crate) async fn ids(&self) -> Result<Vec<String>, StoreError> {
        let ids = |database: &Database| {
            let runs = Run::all(database, "true ORDER BY number", [])?.into_iter();
            runs.map(|run| run.refuse_if_going(database).map(|()| run.id)).collect()
        };
        self.worker.run(Access::Read, ids).await
    }

    pub(crate) async fn whole_run(&self, id: &str) -> Result<WholeRun, StoreError> {
        let id = id.to_owned();
        let read = move |database: &Database| {
            let run = reading::find(database, &id)?;
            let earlier = "conversation = ? AND number < ? ORDER BY number DESC LIMIT 1";
            let follows = Run::all(database, earlier, (&run.conversation, run.number))?
                .pop()
                .map(|run| run.id);
            let mut times = database
                .connection
                .prepare_cached("SELECT at FROM records WHERE run = ? ORDER BY seq")?;
            let times =
                times.query_map([run.number], |row| row.get(0))?.collect::<Result<_, _>>()?;
            let entries = reading::Records::read(database, &run, 0)?.decode()?;
            let place = run.conversation.map(|session| SessionLink { session, follows });
            Ok(WholeRun { place, entries, times })
        };
        self.worker.run(Access::Read, read).await
    }

    /// The next few whose ids are above this one.
    pub(crate) async fn whole_facts(&self, after: i64) -> Result<Vec<WholeFact>, StoreError> {
        let read = move |database: &Database| {
            let sql = format!("{} WHERE id > ? ORDER BY id LIMIT 500", memories::SELECT);
            let whole = |row: &rusqlite::Row| {
                Ok(WholeFact {
                    fact: memories::fact(row)?,
                    model: row.get("model")?,
                    vector: row.get("vector")?,
                })
            };
            database.connection.prepare(&sql)?.query_and_then([after], whole)?.collect()
        };
        self.worker.run(Access::Read, read).await
    }
}
