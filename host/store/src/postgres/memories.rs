//! The SQL that stores memories, and finds them by their words or their vectors.

use std::time::SystemTime;

use async_trait::async_trait;
use folkmoot_core::journal::{Fact, MemoryScope, MemoryStore, StoreError};
use folkmoot_core::types::words;
use sqlx::{
    PgConnection, Postgres, Row as _,
    postgres::{PgArguments, PgRow},
    query,
    query::Query,
    query_as, query_scalar,
};

use super::{PostgresStore, error::DbError, name_hash::NameHash};
use crate::{
    rows::{from_millis, to_millis},
    vectors::{self, ScoredFact},
};

/// Selects the columns that [`read_fact`] needs. The argument is the rest of the statement.
macro_rules! select_facts {
    ($rest:literal) => {
        query(concat!(r#"SELECT id, name, "user", text, at"#, $rest))
    };
}

#[async_trait]
impl MemoryStore for PostgresStore {
    async fn remember(&self, scope: &MemoryScope, text: &str) -> Result<bool, StoreError> {
        let scope_hash = NameHash::of_scope(scope);
        let remember = || async {
            let mut transaction = self.database.begin().await?;
            scope_hash.lock(&mut transaction).await?;
            let sql = "SELECT count(*), count(*) FILTER (WHERE text = $2) > 0
                       FROM folkmoot.memories WHERE scope = $1";
            let select = query_as(sql).bind(scope_hash.0).bind(text.as_bytes());
            let (count, is_known): (i64, bool) = select.fetch_one(&mut *transaction).await?;
            if is_known || count >= MemoryScope::CAPACITY.into() {
                return Ok(is_known);
            }
            insert(&mut transaction, scope, text, SystemTime::now()).await?;
            transaction.commit().await?;
            Ok(true)
        };
        self.database.with_retry(remember).await
    }

    async fn search(
        &self,
        scope: &MemoryScope,
        search_text: &str,
        limit: u32,
    ) -> Result<Vec<Fact>, StoreError> {
        let Some(any_word) = words::any_word_query(search_text) else { return Ok(Vec::new()) };
        let scope = NameHash::of_scope(scope);
        let search = || {
            let select = select_facts!(
                " FROM folkmoot.memories,
                       websearch_to_tsquery('folkmoot.english', folkmoot.unaccented($2)) wanted
                  WHERE scope = $1 AND words @@ wanted
                  ORDER BY ts_rank(words, wanted) DESC, id DESC LIMIT $3"
            );
            self.fetch_facts(select.bind(scope.0).bind(&any_word).bind(i64::from(limit)))
        };
        self.database.with_retry(search).await
    }

    async fn unembedded(
        &self,
        scope: &MemoryScope,
        model: &str,
        limit: u32,
    ) -> Result<Vec<Fact>, StoreError> {
        let scope = NameHash::of_scope(scope);
        let find = || {
            let select = select_facts!(
                " FROM folkmoot.memories WHERE scope = $1 AND model IS DISTINCT FROM $2
                  ORDER BY id DESC LIMIT $3"
            );
            self.fetch_facts(select.bind(scope.0).bind(model.as_bytes()).bind(i64::from(limit)))
        };
        self.database.with_retry(find).await
    }

    async fn embed(&self, model: &str, vectors: Vec<(i64, Vec<f32>)>) -> Result<(), StoreError> {
        let (ids, vectors): (Vec<_>, Vec<_>) =
            vectors.iter().map(|(id, vector)| (*id, vectors::encode(vector))).unzip();
        let update = || async {
            let mut connection = self.database.connection().await?;
            set_vectors(&mut connection, model, &ids, &vectors).await
        };
        self.database.with_retry(update).await
    }

    async fn nearest(
        &self,
        scope: &MemoryScope,
        model: &str,
        vector: Vec<f32>,
        limit: u32,
    ) -> Result<Vec<Fact>, StoreError> {
        let scope = NameHash::of_scope(scope);
        let score = |row: &PgRow| {
            let similarity = vectors::similarity(row.try_get("vector")?, &vector);
            Ok(ScoredFact { similarity, fact: read_fact(row)? })
        };
        let score_all = || async {
            let select = select_facts!(
                ", vector FROM folkmoot.memories WHERE scope = $1 AND model = $2 ORDER BY id"
            );
            let pool = self.database.pool().await?;
            let rows = select.bind(scope.0).bind(model.as_bytes()).fetch_all(pool).await?;
            rows.iter().map(score).collect()
        };
        Ok(vectors::most_similar(self.database.with_retry(score_all).await?, limit))
    }

    async fn facts(&self, user: Option<&str>) -> Result<Vec<Fact>, StoreError> {
        let list = || {
            let Some(user) = user else {
                return self.fetch_facts(select_facts!(" FROM folkmoot.memories ORDER BY id"));
            };
            let select = select_facts!(
                r#" FROM folkmoot.memories
                    WHERE "user" IS NOT NULL AND sha256("user") = sha256($1) ORDER BY id"#
            );
            self.fetch_facts(select.bind(user.as_bytes()))
        };
        self.database.with_retry(list).await
    }

    async fn forget(&self, ids: Vec<i64>) -> Result<u64, StoreError> {
        let forget = async {
            let delete = query("DELETE FROM folkmoot.memories WHERE id = ANY($1)").bind(ids);
            Ok(delete.execute(self.database.pool().await?).await?.rows_affected())
        };
        self.database.once(forget).await
    }
}

impl PostgresStore {
    async fn fetch_facts(
        &self,
        select: Query<'_, Postgres, PgArguments>,
    ) -> Result<Vec<Fact>, DbError> {
        select.fetch_all(self.database.pool().await?).await?.iter().map(read_fact).collect()
    }
}

/// Returns the new fact's id, or `None` if the scope has this text already.
pub(super) async fn insert(
    connection: &mut PgConnection,
    scope: &MemoryScope,
    text: &str,
    at: SystemTime,
) -> Result<Option<i64>, DbError> {
    let sql = r#"INSERT INTO folkmoot.memories (scope, name, "user", text, words, at)
                 VALUES ($1, $2, $3, $4, to_tsvector('folkmoot.english', folkmoot.unaccented($5)), $6)
                 ON CONFLICT DO NOTHING RETURNING id"#;
    let insert = query_scalar(sql)
        .bind(NameHash::of_scope(scope).0)
        .bind(scope.name.as_bytes())
        .bind(scope.user.as_deref().map(str::as_bytes))
        .bind(text.as_bytes())
        .bind(words::index_text(text))
        .bind(to_millis(at));
    Ok(insert.fetch_optional(connection).await?)
}

pub(super) async fn set_vectors(
    connection: &mut PgConnection,
    model: &str,
    ids: &[i64],
    vectors: &[Vec<u8>],
) -> Result<(), DbError> {
    let sql = "UPDATE folkmoot.memories SET model = $1, vector = new.vector
               FROM unnest($2, $3) AS new (id, vector) WHERE memories.id = new.id";
    query(sql).bind(model.as_bytes()).bind(ids).bind(vectors).execute(connection).await?;
    Ok(())
}

fn read_fact(row: &PgRow) -> Result<Fact, DbError> {
    let name = String::from_utf8(row.try_get("name")?)?;
    let user: Option<Vec<u8>> = row.try_get("user")?;
    let scope = MemoryScope { name, user: user.map(String::from_utf8).transpose()? };
    let text = String::from_utf8(row.try_get("text")?)?;
    Ok(Fact::new(row.try_get("id")?, scope, text, from_millis(row.try_get("at")?)))
}
