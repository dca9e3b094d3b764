//! Entries, times and statuses, as the tables of every store hold them.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use folkmoot_core::{
    journal::{Entry, Record, RunStatus, StoreError},
    types::StopKind,
};

use crate::custody::Holder;

/// How many characters of a task a list of runs shows.
pub(crate) const EXCERPT_LENGTH: usize = 500;

/// An entry, encoded before the database is held.
pub(crate) struct Row {
    pub(crate) key: String,
    pub(crate) body: String,
    pub(crate) effect: Option<Effect>,
    /// Whether it must be on the disk before the run goes on.
    pub(crate) needs_sync: bool,
}

/// What an entry changes in `runs`.
#[derive(Clone, Copy)]
pub(crate) enum Effect {
    /// This frees the run at once, so that whoever is told of the stop can resume.
    Stops(StopKind),
    Resumes,
}

impl Row {
    pub(crate) fn encode(entries: &[Entry]) -> Vec<Self> {
        let encode = |Entry { key, record }: &Entry| Self {
            key: key.as_str().into(),
            body: serde_json::to_string(record).expect("a record has string keys only"),
            effect: match record {
                Record::Finished { stop, .. } => Some(Effect::Stops(stop.kind)),
                Record::Resumed { .. } => Some(Effect::Resumes),
                _ => None,
            },
            needs_sync: needs_sync(record),
        };
        entries.iter().map(encode).collect()
    }

    pub(crate) fn stops(&self) -> bool {
        matches!(self.effect, Some(Effect::Stops(_)))
    }
}

/// A run's end that could not be stored. It is tried again when the run is given up, or else the
/// run would look interrupted, and the next server to start would resume it unasked.
pub(crate) type UnstoredEnd = Option<Arc<[Row]>>;

/// If one of these were lost, a tool could act twice, or what a caller was told would be untrue.
/// Losing any other record costs only a model call that is made again.
fn needs_sync(record: &Record) -> bool {
    matches!(
        record,
        Record::Started(_)
            | Record::ToolStarted(_)
            | Record::ToolFinished { .. }
            | Record::Answered { .. }
            | Record::Finished { .. }
    )
}

/// What `runs` repeats of a run's first records, so that a list need not read them.
pub(crate) struct Heading {
    pub(crate) team: String,
    pub(crate) user: Option<String>,
    pub(crate) task: String,
}

impl Heading {
    pub(crate) fn of(entries: &[Entry]) -> Self {
        match entries {
            [
                Entry { record: Record::Started(header), .. },
                Entry { record: Record::Task { content }, .. },
                ..,
            ] => Self {
                team: header.team.clone(),
                user: header.user.clone(),
                task: excerpt(content.text()),
            },
            _ => Self { team: "?".into(), user: None, task: "?".into() },
        }
    }
}

pub(crate) fn excerpt(task: &str) -> String {
    match task.char_indices().nth(EXCERPT_LENGTH) {
        Some((end, _)) => format!("{}…", &task[..end]),
        None => task.into(),
    }
}

/// Reads a run's row, which must be its `expected`th.
pub(crate) fn decode(
    run: &str,
    expected: usize,
    (seq, key, body): (i64, String, String),
) -> Result<Entry, StoreError> {
    let damaged = |fault| StoreError::damaged(run, format!("its record {expected} {fault}"));
    if seq.try_into() != Ok(expected) {
        return Err(damaged("is missing".to_owned()));
    }
    let record =
        serde_json::from_str(&body).map_err(|error| damaged(format!("cannot be read: {error}")))?;
    Ok(Entry { key: key.into(), record })
}

pub(crate) fn status(
    stop: Option<String>,
    has_later: bool,
    holder: Holder,
) -> serde_json::Result<RunStatus> {
    let is_paused = |stop: StopKind| stop.is_resumable() && !stop.is_failure();
    Ok(match serde_json::from_value::<Option<StopKind>>(stop.into())? {
        stop if has_later && stop.is_none_or(is_paused) => RunStatus::Overtaken,
        Some(stop) => RunStatus::Finished(stop),
        None if holder == Holder::Nobody => RunStatus::Interrupted,
        None => RunStatus::Running,
    })
}

/// Milliseconds since 1970.
pub(crate) fn millis(time: SystemTime) -> i64 {
    let since = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    since.as_millis().try_into().unwrap_or(i64::MAX)
}

/// At most the end of the year 9999, since a later one cannot be printed.
pub(crate) fn time(millis: i64) -> SystemTime {
    SystemTime::UNIX_EPOCH
        + Duration::from_millis(millis.clamp(0, 253_402_300_799_999).unsigned_abs())
}

pub(crate) fn too_new(format: impl std::fmt::Display, known: usize) -> String {
    format!("it has format {format}, and this Folkmoot reads up to {known}; upgrade Folkmoot")
}
