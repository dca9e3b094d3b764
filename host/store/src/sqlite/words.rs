//! The SQL that keeps the index of runs' words.

use folkmoot_core::journal::Words;
use rusqlite::{Connection, params};

use crate::search::{MAY_HAVE_WORDS, add_words, terms};

/// Reads a run's words from its records.
pub(super) fn read(connection: &Connection, run: i64) -> rusqlite::Result<Words> {
    let sql = format!("SELECT body FROM records WHERE run = ? AND {MAY_HAVE_WORDS}");
    let mut select = connection.prepare_cached(&sql)?;
    let mut rows = select.query([run])?;
    let mut words = Words::default();
    while let Some(row) = rows.next()? {
        add_words(&mut words, &String::from_utf8_lossy(row.get_ref(0)?.as_bytes()?));
    }
    Ok(words)
}

/// Brings a run's entry in the index up to date.
pub(super) fn index(connection: &Connection, run: i64) -> rusqlite::Result<()> {
    let mut select = connection.prepare_cached("SELECT user, team FROM runs WHERE number = ?")?;
    let (user, team): (Option<String>, String) = select.query_row([run], |row| row.try_into())?;
    let terms = terms(&read(connection, run)?, user.as_deref(), Some(&team));
    let sql = "INSERT OR REPLACE INTO run_words (rowid, terms) VALUES (?, ?)";
    connection.prepare_cached(sql)?.execute(params![run, terms.join(" ")])?;
    Ok(())
}

/// Indexes every run that has stopped.
pub(super) fn index_all(connection: &Connection) -> rusqlite::Result<()> {
    let mut select =
        connection.prepare("SELECT number FROM runs WHERE +stop IS NOT NULL ORDER BY number")?;
    for run in select.query_map([], |row| row.get(0))? {
        index(connection, run?)?;
    }
    Ok(())
}
