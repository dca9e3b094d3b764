//! What both databases need to find runs by their words and their status.
//!
//! A run's words are indexed when it stops, so that a turn costs nothing more. A search looks up
//! the stopped runs in that index, and reads the records of the few that are unfinished.

use folkmoot_core::journal::{Record, RunQuery, RunStatus, Words};

/// A condition on the table `records` that every record with [`Words`] meets.
pub(crate) const MAY_HAVE_WORDS: &str = r#"substr(body, 1, 13) IN
    ('{"type":"task', '{"type":"user', '{"type":"repl', '{"type":"comm')"#;

/// A damaged record adds nothing, so that it does not hide the rest.
pub(crate) fn add_words(words: &mut Words, body: &str) {
    if let Ok(record) = serde_json::from_str::<Record>(body) {
        words.add(&record);
    }
}

/// Returns the terms that the index holds for a run, or that a query looks for.
///
/// The user and the team are terms too, so that a common word is found quickly among the runs of a
/// rare user. They only narrow the search, since a long name is cut short.
pub(crate) fn terms(words: &Words, user: Option<&str>, team: Option<&str>) -> Vec<String> {
    let term = |mark: char, name: &str| {
        let digits = name.bytes().take(40).map(|byte| format!("{byte:02x}"));
        format!("{mark}{}", String::from_iter(digits))
    };
    let mut terms = Vec::from_iter(words.iter().map(String::from));
    // No word has one of these marks.
    terms.extend(user.map(|user| term('§', user)));
    terms.extend(team.map(|team| term('¶', team)));
    terms
}

/// Returns the terms that a query looks for.
pub(crate) fn query_terms(words: &Words, query: &RunQuery) -> Vec<String> {
    terms(words, query.user.as_deref(), query.team.as_deref())
}

/// Orders runs that come with their numbers, and keeps the newest.
pub(crate) fn newest<T>(mut runs: Vec<(i64, T)>, limit: u32) -> Vec<T> {
    runs.sort_by_key(|(number, _)| -number);
    // A run may have stopped or been resumed between two queries.
    runs.dedup_by_key(|(number, _)| *number);
    runs.into_iter().take(limit as usize).map(|(_, run)| run).collect()
}

/// Returns a condition on the table `runs` that every run with this status meets.
pub(crate) fn status_condition(status: RunStatus) -> String {
    match status {
        // The name of a kind has only letters, so it needs no escaping.
        RunStatus::Finished(kind) => format!("stop = '{kind}'"),
        RunStatus::Running | RunStatus::Interrupted => "stop IS NULL".into(),
        _ => "(stop IS NULL OR stop IN ('waiting', 'external', 'cancelled'))".into(),
    }
}
