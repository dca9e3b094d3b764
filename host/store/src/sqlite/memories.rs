//! The SQL that stores memories, and finds them by their words or their vectors.

use std::time::SystemTime;

use async_trait::async_trait;
use folkmoot_core::journal::{Fact, MemoryScope, MemoryStore, StoreError};
use folkmoot_core::types::words;
use rusqlite::{Params, Row, params};

use super::{SqliteStore, error::DbError, job::Access, schema::Database};
use crate::{
    rows::{from_millis, to_millis},
    vectors::{self, ScoredFact},
};

pub(super) const SELECT: &str = "SELECT id, name, user, text, at, model, vector FROM memories";
const IN_SCOPE: &str = "name = ?1 AND user IS ?2";

#[async_trait]
impl MemoryStore for SqliteStore {
    async fn remember(&self, scope: &MemoryScope, text: &str) -> Result<bool, StoreError> {
        let scope = scope.clone();
        let text = text.to_owned();
        self.db.run(Access::Write, move |database| remember(database, &scope, &text)).await
    }

    async fn search(
        &self,
        scope: &MemoryScope,
        query: &str,
        limit: u32,
    ) -> Result<Vec<Fact>, StoreError> {
        let Some(query) = words::any_word_query(query) else { return Ok(Vec::new()) };
        let scope = scope.clone();
        self.db.run(Access::Read, move |database| search(database, &scope, &query, limit)).await
    }

    async fn unembedded(
        &self,
        scope: &MemoryScope,
        model: &str,
        limit: u32,
    ) -> Result<Vec<Fact>, StoreError> {
        let MemoryScope { name, user } = scope.clone();
        let model = model.to_owned();
        let clauses = format!("WHERE {IN_SCOPE} AND model IS NOT ?3 ORDER BY id DESC LIMIT ?4");
        let read =
            move |database: &_| select(database, &clauses, params![name, user, model, limit]);
        self.db.run(Access::Read, read).await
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
        self.db.run(Access::Write, store).await
    }

    async fn nearest(
        &self,
        scope: &MemoryScope,
        model: &str,
        vector: Vec<f32>,
        limit: u32,
    ) -> Result<Vec<Fact>, StoreError> {
        let scope = scope.clone();
        let model = model.to_owned();
        let score = move |database: &_| score(database, &scope, &model, &vector);
        Ok(vectors::most_similar(self.db.run(Access::Read, score).await?, limit))
    }

    async fn facts(&self, user: Option<&str>) -> Result<Vec<Fact>, StoreError> {
        let user = user.map(str::to_owned);
        let read = move |database: &Database| match &user {
            Some(user) => select(database, "WHERE user = ? ORDER BY id", [user]),
            None => select(database, "ORDER BY id", []),
        };
        self.db.run(Access::Read, read).await
    }

    async fn forget(&self, ids: Vec<i64>) -> Result<u64, StoreError> {
        let forget = move |Database { connection, .. }: &Database| {
            let mut count = 0;
            for id in &ids {
                connection.execute("DELETE FROM memory_words WHERE rowid = ?", [id])?;
                count += connection.execute("DELETE FROM memories WHERE id = ?", [id])? as u64;
            }
            Ok(count)
        };
        self.db.run(Access::Bulk, forget).await
    }
}

fn remember(
    Database { connection, .. }: &Database,
    MemoryScope { name, user }: &MemoryScope,
    text: &str,
) -> Result<bool, DbError> {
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
    let id = insert.insert(params![name, user, text, to_millis(SystemTime::now())])?;
    connection.execute(
        "INSERT INTO memory_words (rowid, words) VALUES (?, ?)",
        (id, words::index_text(text)),
    )?;
    Ok(true)
}

/// The index holds the words of every scope, so this reads only the range of ids that this scope has.
fn search(
    database: &Database,
    MemoryScope { name, user }: &MemoryScope,
    query: &str,
    limit: u32,
) -> Result<Vec<Fact>, DbError> {
    let sql = format!("SELECT min(id), max(id) FROM memories WHERE {IN_SCOPE}");
    let ids: (Option<i64>, Option<i64>) =
        database.connection.query_row(&sql, params![name, user], |row| row.try_into())?;
    let (Some(first), Some(last)) = ids else { return Ok(Vec::new()) };
    let sql = format!(
        "SELECT id, name, user, text, at FROM memory_words(?3) found CROSS JOIN memories ON id = found.rowid
         WHERE found.rowid BETWEEN ?4 AND ?5 AND {IN_SCOPE} ORDER BY rank, id DESC LIMIT ?6"
    );
    let mut select = database.connection.prepare(&sql)?;
    select.query_and_then(params![name, user, query, first, last, limit], read_fact)?.collect()
}

fn score(
    database: &Database,
    MemoryScope { name, user }: &MemoryScope,
    model: &str,
    vector: &[f32],
) -> Result<Vec<ScoredFact>, DbError> {
    let mut select =
        database.connection.prepare(&format!("{SELECT} WHERE {IN_SCOPE} AND model = ?3"))?;
    let rows = select.query_and_then(params![name, user, model], |row| {
        let stored: Vec<u8> = row.get("vector")?;
        Ok(ScoredFact { similarity: vectors::similarity(&stored, vector), fact: read_fact(row)? })
    })?;
    rows.collect()
}

fn select(database: &Database, clauses: &str, values: impl Params) -> Result<Vec<Fact>, DbError> {
    database
        .connection
        .prepare(&format!("{SELECT} {clauses}"))?
        .query_and_then(values, read_fact)?
        .collect()
}

pub(super) fn read_fact(row: &Row) -> Result<Fact, DbError> {
    let (id, name, user, text, at) = row.try_into()?;
    Ok(Fact::new(id, MemoryScope { name, user }, text, from_millis(at)))
}
