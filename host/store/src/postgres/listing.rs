//! The SQL that lists runs, and what they used.

use std::collections::HashSet;

use folkmoot_core::journal::{CallUsage, RunQuery, RunSummary};
use futures_util::TryStreamExt as _;
use sqlx::{PgConnection, Postgres, QueryBuilder, Row as _, postgres::PgRow, query_as};

use super::{
    error::DbError,
    reading::{read_holder, without_nul},
};
use crate::{
    rows::{EXCERPT_LENGTH, excerpt, from_millis, status, to_millis, usage},
    search::{TextSearch, status_condition},
};

/// How many runs are read at a time, if some may then fail a filter that SQL cannot decide.
const CANDIDATES_PER_PAGE: u32 = 200;

pub(super) async fn list(
    connection: &mut PgConnection,
    query: &RunQuery,
) -> Result<Vec<RunSummary>, DbError> {
    let is_exact = query.status.is_none() && query.text.is_none();
    let page_size = if is_exact { query.limit } else { CANDIDATES_PER_PAGE };
    let mut runs = Vec::new();
    let mut below = i64::MAX;
    while runs.len() < query.limit as usize {
        let mut select = select_candidates(query, below, page_size);
        let rows = select.build().fetch_all(&mut *connection).await?;
        let numbers: Vec<i64> =
            rows.iter().map(|row| row.try_get("number")).collect::<Result<_, _>>()?;
        below = numbers.last().copied().unwrap_or_default();
        let with_text = match &query.text {
            Some(text) => runs_that_say(connection, &numbers, &TextSearch(text)).await?,
            None => numbers.iter().copied().collect(),
        };
        for (row, number) in rows.iter().zip(&numbers) {
            let run = read_summary(row)?;
            if with_text.contains(number) && query.status.is_none_or(|status| status == run.status)
            {
                runs.push(run);
            }
        }
        if rows.len() < page_size as usize {
            break;
        }
    }
    runs.truncate(query.limit as usize);
    Ok(runs)
}

/// Selects the newest runs with a number under `below` that may pass the query's filters.
fn select_candidates(query: &RunQuery, below: i64, limit: u32) -> QueryBuilder<Postgres> {
    // A run of format 1 has its whole task in this column. A character takes up to four bytes.
    let task_bytes = 4 * (EXCERPT_LENGTH + 1);
    let mut select = QueryBuilder::new(format!(
        r#"SELECT number, id, team, "user", substring(task FOR {task_bytes}) AS task, started, stop,
                session, evaluation, owner, folkmoot.is_alive(owner),
                EXISTS (SELECT FROM folkmoot.runs later
                        WHERE later.conversation = runs.conversation AND later.number > runs.number)
                    AS is_followed
         FROM folkmoot.runs WHERE number < "#,
    ));
    select.push_bind(below);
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
        select.push(" AND team = ").push_bind(team.as_bytes());
    }
    if let Some(user) = &query.user {
        select
            .push(r#" AND "user" IS NOT NULL AND sha256("user") = sha256("#)
            .push_bind(user.as_bytes())
            .push(")");
    }
    if let Some(session) = &query.session {
        select.push(" AND session = ").push_bind(session.as_bytes());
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
    if query.is_unfinished {
        select.push(" AND stop IS NULL");
    }
    select.push(" ORDER BY number DESC LIMIT ").push_bind(i64::from(limit));
    select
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
    Ok(run)
}

async fn runs_that_say(
    connection: &mut PgConnection,
    runs: &[i64],
    search: &TextSearch<'_>,
) -> Result<HashSet<i64>, DbError> {
    let sql = r#"SELECT run, body FROM folkmoot.records
                 WHERE run = ANY($1) AND strpos(lower(body COLLATE "C"), $2) > 0"#;
    let select = query_as::<_, (i64, String)>(sql).bind(runs).bind(search.fragment());
    let mut rows = select.fetch(connection);
    let mut found = HashSet::new();
    while let Some((run, body)) = rows.try_next().await? {
        if !found.contains(&run) && search.matches(&body) {
            found.insert(run);
        }
    }
    Ok(found)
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
