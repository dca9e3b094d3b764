//! The SQL that lists runs, and what they used.

use folkmoot_core::journal::{CallUsage, RunQuery, RunSummary};
use rusqlite::{Row, params, params_from_iter, types::Value};

use super::{error::DbError, schema::Database};
use crate::{
    lease::Lease,
    rows::{from_millis, status, to_millis, usage},
    search::{TextSearch, status_condition},
};

const STARTED: &str = "coalesce((SELECT at FROM records WHERE run = number AND seq = 0), 0)";
const TOUCHED: &str = "(SELECT at FROM records WHERE run = number ORDER BY seq DESC LIMIT 1)";

pub(super) fn list(database: &Database, query: &RunQuery) -> Result<Vec<RunSummary>, DbError> {
    let (conditions, values) = conditions(query);
    let sql = format!(
        "SELECT number, epoch, owner, stop, id, team, user, task, session, evaluation, {STARTED} AS started,
                EXISTS (SELECT * FROM runs later WHERE later.conversation = runs.conversation AND later.number > runs.number)
                    AS is_followed
         FROM runs WHERE {conditions} ORDER BY number DESC"
    );
    let mut select = database.connection.prepare_cached(&sql)?;
    let mut rows = select.query(params_from_iter(values))?;
    let mut runs = Vec::new();
    // SQLite finds each row only when it is asked for, so this loop serves as the `LIMIT`.
    while runs.len() < query.limit as usize
        && let Some(row) = rows.next()?
    {
        let run = read_summary(database, row)?;
        if query.status.is_some_and(|status| status != run.status) {
            continue;
        }
        if let Some(text) = &query.text
            && !says(database, row.get("number")?, &TextSearch(text))?
        {
            continue;
        }
        runs.push(run);
    }
    Ok(runs)
}

/// Returns the text of a `WHERE` clause, and the values of its parameters.
fn conditions(query: &RunQuery) -> (String, Vec<Value>) {
    let text = |text: &Option<String>| text.clone().map(Value::from);
    let filters = [
        ("id = ?", text(&query.id)),
        ("team = ?", text(&query.team)),
        ("user = ?", text(&query.user)),
        ("session = ?", text(&query.session)),
        ("evaluation = ?", query.is_evaluation.map(Value::from)),
        ("number < (SELECT number FROM runs WHERE id = ?)", text(&query.before)),
        (&format!("{TOUCHED} >= ?"), query.since.map(|time| to_millis(time).into())),
        (&format!("{STARTED} < ?"), query.until.map(|time| to_millis(time).into())),
        (
            "EXISTS (SELECT * FROM model_calls WHERE model_calls.id = runs.id AND model = ?)",
            text(&query.model),
        ),
    ];
    let mut sql = query.status.map_or("true".into(), status_condition);
    if query.is_unfinished {
        sql += " AND stop IS NULL";
    }
    let mut values = Vec::new();
    for (condition, value) in filters {
        if let Some(value) = value {
            sql += &format!(" AND {condition}");
            values.push(value);
        }
    }
    (sql, values)
}

fn read_summary(database: &Database, row: &Row) -> Result<RunSummary, DbError> {
    let lease = Lease { number: row.get("number")?, epoch: row.get("epoch")? };
    let owner: Option<String> = row.get("owner")?;
    let holder = database.process_lock.holder(owner.as_deref(), lease)?;
    let mut run = RunSummary::new(
        row.get("id")?,
        row.get("team")?,
        row.get("user")?,
        row.get("task")?,
        from_millis(row.get("started")?),
        status(row.get("stop")?, row.get("is_followed")?, holder)?,
    );
    run.session = row.get("session")?;
    run.is_evaluation = row.get("evaluation")?;
    Ok(run)
}

fn says(database: &Database, run: i64, search: &TextSearch) -> Result<bool, DbError> {
    let sql = "SELECT body FROM records WHERE run = ? AND instr(lower(body), ?) > 0";
    let mut select = database.connection.prepare_cached(sql)?;
    for body in select.query_map(params![run, search.fragment()], |row| row.get::<_, String>(0))? {
        if search.matches(&body?) {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(super) fn model_calls(database: &Database, runs: &[String]) -> Result<Vec<CallUsage>, DbError> {
    let sql = "SELECT at, model, usage FROM model_calls WHERE id = ?";
    let mut select = database.connection.prepare_cached(sql)?;
    let mut calls = Vec::new();
    for run in runs {
        let mut rows = select.query([run])?;
        while let Some(row) = rows.next()? {
            let (at, model, json) = row.try_into()?;
            calls.push(CallUsage::new(run.clone(), from_millis(at), model, usage(json)?));
        }
    }
    Ok(calls)
}
