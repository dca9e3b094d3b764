//! The stored runs, and the rules for who may create, claim and delete one.

mod listing;

use std::{collections::BTreeMap, time::SystemTime};

use crate::{
    journal::{Claimant, DeleteRuns, Entry, Key, Record, SessionLink, StoreError},
    types::StopKind,
};

/// How many characters of its task a run's summary has.
const TASK_EXCERPT_LENGTH: usize = 500;

#[derive(Default)]
pub(super) struct Runs {
    by_number: BTreeMap<u64, Run>,
    last_number: u64,
}

pub(super) struct Run {
    /// Orders the runs by age. A number is never used again, so a stale journal of a deleted run
    /// cannot append to a new run that has the same id.
    number: u64,
    pub(super) id: String,
    session: Option<String>,
    /// Every claim raises it, and appends from an older epoch are refused.
    epoch: i64,
    /// `None` once the run has stopped, or its journal has been dropped.
    pub(super) owner: Option<Owner>,
    /// How the run last stopped, unless it has been resumed since.
    stop: Option<StopKind>,
    started: SystemTime,
    updated: SystemTime,
    team: String,
    user: Option<String>,
    /// The session's id as the header has it, without the team and the user.
    session_id: Option<String>,
    is_evaluation: bool,
    forked_from: Option<String>,
    kept_entries: usize,
    readers: Vec<String>,
    task_excerpt: String,
    entries: Vec<StoredEntry>,
}

/// The record is kept as JSON, as it would be in a database, so that a run that is tested on this
/// store is read back just as it would be from any other.
struct StoredEntry {
    key: Key,
    at: SystemTime,
    json: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Owner {
    Process,
    Workers,
}

/// The right to append to a run, which lasts until the run is claimed again or deleted.
#[derive(Clone, Copy)]
pub(super) struct Claim {
    number: u64,
    epoch: i64,
}

impl Runs {
    pub(super) fn create(
        &mut self,
        id: &str,
        link: Option<SessionLink>,
        first_entries: &[Entry],
    ) -> Result<Claim, StoreError> {
        if self.by_number.values().any(|run| run.id == id) {
            return Err(StoreError::Exists(id.into()));
        }
        if let Some(link) = &link {
            self.check_link(link)?;
        }
        self.last_number += 1;
        let now = SystemTime::now();
        let mut run = Run {
            number: self.last_number,
            id: id.into(),
            session: link.map(|link| link.session),
            epoch: 1,
            owner: Some(Owner::Process),
            stop: None,
            started: now,
            updated: now,
            team: "?".into(),
            user: None,
            session_id: None,
            is_evaluation: false,
            forked_from: None,
            kept_entries: 0,
            readers: Vec::new(),
            task_excerpt: "?".into(),
            entries: Vec::new(),
        };
        // A run begins with these two records. Copying from them spares a listing from reading them.
        if let [first, second, ..] = first_entries
            && let Record::Started(header) = &first.record
            && let Record::Task { content } = &second.record
        {
            run.team = header.team.clone();
            run.user = header.user.clone();
            run.session_id = header.session.clone();
            run.is_evaluation = header.evaluation;
            run.forked_from = header.forked.as_ref().map(|origin| origin.run.clone());
            run.kept_entries = header.kept_entries();
            run.task_excerpt = excerpt(content.text());
        }
        run.append(first_entries)?;
        let claim = run.current_claim();
        self.by_number.insert(run.number, run);
        Ok(claim)
    }

    pub(super) fn share(&mut self, id: &str, readers: &[String]) -> Result<(), StoreError> {
        let run = self.by_number.values_mut().find(|run| run.id == id);
        let run = run.ok_or_else(|| StoreError::NoSuchRun(id.into()))?;
        run.readers = readers.to_vec();
        run.readers.sort();
        Ok(())
    }

    /// A session is a single line of runs, so a new run may only follow the latest one.
    fn check_link(&self, link: &SessionLink) -> Result<(), StoreError> {
        match (self.latest(&link.session), &link.follows) {
            (None, None) => Ok(()),
            (None, Some(deleted)) => Err(StoreError::NoSuchRun(deleted.clone())),
            (Some(latest), Some(follows)) if latest.id == *follows => latest.check_unowned(),
            (Some(latest), _) => Err(StoreError::Busy(latest.id.clone())),
        }
    }

    pub(super) fn claim(&mut self, prefix: &str, claimant: Claimant) -> Result<Claim, StoreError> {
        let run = self.find(prefix)?;
        let epoch = run.next_epoch(claimant)?;
        self.check_latest(run)?;

        let claim = run.current_claim();
        let run = self.claimed(claim).ok_or(StoreError::Superseded)?;
        run.epoch = epoch;
        run.owner = match claimant {
            Claimant::Process => Some(Owner::Process),
            // Workers never own a run that has stopped, as nothing would free it.
            Claimant::Worker { .. } if run.stop.is_some() => None,
            Claimant::Worker { .. } => Some(Owner::Workers),
        };
        Ok(run.current_claim())
    }

    /// Returns the run, unless the claim is stale.
    pub(super) fn claimed(&mut self, claim: Claim) -> Option<&mut Run> {
        self.by_number.get_mut(&claim.number).filter(|run| run.epoch == claim.epoch)
    }

