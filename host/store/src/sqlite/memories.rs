//! Memories, with their words and their vectors.

use std::time::SystemTime;

use async_trait::async_trait;
use folkmoot_core::journal::{Fact, MemoryScope, MemoryStore, StoreError};
use rusqlite::{Params, Row, params};

use super::{Fault, SqliteStore, schema::Database, worker::Access};
use crate::{
    rows::{millis, time},
    vectors, words,
};

pub(super) const SELECT: &str = "SELECT id, name, user, text, at, model, vector FROM memories";
const IN_SCOPE: &str = "name = ?1 AND user IS ?2";

#[async_trait]
impl MemoryStore for SqliteStore {
    async fn remember(&self, scope: &MemoryScope, text: &str) -> Result<bool, StoreError> {
        let (scope, text) = (scope.clone(), text.to_owned());
        self.worker.run(Access::Write, move |database| remember(database, &scope, &text)).await
    }

    async fn search(
        &self,
        scope: &MemoryScope,
        query: &str,
        limit: u32,
    ) -> Result<Vec<Fact>, StoreError> {
        let Some(query) = words::any_of(query) else { return Ok(Vec::new()) };
        let scope = scope.clone();
        self.worker.run(Access::Read, move |database| search(database, &scope, &query, limit)).await
    }

    async fn unembedded(
        &self,
        scope: &MemoryScope,
        model: &str,
        limit: u32,
    ) -> Result<Vec<Fact>, StoreError> {
        let (MemoryScope { name, user }, model) = (scope.clone(), model.to_owned());
        let rest = format!("WHERE {IN_SCOPE} AND model IS NOT ?3 ORDER BY id DESC LIMIT ?4");
        self.worker
            .run(Access::Read, move |database| {
                select(database, &rest, params![name, user, model, limit])
            })
            .await
    }

    async fn embed(&self, model: &str, vectors: Vec<(i64, Vec<f32>)>) -> Result<(), StoreError> {
        let model = model.to_owned();
        let store = move |database: &Database| {
            let mut update = database
                .connection
                .prepare("UPDATE memories SET model = ?, vector = ? WHERE id = ?")?;
            for (id, vector) in &vectors {
                update.execute(params![model, vectors::encode(vector), id])?;
            }
            Ok(())
        };
        self.worker.run(Access::Write, store).await
    }

    async fn nearest(
        &self,
        scope: &MemoryScope,
        model: &str,
        vector: Vec<f32>,
        limit: u32,
    ) -> Result<Vec<Fact>, StoreError> {
        let (scope, model) = (scope.clone(), model.to_owned());
        let compared = self
            .worker
            .run(Access::Read, move |database| compare(database, &scope, &model, &vector));
        Ok(vectors::best(compared.await?, limit))
    }

    async fn facts(&self, user: Option<&str>) -> Result<Vec<Fact>, StoreError> {
        let user = user.map(str::to_owned);
        let read = move |database: &Database| match &user {
            Some(user) => select(database, "WHERE user = ? ORDER BY id", [user]),
            None => select(database, "ORDER BY id", []),
        };
        self.worker.run(Access::Read, read).await
    }

    async fn forget(&self, ids: Vec<i64>) -> Result<u64, StoreError> {
        let forget = move |Database { connection, .. }: &Database| {
            ids.iter().try_fold(0, |count, id| {
                connection.execute("DELETE FROM memory_words WHERE rowid = ?", [id])?;
                Ok(count + connection.execute("DELETE FROM memories WHERE id = ?", [id])? as u64)
            })
        };
        self.worker.run(Access::Bulk, forget).await
    }
}

fn remember(
    Database { connection, .. }: &Database,
    MemoryScope { name, user }: &MemoryScope,
    text: &str,
) -> Result<bool, Fault> {
    let sql = format!(
        "SELECT count(*), count(*) FILTER (WHERE text = ?3) > 0 FROM memories WHERE {IN_SCOPE}"
    );
    let (count, is_known): (u32, bool) =
        connection.query_row(&sql, params![name, user, text], |row| row.try_into())?;
    if is_known || count >= MemoryScope::CAPACITY {
        return Ok(is_known);
    }
    let mut insert =
        connection.prepare("INSERT INTO memories (name, user, text, at) VALUES (?, ?, ?, ?)")?;
    let id = insert.insert(params![name, user, text, millis(SystemTime::now())])?;
    connection.execute(
        "INSERT INTO memory_words (rowid, words) VALUES (?, ?)",
        (id, words::indexed(text)),
    )?;
    Ok(true)
}

/// The index holds every scope's words, so only the part between this one's first and last is read.
fn search(
    database: &Database,
    MemoryScope { name, user }: &MemoryScope,
    query: &str,
    limit: u32,
) -> Result<Vec<Fact>, Fault> {
    let sql = format!("SELECT min(id), max(id) FROM memories WHERE {IN_SCOPE}");
    let ids: (Option<i64>, Option<i64>) =
        database.connection.query_row(&sql, params![name, user], |row| row.try_into())?;
    let (Some(first), Some(last)) = ids else { return Ok(Vec::new()) };
    let sql = format!(
        "SELECT id, name, user, text, at FROM memory_words(?3) found CROSS JOIN memories ON id = found.rowid
         WHERE found.rowid BETWEEN ?4 AND ?5 AND {IN_SCOPE} ORDER BY rank, id DESC LIMIT ?6"
    );
    let mut select = database.connection.prepare(&sql)?;
    select.query_and_then(params![name, user, query, first, last, limit], fact)?.collect()
}

fn compare(
    database: &Database,
    MemoryScope { name, user }: &MemoryScope,
    model: &str,
    vector: &[f32],
) -> Result<Vec<(f32, Fact)>, Fault> {
    let mut select =
        database.connection.prepare(&format!("{SELECT} WHERE {IN_SCOPE} AND model = ?3"))?;
    let rows = select.query_and_then(params![name, user, model], |row| {
        let stored: Vec<u8> = row.get("vector")?;
        Ok((vectors::likeness(&stored, vector), fact(row)?))
    })?;
    rows.collect()
}

fn select(database: &Database, rest: &str, values: impl Params) -> Result<Vec<Fact>, Fault> {
    database
        .connection
        .prepare(&format!("{SELECT} {rest}"))?
        .query_and_then(values, fact)?
        .collect()
}

pub(super) fn fact(row: &Row) -> Result<Fact, Fault> {
    let (id, name, user, text, at) = row.try_into()?;
    Ok(Fact::new(id, MemoryScope { name, user }, text, time(at)))
}
