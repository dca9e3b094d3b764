//! Brings the database's format up to date.

use folkmoot_core::journal::Record;
use sqlx::{Connection as _, PgConnection, query, query_as, query_scalar, raw_sql};

use super::{Fault, Hash, text};
use crate::{rows::too_new, words};

/// Each takes the format to the next version. Released ones never change.
const MIGRATIONS: [&str; 2] = [include_str!("format-1.sql"), include_str!("format-2.sql")];

/// This needs no right to make tables.
pub(super) async fn is_current(connection: &mut PgConnection) -> Result<bool, Fault> {
    Ok(version(connection).await? == MIGRATIONS.len())
}

pub(super) async fn migrate(connection: &mut PgConnection) -> Result<(), Fault> {
    let mut transaction = connection.begin().await?;
    Hash::of(&["format"]).lock(&mut transaction).await?;
    // Not IF NOT EXISTS, which needs the right to make a schema even when there is one.
    let schema = query("SELECT FROM pg_namespace WHERE nspname = 'folkmoot'");
    if schema.fetch_optional(&mut *transaction).await?.is_none() {
        query("CREATE SCHEMA folkmoot").execute(&mut *transaction).await?;
    }
    // Read again under the lock: another process may have got here first.
    let found = version(&mut transaction).await?;
    for (from, migration) in MIGRATIONS.into_iter().enumerate().skip(found) {
        raw_sql(migration).execute(&mut *transaction).await?;
        if from == 1 {
            fill_in_users(&mut transaction).await?;
            index_memories(&mut transaction).await?;
        }
        query("UPDATE folkmoot.format SET version = version + 1")
            .execute(&mut *transaction)
            .await?;
    }
    Ok(transaction.commit().await?)
}

/// 0 if there are no tables. It is refused if this release cannot use the database.
async fn version(connection: &mut PgConnection) -> Result<usize, Fault> {
    let look = "SELECT current_setting('server_encoding'),
                       EXISTS (SELECT FROM pg_tables WHERE schemaname = 'folkmoot' AND tablename = 'format')";
    let (encoding, has_tables): (String, bool) = query_as(look).fetch_one(&mut *connection).await?;
    if encoding != "UTF8" {
        return Err(Fault::Format(format!("its encoding is {encoding}, and must be UTF8")));
    }
    if !has_tables {
        return Ok(0);
    }
    let version: i64 =
        query_scalar("SELECT version FROM folkmoot.format").fetch_one(connection).await?;
    match usize::try_from(version) {
        Ok(version) if version <= MIGRATIONS.len() => Ok(version),
        _ => Err(Fault::Format(too_new(version, MIGRATIONS.len()))),
    }
}

/// Not in SQL, whose JSON functions fail on a NUL or on a damaged record.
async fn fill_in_users(transaction: &mut PgConnection) -> Result<(), Fault> {
    let mut last = 0;
    loop {
        let select = query_as(
            "SELECT run, body FROM folkmoot.records WHERE run > $1 AND seq = 0 ORDER BY run LIMIT 500",
        );
        let headers: Vec<(i64, String)> = select.bind(last).fetch_all(&mut *transaction).await?;
        let Some((newest, _)) = headers.last() else { return Ok(()) };
        last = *newest;
        let user = |(run, body): &(i64, String)| match serde_json::from_str(body) {
            Ok(Record::Started(header)) => Some((*run, header.user?.into_bytes())),
            _ => None,
        };
        let (runs, users): (Vec<_>, Vec<_>) = headers.iter().filter_map(user).unzip();
        let update = query(
            r#"UPDATE folkmoot.runs SET "user" = new.id FROM unnest($1, $2) AS new (run, id) WHERE number = new.run"#,
        );
        update.bind(runs).bind(users).execute(&mut *transaction).await?;
    }
}

async fn index_memories(transaction: &mut PgConnection) -> Result<(), Fault> {
    let mut last = 0;
    loop {
        let select =
            query_as("SELECT id, text FROM folkmoot.memories WHERE id > $1 ORDER BY id LIMIT 500");
        let facts: Vec<(i64, Vec<u8>)> = select.bind(last).fetch_all(&mut *transaction).await?;
        let (ids, texts): (Vec<_>, Vec<_>) = facts.into_iter().unzip();
        let Some(newest) = ids.last() else { return Ok(()) };
        last = *newest;
        let indexed = texts.into_iter().map(|bytes| Ok(words::indexed(&text(bytes)?)));
        let indexed = indexed.collect::<Result<Vec<_>, Fault>>()?;
        let update = query(
            "UPDATE folkmoot.memories SET words = to_tsvector('folkmoot.english', folkmoot.unaccented(new.words))
             FROM unnest($1, $2) AS new (id, words) WHERE memories.id = new.id",
        );
        update.bind(ids).bind(indexed).execute(&mut *transaction).await?;
    }
}
