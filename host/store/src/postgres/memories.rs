//! Memories, with their words and their vectors.

use std::time::SystemTime;

use async_trait::async_trait;
use folkmoot_core::journal::{Fact, MemoryScope, MemoryStore, StoreError};
use sqlx::{
    PgConnection, Postgres, Row as _,
    postgres::{PgArguments, PgRow},
    query,
    query::Query,
    query_as, query_scalar,
};

use super::{Fault, Hash, PostgresStore, text};
use crate::{
    rows::{millis, time},
    vectors, words,
};

macro_rules! select {
    ($rest:literal) => {
        query(concat!(r#"SELECT id, name, "user", text, at"#, $rest))
    };
}

#[async_trait]
impl MemoryStore for PostgresStore {
    async fn remember(&self, scope: &MemoryScope, text: &str) -> Result<bool, StoreError> {
        let remember = || async {
            let (mut transaction, hash) = (self.database.pool().await?.begin().await?, hash(scope));
            hash.lock(&mut transaction).await?;
            let look = query_as(
                "SELECT count(*), count(*) FILTER (WHERE text = $2) > 0 FROM folkmoot.memories WHERE scope = $1",
            );
            let (count, is_known): (i64, bool) =
                look.bind(hash.0).bind(text.as_bytes()).fetch_one(&mut *transaction).await?;
            if is_known || count >= MemoryScope::CAPACITY.into() {
                return Ok(is_known);
            }
            insert(&mut transaction, scope, text, SystemTime::now()).await?;
            transaction.commit().await?;
            Ok(true)
        };
        self.database.patiently(remember).await
    }

    async fn search(
        &self,
        scope: &MemoryScope,
        wanted: &str,
        limit: u32,
    ) -> Result<Vec<Fact>, StoreError> {
        let Some(wanted) = words::any_of(wanted) else { return Ok(Vec::new()) };
        let search = || {
            let search = select!(
                " FROM folkmoot.memories, websearch_to_tsquery('folkmoot.english', folkmoot.unaccented($2)) wanted
                 WHERE scope = $1 AND words @@ wanted ORDER BY ts_rank(words, wanted) DESC, id DESC LIMIT $3"
            );
            self.facts_of(search.bind(hash(scope).0).bind(&wanted).bind(i64::from(limit)))
        };
        self.database.patiently(search).await
    }

    async fn unembedded(
        &self,
        scope: &MemoryScope,
        model: &str,
        limit: u32,
    ) -> Result<Vec<Fact>, StoreError> {
        let find = || {
            let find = select!(
                " FROM folkmoot.memories WHERE scope = $1 AND model IS DISTINCT FROM $2 ORDER BY id DESC LIMIT $3"
            );
            self.facts_of(find.bind(hash(scope).0).bind(model.as_bytes()).bind(i64::from(limit)))
        };
        self.database.patiently(find).await
    }

    async fn embed(&self, model: &str, vectors: Vec<(i64, Vec<f32>)>) -> Result<(), StoreError> {
        let (ids, vectors): (Vec<_>, Vec<_>) =
            vectors.iter().map(|(id, vector)| (*id, vectors::encode(vector))).unzip();
        let store = || async {
            embed(&mut *self.database.connection().await?, model, &ids, &vectors).await
        };
        self.database.patiently(store).await
    }

    async fn nearest(
        &self,
        scope: &MemoryScope,
        model: &str,
        vector: Vec<f32>,
        limit: u32,
    ) -> Result<Vec<Fact>, StoreError> {
        let compare = || async {
            let all = select!(
                ", vector FROM folkmoot.memories WHERE scope = $1 AND model = $2 ORDER BY id"
            );
            let rows = all
                .bind(hash(scope).0)
                .bind(model.as_bytes())
                .fetch_all(self.database.pool().await?)
                .await?;
            rows.iter()
                .map(|row| Ok((vectors::likeness(row.try_get("vector")?, &vector), fact(row)?)))
                .collect()
        };
        Ok(vectors::best(self.database.patiently(compare).await?, limit))
    }

    async fn facts(&self, user: Option<&str>) -> Result<Vec<Fact>, StoreError> {
        let select = || {
            match user {
            Some(user) => select!(
                r#" FROM folkmoot.memories WHERE "user" IS NOT NULL AND sha256("user") = sha256($1) ORDER BY id"#
            )
            .bind(user.as_bytes()),
            None => select!(" FROM folkmoot.memories ORDER BY id"),
        }
        };
        self.database.patiently(|| self.facts_of(select())).await
    }

    async fn forget(&self, ids: Vec<i64>) -> Result<u64, StoreError> {
        let forget = query("DELETE FROM folkmoot.memories WHERE id = ANY($1)").bind(ids);
        self.database
            .once(async { Ok(forget.execute(self.database.pool().await?).await?.rows_affected()) })
            .await
    }
}

impl PostgresStore {
    async fn facts_of(&self, select: Query<'_, Postgres, PgArguments>) -> Result<Vec<Fact>, Fault> {
        select.fetch_all(self.database.pool().await?).await?.iter().map(fact).collect()
    }
}

/// Gives its id, unless the scope has this text already.
pub(super) async fn insert(
    connection: &mut PgConnection,
    scope: &MemoryScope,
    text: &str,
    at: SystemTime,
) -> Result<Option<i64>, Fault> {
    let insert = query_scalar(
        r#"INSERT INTO folkmoot.memories (scope, name, "user", text, words, at)
           VALUES ($1, $2, $3, $4, to_tsvector('folkmoot.english', folkmoot.unaccented($5)), $6) ON CONFLICT DO NOTHING RETURNING id"#,
    );
    let insert = insert
        .bind(hash(scope).0)
        .bind(scope.name.as_bytes())
        .bind(scope.user.as_deref().map(str::as_bytes));
    Ok(insert
        .bind(text.as_bytes())
        .bind(words::indexed(text))
        .bind(millis(at))
        .fetch_optional(connection)
        .await?)
}

pub(super) async fn embed(
    connection: &mut PgConnection,
    model: &str,
    ids: &[i64],
    vectors: &[Vec<u8>],
) -> Result<(), Fault> {
    let update = query(
        "UPDATE folkmoot.memories SET model = $1, vector = new.vector FROM unnest($2, $3) AS new (id, vector) WHERE memories.id = new.id",
    );
    Ok(update.bind(model.as_bytes()).bind(ids).bind(vectors).execute(connection).await.map(drop)?)
}

fn hash(MemoryScope { name, user }: &MemoryScope) -> Hash {
    user.as_ref()
        .map_or_else(|| Hash::of(&["memory", name]), |user| Hash::of(&["memory", name, user]))
}

fn fact(row: &PgRow) -> Result<Fact, Fault> {
    let user = row.try_get::<Option<_>, _>("user")?.map(text).transpose()?;
    let scope = MemoryScope { name: text(row.try_get("name")?)?, user };
    Ok(Fact::new(row.try_get("id")?, scope, text(row.try_get("text")?)?, time(row.try_get("at")?)))
}