    /// Returns the one run whose id starts with `prefix`. An empty prefix names no run.
    pub(super) fn find(&self, prefix: &str) -> Result<&Run, StoreError> {
        let mut matches =
            self.by_number.values().filter(|run| !prefix.is_empty() && run.id.starts_with(prefix));
        let run = matches.next().ok_or_else(|| StoreError::NoSuchRun(prefix.into()))?;
        if matches.next().is_some() {
            return Err(StoreError::Ambiguous(prefix.into()));
        }
        Ok(run)
    }

    pub(super) fn latest(&self, session: &str) -> Option<&Run> {
        self.by_number.values().rfind(|run| run.session.as_deref() == Some(session))
    }

    /// Returns the latest run of `run`'s session, unless that is `run` itself.
    fn overtaken_by(&self, run: &Run) -> Option<&Run> {
        self.latest(run.session.as_ref()?).filter(|latest| latest.number != run.number)
    }

    fn check_latest(&self, run: &Run) -> Result<(), StoreError> {
        match self.overtaken_by(run) {
            Some(latest) => Err(StoreError::Overtaken(latest.id.clone())),
            None => Ok(()),
        }
    }

    /// Deletes all of the runs that `which` names, or none.
    pub(super) fn delete(&mut self, which: &DeleteRuns) -> Result<Vec<String>, StoreError> {
        let runs = match which {
            DeleteRuns::Run(prefix) => {
                let run = self.find(prefix)?;
                self.check_latest(run)?;
                vec![run]
            }
            DeleteRuns::SessionOf(prefix) => self.session_of(self.find(prefix)?),
            DeleteRuns::IdleSince(time) => self.idle_since(*time),
        };
        for run in &runs {
            run.check_unowned()?;
        }
        let numbers: Vec<u64> = runs.iter().map(|run| run.number).collect();
        let deleted = numbers.iter().filter_map(|number| self.by_number.remove(number));
        Ok(deleted.map(|run| run.id).collect())
    }

    /// Returns the runs of `run`'s session, oldest first. A run without a session is alone in it.
    fn session_of<'a>(&'a self, run: &'a Run) -> Vec<&'a Run> {
        if run.session.is_none() {
            return vec![run];
        }
        self.by_number.values().filter(|other| other.session == run.session).collect()
    }

    /// Returns whole sessions only, because a run cannot be read without the runs before it.
    fn idle_since(&self, time: SystemTime) -> Vec<&Run> {
        self.by_number
            .values()
            .filter(|run| self.overtaken_by(run).is_none())
            .filter(|latest| latest.owner.is_none() && latest.stop != Some(StopKind::Waiting))
            .map(|latest| self.session_of(latest))
            .filter(|session| session.iter().all(|run| run.updated < time))
            .flatten()
            .collect()
    }
}

impl Run {
    /// Stores all of `entries` or none.
    pub(super) fn append(&mut self, entries: &[Entry]) -> Result<(), StoreError> {
        let encoded: Vec<_> = entries.iter().map(encode).collect::<Result<_, _>>()?;
        self.entries.extend(encoded);
        self.updated = SystemTime::now();
        for entry in entries {
            match &entry.record {
                // The run is freed in the same write, so whoever sees it stop can resume it at once.
                Record::Finished { stop, .. } => {
                    self.stop = Some(stop.kind);
                    self.owner = None;
                }
                Record::Resumed { .. } => self.stop = None,
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn entries_after(&self, known: usize) -> Result<Vec<Entry>, StoreError> {
        let decode = |stored: &StoredEntry| match serde_json::from_str(&stored.json) {
            Ok(record) => Ok(Entry { key: stored.key.clone(), record }),
            Err(error) => Err(StoreError::damaged(&self.id, error)),
        };
        self.entries.iter().skip(known).map(decode).collect()
    }

    fn current_claim(&self) -> Claim {
        Claim { number: self.number, epoch: self.epoch }
    }

    fn check_unowned(&self) -> Result<(), StoreError> {
        match self.owner {
            None => Ok(()),
            Some(Owner::Process) => Err(StoreError::Busy(self.id.clone())),
            Some(Owner::Workers) => Err(StoreError::WithWorkers(self.id.clone())),
        }
    }

    /// Returns the epoch in which `claimant` would own the run, or the reason why it may not.
    fn next_epoch(&self, claimant: Claimant) -> Result<i64, StoreError> {
        // A worker may replace another worker, because the scheduler has given that one up.
        let replaces_a_worker =
            self.owner == Some(Owner::Workers) && matches!(claimant, Claimant::Worker { .. });
        if !replaces_a_worker {
            self.check_unowned()?;
        }
        match claimant {
            // The time serves as the epoch, so a delayed worker cannot replace a later one.
            Claimant::Worker { scheduled_at: Some(time) } if time > self.epoch => Ok(time),
            Claimant::Worker { scheduled_at: Some(_) } => Err(StoreError::Superseded),
            Claimant::Worker { scheduled_at: None } | Claimant::Process => {
                Ok(self.epoch.wrapping_add(1))
            }
        }
    }
}

fn encode(entry: &Entry) -> Result<StoredEntry, StoreError> {
    match serde_json::to_string(&entry.record) {
        Ok(json) => Ok(StoredEntry { key: entry.key.clone(), at: SystemTime::now(), json }),
        Err(error) => Err(StoreError::unusable("in memory", error)),
    }
}

fn excerpt(task: &str) -> String {
    match task.char_indices().nth(TASK_EXCERPT_LENGTH) {
        Some((end, _)) => format!("{}…", &task[..end]),
        None => task.into(),
    }
}
