//! The SQL that lists runs, and what they used.

use folkmoot_core::journal::{CallUsage, RunQuery, RunStatus, RunSummary, Words};
use sqlx::{PgConnection, Postgres, QueryBuilder, Row as _, postgres::PgRow, query_as};

use super::{
    error::DbError,
    reading::{read_holder, without_nul},
    words,
};
use crate::{
    rows::{EXCERPT_LENGTH, excerpt, from_millis, status, to_millis, usage},
    search::{newest, query_terms, status_condition},
};

/// How many runs are read at a time, if some may then fail a filter that SQL cannot decide.
const CANDIDATES_PER_PAGE: u32 = 200;
/// How many of the latest runs are looked through for a word before the index is asked.
const RECENT_RUNS: u32 = 3000;

/// Where a listing finds its runs.
#[derive(Clone, Copy)]
enum Source<'a> {
    All,
    /// Those of the latest stopped runs that have these words. This is the quick way to a common
    /// word, since the index gives all of a word's runs at once and in no order.
    Recent(&'a Words),
    /// The stopped runs that have these words in the index.
    Indexed(&'a Words),
    /// The unfinished runs that have these words in their records.
    Unfinished(&'a Words),
}

pub(super) async fn list(
    connection: &mut PgConnection,
    query: &RunQuery,
) -> Result<Vec<RunSummary>, DbError> {
    let mut runs = Vec::new();
    match query.text.as_deref().map(Words::of) {
        None => runs = select(connection, query, Source::All).await?,
        Some(words) if words.is_empty() => {}
        Some(words) => {
            // These come first, so that a run that stops in between is still found.
            runs.extend(select(connection, query, Source::Unfinished(&words)).await?);
            let mut stopped = select(connection, query, Source::Recent(&words)).await?;
            if stopped.len() < query.limit as usize {
                stopped = select(connection, query, Source::Indexed(&words)).await?;
            }
            runs.extend(stopped);
        }
    }
    Ok(newest(runs, query.limit))
}

/// Returns the newest runs of one source that pass the query's filters, with their numbers.
async fn select(
    connection: &mut PgConnection,
    query: &RunQuery,
    source: Source<'_>,
) -> Result<Vec<(i64, RunSummary)>, DbError> {
    let is_exact = query.status.is_none() && !matches!(source, Source::Unfinished(_));
    let page_size = if is_exact { query.limit } else { CANDIDATES_PER_PAGE };
    let mut runs = Vec::new();
    let mut below = i64::MAX;
    while runs.len() < query.limit as usize {
        let mut select = select_candidates(query, source, below, page_size);
        // A cached plan may not suit the next values: one user has ten runs, and another a million.
        let is_cached = query.id.is_some();
        let rows = select.build().persistent(is_cached).fetch_all(&mut *connection).await?;
        let mut page = Vec::new();
        for row in &rows {
            below = row.try_get("number")?;
            page.push((below, read_summary(row)?));
        }
        page.retain(|(_, run)| query.status.is_none_or(|status| status == run.status));
        if let Source::Unfinished(wanted) = source {
            let numbers = Vec::from_iter(page.iter().map(|(number, _)| *number));
            let said = words::read(connection, &numbers).await?;
            page.retain(|(number, _)| said.get(number).is_some_and(|said| said.matches(wanted)));
        }
        runs.extend(page);
        if rows.len() < page_size as usize {
            break;
        }
    }
    Ok(runs)
}

/// Selects the newest runs with a number under `below` that may pass the query's filters.
fn select_candidates(
    query: &RunQuery,
    source: Source,
    below: i64,
    limit: u32,
) -> QueryBuilder<Postgres> {
    // A run of format 1 has its whole task in this column. A character takes up to four bytes.
    let task_bytes = 4 * (EXCERPT_LENGTH + 1);
    let mut select = QueryBuilder::new(format!(
        r#"SELECT number, id, team, "user", substring(task FOR {task_bytes}) AS task, started, stop,
                session, evaluation, forked_from, owner, folkmoot.is_alive(owner),
                EXISTS (SELECT FROM folkmoot.runs later
                        WHERE later.conversation = runs.conversation AND later.number > runs.number)
                    AS is_followed,
                ARRAY(SELECT "user" FROM folkmoot.readers WHERE run = number ORDER BY 1) AS readers
         FROM folkmoot.runs WHERE number < "#,
    ));
    select.push_bind(below);
    push_source(&mut select, query, source);
    push_filters(&mut select, query);
    select.push(" ORDER BY number DESC LIMIT ").push_bind(i64::from(limit));
    select
}

fn push_source(select: &mut QueryBuilder<Postgres>, query: &RunQuery, source: Source) {
    let (table, words) = match source {
        Source::All => return,
        Source::Unfinished(_) => {
            select.push(" AND stop IS NULL");
            return;
        }
        Source::Recent(words) => (
            format!("(SELECT * FROM folkmoot.run_words ORDER BY run DESC LIMIT {RECENT_RUNS})"),
            words,
        ),
        Source::Indexed(words) => ("folkmoot.run_words".into(), words),
    };
    // An array is built first, which keeps the planner from trying every run for a word that none has.
    select
        .push(format!(" AND stop IS NOT NULL AND number = ANY(ARRAY(SELECT run FROM {table} words WHERE terms @> "))
        .push_bind(query_terms(words, query))
        .push("))");
}

fn push_filters(select: &mut QueryBuilder<Postgres>, query: &RunQuery) {
    if let Some(id) = &query.id {
        select.push(" AND id = ").push_bind(without_nul(id));
    }
    if let Some(id) = &query.before {
        select
            .push(" AND number < (SELECT number FROM folkmoot.runs WHERE id = ")
            .push_bind(without_nul(id))
            .push(")");
    }
    if let Some(team) = &query.team {
        select.push(" AND sha256(team) = sha256(").push_bind(team.as_bytes()).push(")");
    }
    if let Some(user) = &query.user {
        select
            .push(r#" AND "user" IS NOT NULL AND sha256("user") = sha256("#)
            .push_bind(user.as_bytes())
            .push(")");
    }
    if let Some(session) = &query.session {
        select
            .push(" AND session IS NOT NULL AND sha256(session) = sha256(")
            .push_bind(session.as_bytes())
            .push(")");
    }
    if let Some(user) = &query.shared_with {
        select
            .push(r#" AND number IN (SELECT run FROM folkmoot.readers WHERE sha256("user") = sha256("#)
            .push_bind(user.as_bytes())
            .push("))");
    }
    if let Some(id) = &query.forked_from {
        select.push(" AND forked_from = ").push_bind(without_nul(id));
    }
    if let Some(is_evaluation) = query.is_evaluation {
        select.push(" AND evaluation = ").push_bind(is_evaluation);
    }
    if let Some(time) = query.since {
        select.push(" AND touched >= ").push_bind(to_millis(time));
    }
    if let Some(time) = query.until {
        select.push(" AND started < ").push_bind(to_millis(time));
    }
    if let Some(model) = &query.model {
        // `OFFSET 0` makes this a check of each run in turn, which ends when the page is full.
        select
            .push(" AND EXISTS (SELECT FROM folkmoot.model_calls calls WHERE calls.id = runs.id AND model = ")
            .push_bind(without_nul(model))
            .push(" OFFSET 0)");
    }
    if let Some(status) = query.status {
        select.push(" AND ").push(status_condition(status));
    }
    if query.status == Some(RunStatus::Interrupted) {
        // Every server asks this every few seconds, so the running runs should not be sent to it.
        select.push(" AND NOT folkmoot.is_alive(owner)");
    }
    if query.is_unfinished {
        select.push(" AND stop IS NULL");
    }
}

fn read_summary(row: &PgRow) -> Result<RunSummary, DbError> {
    let user: Option<Vec<u8>> = row.try_get("user")?;
    let session: Option<Vec<u8>> = row.try_get("session")?;
    let mut run = RunSummary::new(
        row.try_get("id")?,
        String::from_utf8(row.try_get("team")?)?,
        user.map(String::from_utf8).transpose()?,
        // The query may have cut the task in the middle of a character.
        excerpt(&String::from_utf8_lossy(row.try_get("task")?)),
        from_millis(row.try_get("started")?),
        status(row.try_get("stop")?, row.try_get("is_followed")?, read_holder(row)?)?,
    );
    run.session = session.map(String::from_utf8).transpose()?;
    run.is_evaluation = row.try_get("evaluation")?;
    run.forked_from = row.try_get("forked_from")?;
    let readers: Vec<Vec<u8>> = row.try_get("readers")?;
    run.readers = readers.into_iter().map(String::from_utf8).collect::<Result<_, _>>()?;
    Ok(run)
}

pub(super) async fn model_calls(
    connection: &mut PgConnection,
    runs: &[String],
) -> Result<Vec<CallUsage>, DbError> {
    let ids = Vec::from_iter(runs.iter().map(|id| without_nul(id)));
    let sql = "SELECT id, at, model, usage FROM folkmoot.model_calls WHERE id = ANY($1)";
    let rows = query_as(sql).bind(ids).fetch_all(connection).await?;
    let read = |(run, at, model, json): (String, i64, String, Option<String>)| {
        Ok(CallUsage::new(run, from_millis(at), model, usage(json)?))
    };
    rows.into_iter().map(read).collect()
}
