//! The SQL that lists runs, and what they used.

use folkmoot_core::journal::{CallUsage, RunQuery, RunSummary, Words};
use rusqlite::{Row, params_from_iter, types::Value};

use super::{error::DbError, schema::Database, words};
use crate::{
    lease::Lease,
    rows::{from_millis, status, to_millis, usage},
    search::{newest, query_terms, status_condition},
};

const STARTED: &str = "coalesce((SELECT at FROM records WHERE run = number AND seq = 0), 0)";
const TOUCHED: &str = "(SELECT at FROM records WHERE run = number ORDER BY seq DESC LIMIT 1)";

/// Where a listing finds its runs.
#[derive(Clone, Copy)]
enum Source<'a> {
    All,
    /// The stopped runs that have these words in the index.
    Indexed(&'a Words),
    /// The unfinished runs that have these words in their records.
    Unfinished(&'a Words),
}

pub(super) fn list(database: &Database, query: &RunQuery) -> Result<Vec<RunSummary>, DbError> {
    let mut runs = Vec::new();
    match query.text.as_deref().map(Words::of) {
        None => runs = select(database, query, Source::All)?,
        Some(words) if words.is_empty() => {}
        Some(words) => {
            runs.extend(select(database, query, Source::Indexed(&words))?);
            runs.extend(select(database, query, Source::Unfinished(&words))?);
        }
    }
    Ok(newest(runs, query.limit))
}

/// Returns the newest runs of one source that pass the query's filters, with their numbers.
fn select(
    database: &Database,
    query: &RunQuery,
    source: Source,
) -> Result<Vec<(i64, RunSummary)>, DbError> {
    let (conditions, values) = conditions(query, source);
    let (tables, order) = match source {
        Source::Indexed(_) => {
            ("run_words CROSS JOIN runs ON number = run_words.rowid", "run_words.rowid")
        }
        Source::All | Source::Unfinished(_) => ("runs", "number"),
    };
    let sql = format!(
        "SELECT number, epoch, owner, stop, id, team, user, task, session, evaluation, forked_from, {STARTED} AS started,
                EXISTS (SELECT * FROM runs later WHERE later.conversation = runs.conversation AND later.number > runs.number)
                    AS is_followed,
                (SELECT json_group_array(user) FROM readers WHERE run = number) AS readers
         FROM {tables} WHERE {conditions} ORDER BY {order} DESC"
    );
    let mut select = database.connection.prepare_cached(&sql)?;
    let mut rows = select.query(params_from_iter(values))?;
    let mut runs = Vec::new();
    // SQLite finds each row only when it is asked for, so this loop serves as the `LIMIT`.
    while runs.len() < query.limit as usize
        && let Some(row) = rows.next()?
    {
        let number = row.get("number")?;
        let run = read_summary(database, row)?;
        if query.status.is_some_and(|status| status != run.status) {
            continue;
        }
        if let Source::Unfinished(wanted) = source
            && !words::read(&database.connection, number)?.matches(wanted)
        {
            continue;
        }
        runs.push((number, run));
    }
    Ok(runs)
}

/// Returns the text of a `WHERE` clause, and the values of its parameters.
fn conditions(query: &RunQuery, source: Source) -> (String, Vec<Value>) {
    let mut clause = Clause::default();
    let text = |text: &Option<String>| text.clone().map(Value::from);
    if let Source::Indexed(words) = source {
        let terms = format!("\"{}\"", query_terms(words, query).join("\" \""));
        clause.add_if("run_words MATCH ?", Some(terms.into()));
        clause.add("stop IS NOT NULL");
    }
    // These go from the rarest to the commonest.
    clause.add_if("id = ?", text(&query.id));
    clause.add_if("forked_from = ?", text(&query.forked_from));
    clause.add_if("number IN (SELECT run FROM readers WHERE user = ?)", text(&query.shared_with));
    clause.add_if("session = ?", text(&query.session));
    if query.is_unfinished || matches!(source, Source::Unfinished(_)) {
        clause.add("stop IS NULL");
    }
    clause.add_if("user = ?", text(&query.user));
    if let Some(status) = query.status {
        clause.add(&status_condition(status));
    }
    clause.add_if("team = ?", text(&query.team));
    clause.add_if("evaluation = ?", query.is_evaluation.map(Value::from));
    clause.add_if(&format!("{TOUCHED} >= ?"), query.since.map(|time| to_millis(time).into()));
    clause.add_if(&format!("{STARTED} < ?"), query.until.map(|time| to_millis(time).into()));
    clause.add_if(
        "EXISTS (SELECT * FROM model_calls WHERE model_calls.id = runs.id AND model = ?)",
        text(&query.model),
    );
    let Clause { mut conditions, mut values } = clause;
    // Every index ends in the number, so this narrows whichever one is used.
    if let Some(id) = text(&query.before) {
        conditions.push("number < (SELECT number FROM runs WHERE id = ?)".into());
        values.push(id);
    }
    conditions.push("true".into());
    (conditions.join(" AND "), values)
}

/// Conditions of which only the first may use an index. SQLite has no statistics here, and could
/// choose the index of a team that has all the runs.
#[derive(Default)]
struct Clause {
    conditions: Vec<String>,
    values: Vec<Value>,
}

impl Clause {
    fn add(&mut self, condition: &str) {
        let no_index = if self.conditions.is_empty() { "" } else { "+" };
        self.conditions.push(format!("{no_index}{condition}"));
    }

    fn add_if(&mut self, condition: &str, value: Option<Value>) {
        if let Some(value) = value {
            self.add(condition);
            self.values.push(value);
        }
    }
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
    run.forked_from = row.get("forked_from")?;
    run.readers = serde_json::from_str(&row.get::<_, String>("readers")?)?;
    run.readers.sort();
    Ok(run)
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
