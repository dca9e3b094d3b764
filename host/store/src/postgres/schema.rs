//! Brings the database's format up to date.

use folkmoot_core::journal::Record;
use folkmoot_core::types::words;
use sqlx::{Connection as _, PgConnection, query, query_as, query_scalar, raw_sql};

use super::{error::DbError, name_hash::NameHash};
use crate::rows::format_too_new;

/// Each migration takes the format to the next version. A released migration never changes.
const MIGRATIONS: [&str; 2] = [include_str!("format-1.sql"), include_str!("format-2.sql")];

/// Unlike [`migrate`], this works for a user who may not create tables.
pub(super) async fn is_current(connection: &mut PgConnection) -> Result<bool, DbError> {
    Ok(version(connection).await? == MIGRATIONS.len())
}

pub(super) async fn migrate(connection: &mut PgConnection) -> Result<(), DbError> {
    let mut transaction = connection.begin().await?;
    NameHash::of_migration().lock(&mut transaction).await?;
    // IF NOT EXISTS would need the privilege to create a schema even when this one exists.
    let schema = query("SELECT FROM pg_namespace WHERE nspname = 'folkmoot'");
    if schema.fetch_optional(&mut *transaction).await?.is_none() {
        query("CREATE SCHEMA folkmoot").execute(&mut *transaction).await?;
    }
    // The version is read again under the lock, because another process may have migrated first.
    let found = version(&mut transaction).await?;
    for (from, migration) in MIGRATIONS.into_iter().enumerate().skip(found) {
        raw_sql(migration).execute(&mut *transaction).await?;
        if from == 1 {
            fill_in_headers(&mut transaction).await?;
            index_memories(&mut transaction).await?;
            super::words::index_all(&mut transaction).await?;
        }
        query("UPDATE folkmoot.format SET version = version + 1")
            .execute(&mut *transaction)
            .await?;
    }
    Ok(transaction.commit().await?)
}

/// Returns 0 if there are no tables. Fails if this release cannot use the database.
async fn version(connection: &mut PgConnection) -> Result<usize, DbError> {
    let sql = "SELECT current_setting('server_encoding'),
                       EXISTS (SELECT FROM pg_tables WHERE schemaname = 'folkmoot' AND tablename = 'format')";
    let (encoding, has_tables): (String, bool) = query_as(sql).fetch_one(&mut *connection).await?;
    if encoding != "UTF8" {
        return Err(DbError::Unsupported(format!("its encoding is {encoding}, and must be UTF8")));
    }
    if !has_tables {
        return Ok(0);
    }
    let version: i64 =
        query_scalar("SELECT version FROM folkmoot.format").fetch_one(connection).await?;
    match usize::try_from(version) {
        Ok(version) if version <= MIGRATIONS.len() => Ok(version),
        _ => Err(DbError::Unsupported(format_too_new(version, MIGRATIONS.len()))),
    }
}

/// This is done in Rust, because the JSON functions of SQL fail on a NUL or on a damaged record.
async fn fill_in_headers(transaction: &mut PgConnection) -> Result<(), DbError> {
    let mut last = 0;
    loop {
        let select = query_as(
            "SELECT run, body FROM folkmoot.records WHERE run > $1 AND seq = 0 ORDER BY run LIMIT 500",
        );
        let headers: Vec<(i64, String)> = select.bind(last).fetch_all(&mut *transaction).await?;
        let Some((newest, _)) = headers.last() else { return Ok(()) };
        last = *newest;
        let mut runs = Vec::new();
        let mut users = Vec::new();
        let mut sessions = Vec::new();
        for (run, body) in &headers {
            if let Ok(Record::Started(header)) = serde_json::from_str(body) {
                runs.push(*run);
                users.push(header.user.map(String::into_bytes));
                sessions.push(header.session.map(String::into_bytes));
            }
        }
        let update = query(
            r#"UPDATE folkmoot.runs SET "user" = new.user_id, session = new.session_id
               FROM unnest($1, $2, $3) AS new (run, user_id, session_id) WHERE number = new.run"#,
        );
        update.bind(runs).bind(users).bind(sessions).execute(&mut *transaction).await?;
    }
}

async fn index_memories(transaction: &mut PgConnection) -> Result<(), DbError> {
    let mut last = 0;
    loop {
        let select =
            query_as("SELECT id, text FROM folkmoot.memories WHERE id > $1 ORDER BY id LIMIT 500");
        let facts: Vec<(i64, Vec<u8>)> = select.bind(last).fetch_all(&mut *transaction).await?;
        let (ids, texts): (Vec<_>, Vec<_>) = facts.into_iter().unzip();
        let Some(newest) = ids.last() else { return Ok(()) };
        last = *newest;
        let indexed =
            texts.into_iter().map(|bytes| Ok(words::index_text(&String::from_utf8(bytes)?)));
        let indexed = indexed.collect::<Result<Vec<_>, DbError>>()?;
        let update = query(
            "UPDATE folkmoot.memories SET words = to_tsvector('folkmoot.english', folkmoot.unaccented(new.words))
             FROM unnest($1, $2) AS new (id, words) WHERE memories.id = new.id",
        );
        update.bind(ids).bind(indexed).execute(&mut *transaction).await?;
    }
}
