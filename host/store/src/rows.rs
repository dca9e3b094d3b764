//! Converts entries, statuses and times to and from the columns that both databases have.

use std::{
    fmt::Display,
    sync::Arc,
    time::{Duration, SystemTime},
};

use folkmoot_core::{
    journal::{Entry, Record, RunStatus, StoreError},
    types::{StopKind, Usage},
};

use crate::lease::LeaseHolder;

/// How many characters of a task a list of runs shows.
pub(crate) const EXCERPT_LENGTH: usize = 500;

/// An entry that is ready to be inserted. Encoding it first keeps the transaction short.
pub(crate) struct NewRow {
    pub(crate) key: String,
    pub(crate) body: String,
    pub(crate) status_change: Option<StatusChange>,
    /// Whether the row must be on the disk before the run continues.
    pub(crate) needs_sync: bool,
    /// What the run's user is charged, if this is a model's reply.
    pub(crate) usage: Option<Usage>,
}

/// What some rows add to their user's spending. Floats cannot overflow, whatever a provider reports.
pub(crate) struct Charge {
    pub(crate) tokens: f64,
    pub(crate) cost: f64,
}

impl Charge {
    pub(crate) fn of(rows: &[NewRow]) -> Option<Self> {
        let mut total = None;
        for usage in rows.iter().filter_map(|row| row.usage) {
            let charge = total.get_or_insert(Self { tokens: 0.0, cost: 0.0 });
            charge.tokens += usage.total() as f64;
            charge.cost += usage.cost.map_or(0.0, f64::from);
        }
        total
    }
}

/// What an entry changes in the table `runs`.
#[derive(Clone, Copy)]
pub(crate) enum StatusChange {
    /// This also frees the run at once, so that whoever learns of the stop can resume it.
    Stops(StopKind),
    Resumes,
}

impl NewRow {
    pub(crate) fn encode(entries: &[Entry]) -> Vec<Self> {
        let encode = |Entry { key, record }: &Entry| Self {
            key: key.as_str().into(),
            body: serde_json::to_string(record).expect("a record has string keys only"),
            status_change: match record {
                Record::Finished { stop, .. } => Some(StatusChange::Stops(stop.kind)),
                Record::Resumed { .. } => Some(StatusChange::Resumes),
                _ => None,
            },
            needs_sync: needs_sync(record),
            usage: record.paid_reply().and_then(|paid| paid.reply.usage),
        };
        entries.iter().map(encode).collect()
    }

    /// Encodes the entries that a run is created with. Any replies among them are copies, and were
    /// charged to the run that they came from.
    pub(crate) fn encode_first(entries: &[Entry]) -> Vec<Self> {
        Self::encode(entries).into_iter().map(|row| Self { usage: None, ..row }).collect()
    }

    pub(crate) fn stops_run(&self) -> bool {
        matches!(self.status_change, Some(StatusChange::Stops(_)))
    }
}

/// If one of these records were lost, a tool could act twice, or a caller would have been told
/// something untrue. Losing any other record only means that a model is called again.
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

/// The last rows of a run, if storing them failed. The store tries again when it releases the lease.
/// Otherwise the run would look interrupted, and the next server to start would resume it unasked.
pub(crate) type UnstoredEnd = Option<Arc<[NewRow]>>;

/// A row of the table `records`, as it was read.
pub(crate) struct StoredRow {
    pub(crate) seq: i64,
    pub(crate) key: String,
    pub(crate) body: String,
}

impl StoredRow {
    /// Fails if the row is not number `expected_seq` of its run, which means that one is missing.
    pub(crate) fn decode(self, run: &str, expected_seq: usize) -> Result<Entry, StoreError> {
        if self.seq.try_into() != Ok(expected_seq) {
            return Err(StoreError::damaged(run, format!("its record {expected_seq} is missing")));
        }
        let record = serde_json::from_str(&self.body).map_err(|error| {
            StoreError::damaged(run, format!("its record {expected_seq} cannot be read: {error}"))
        })?;
        Ok(Entry { key: self.key.into(), record })
    }
}

/// The columns of `runs` that repeat a run's first records, so that a list need not read those.
pub(crate) struct SummaryColumns {
    pub(crate) team: String,
    pub(crate) user: Option<String>,
    pub(crate) task: String,
    pub(crate) session: Option<String>,
    pub(crate) is_evaluation: bool,
    pub(crate) forked_from: Option<String>,
    pub(crate) kept_entries: i64,
}

impl SummaryColumns {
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
                session: header.session.clone(),
                is_evaluation: header.evaluation,
                forked_from: header.forked.as_ref().map(|origin| origin.run.clone()),
                kept_entries: header.kept_entries().try_into().unwrap_or(i64::MAX),
            },
            _ => Self {
                team: "?".into(),
                user: None,
                task: "?".into(),
                session: None,
                is_evaluation: false,
                forked_from: None,
                kept_entries: 0,
            },
        }
    }
}

pub(crate) fn excerpt(task: &str) -> String {
    match task.char_indices().nth(EXCERPT_LENGTH) {
        Some((end, _)) => format!("{}…", &task[..end]),
        None => task.into(),
    }
}

/// Returns a run's status from its `stop` column. `is_followed` says whether its session has a
/// later run.
pub(crate) fn status(
    stop: Option<String>,
    is_followed: bool,
    holder: LeaseHolder,
) -> serde_json::Result<RunStatus> {
    let stop: Option<StopKind> = serde_json::from_value(stop.into())?;
    let is_paused = |stop: StopKind| stop.is_resumable() && !stop.is_failure();
    if is_followed && stop.is_none_or(is_paused) {
        return Ok(RunStatus::Overtaken);
    }
    Ok(match stop {
        Some(stop) => RunStatus::Finished(stop),
        None if holder == LeaseHolder::Nobody => RunStatus::Interrupted,
        None => RunStatus::Running,
    })
}

/// Reads the column `usage` of the view `model_calls`.
pub(crate) fn usage(json: Option<String>) -> serde_json::Result<Usage> {
    let usage: Option<Usage> = serde_json::from_str(json.as_deref().unwrap_or("null"))?;
    Ok(usage.unwrap_or_default())
}

/// Returns the milliseconds since 1970.
pub(crate) fn to_millis(time: SystemTime) -> i64 {
    let since = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    since.as_millis().try_into().unwrap_or(i64::MAX)
}

pub(crate) fn from_millis(millis: i64) -> SystemTime {
    // A later time cannot be printed.
    const END_OF_YEAR_9999: i64 = 253_402_300_799_999;
    SystemTime::UNIX_EPOCH + Duration::from_millis(millis.clamp(0, END_OF_YEAR_9999).unsigned_abs())
}

/// Returns the message for a database that a later release has migrated.
pub(crate) fn format_too_new(format: impl Display, known: usize) -> String {
    format!("it has format {format}, and this Folkmoot reads up to {known}; upgrade Folkmoot")
}
