//! The SQL that keeps the index of runs' words.

use std::collections::HashMap;

use folkmoot_core::journal::Words;
use futures_util::TryStreamExt as _;
use sqlx::{PgConnection, QueryBuilder, query, query_as};

use super::error::DbError;
use crate::{
    lease::Lease,
    rows::NewRow,
    search::{MAY_HAVE_WORDS, add_words, terms},
};

/// Reads the words of these runs from their records.
pub(super) async fn read(
    connection: &mut PgConnection,
    runs: &[i64],
) -> Result<HashMap<i64, Words>, DbError> {
    let mut select = QueryBuilder::new("SELECT run, body FROM folkmoot.records WHERE run = ANY(");
    select.push_bind(runs).push(") AND ").push(MAY_HAVE_WORDS);
    let mut rows = select.build_query_as::<(i64, String)>().fetch(connection);
    let mut words = HashMap::new();
    while let Some((run, body)) = rows.try_next().await? {
        add_words(words.entry(run).or_default(), &body);
    }
    Ok(words)
}

/// Indexes a run's records together with rows that are about to be appended. This does nothing if
/// the lease has ended.
pub(super) async fn index(
    connection: &mut PgConnection,
    lease: Lease,
    new_rows: &[NewRow],
) -> Result<(), DbError> {
    let sql = r#"SELECT "user", team FROM folkmoot.runs WHERE number = $1 AND epoch = $2"#;
    let select =
        query_as::<_, (Option<Vec<u8>>, Vec<u8>)>(sql).bind(lease.number).bind(lease.epoch);
    let Some((user, team)) = select.fetch_optional(&mut *connection).await? else { return Ok(()) };
    let user = user.map(String::from_utf8).transpose()?;
    let team = String::from_utf8(team)?;

    let mut stored = read(connection, &[lease.number]).await?;
    let words = stored.entry(lease.number).or_default();
    for row in new_rows {
        add_words(words, &row.body);
    }
    let sql = "INSERT INTO folkmoot.run_words (run, terms)
               SELECT number, $3 FROM folkmoot.runs WHERE number = $1 AND epoch = $2
               ON CONFLICT (run) DO UPDATE SET terms = excluded.terms";
    let terms = terms(words, user.as_deref(), Some(&team));
    query(sql).bind(lease.number).bind(lease.epoch).bind(terms).execute(connection).await?;
    Ok(())
}

/// Indexes every run that has stopped.
pub(super) async fn index_all(connection: &mut PgConnection) -> Result<(), DbError> {
    let select = query_as("SELECT number, epoch FROM folkmoot.runs WHERE stop IS NOT NULL");
    let runs: Vec<(i64, i64)> = select.fetch_all(&mut *connection).await?;
    for (number, epoch) in runs {
        index(connection, Lease { number, epoch }, &[]).await?;
    }
    Ok(())
}
