//! The parts of a query for runs that SQL can only narrow down, and that Rust then decides.

use folkmoot_core::journal::{Record, RunStatus};

/// A search for what was said in a run.
///
/// The databases do not agree on the case of letters outside ASCII, and cannot tell a message from
/// the rest of a record. So they select the records that contain [`fragment`](Self::fragment), and
/// [`matches`](Self::matches) decides.
pub(crate) struct TextSearch<'a>(pub(crate) &'a str);

impl TextSearch<'_> {
    /// Returns text that the JSON of every matching record has, once its ASCII is in lower case.
    pub(crate) fn fragment(&self) -> String {
        let has_other_case =
            |letter: char| !letter.is_ascii() && (letter.is_lowercase() || letter.is_uppercase());
        let longest = self.0.split(has_other_case).max_by_key(|part| part.len());
        let quoted = serde_json::Value::from(longest.unwrap_or_default()).to_string();
        quoted[1..quoted.len() - 1].to_ascii_lowercase()
    }

    /// A damaged record matches nothing, so that it does not hide the other runs.
    pub(crate) fn matches(&self, body: &str) -> bool {
        serde_json::from_str::<Record>(body).is_ok_and(|record| record.says(self.0))
    }
}

/// Returns a condition on the table `runs` that every run with this status meets.
pub(crate) fn status_condition(status: RunStatus) -> String {
    match status {
        // The name of a kind has only letters, so it needs no escaping.
        RunStatus::Finished(kind) => format!("stop = '{kind}'"),
        RunStatus::Running | RunStatus::Interrupted => "stop IS NULL".into(),
        _ => "true".into(),
    }
}
