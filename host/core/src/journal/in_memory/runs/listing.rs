//! Lists the stored runs, and what they used.

use super::{Run, Runs, StoredEntry};
use crate::journal::{CallUsage, Record, RunQuery, RunStatus, RunSummary, Words};

impl Runs {
    pub(crate) fn list(&self, query: &RunQuery) -> Vec<RunSummary> {
        let words = query.text.as_deref().map(Words::of);
        let mut newest_first = self.by_number.values().rev();
        if let Some(before) = &query.before {
            // This skips that run and all newer ones, or every run if no run has that id.
            newest_first.find(|run| run.id == *before);
        }
        newest_first
            .filter(|run| query.id.as_ref().is_none_or(|id| run.id == *id))
            .filter(|run| !query.is_unfinished || run.stop.is_none())
            .filter(|run| query.team.as_ref().is_none_or(|team| run.team == *team))
            .filter(|run| query.user.is_none() || run.user == query.user)
            .filter(|run| query.shared_with.as_ref().is_none_or(|user| run.readers.contains(user)))
            .filter(|run| query.forked_from.is_none() || run.forked_from == query.forked_from)
            .filter(|run| query.session.is_none() || run.session_id == query.session)
            .filter(|run| query.is_evaluation.is_none_or(|wanted| run.is_evaluation == wanted))
            .filter(|run| query.since.is_none_or(|since| run.updated >= since))
            .filter(|run| query.until.is_none_or(|until| run.started < until))
            .filter(|run| query.status.is_none_or(|status| self.status(run) == status))
            .filter(|run| query.model.as_ref().is_none_or(|model| run.has_called(model)))
            .filter(|run| words.as_ref().is_none_or(|words| run.words().matches(words)))
            .take(query.limit as usize)
            .map(|run| self.summary(run))
            .collect()
    }

    pub(crate) fn usage(&self, ids: &[String]) -> Vec<CallUsage> {
        self.by_number.values().filter(|run| ids.contains(&run.id)).flat_map(Run::calls).collect()
    }

    fn summary(&self, run: &Run) -> RunSummary {
        RunSummary {
            id: run.id.clone(),
            team: run.team.clone(),
            user: run.user.clone(),
            task: run.task_excerpt.clone(),
            started: run.started,
            status: self.status(run),
            session: run.session_id.clone(),
            is_evaluation: run.is_evaluation,
            forked_from: run.forked_from.clone(),
            readers: run.readers.clone(),
        }
    }

    fn status(&self, run: &Run) -> RunStatus {
        let had_more_to_do = run.stop.is_none_or(|stop| stop.is_resumable() && !stop.is_failure());
        if had_more_to_do && self.overtaken_by(run).is_some() {
            return RunStatus::Overtaken;
        }
        match run.stop {
            Some(stop) => RunStatus::Finished(stop),
            None if run.owner.is_some() => RunStatus::Running,
            None => RunStatus::Interrupted,
        }
    }
}

impl Run {
    fn calls(&self) -> impl Iterator<Item = CallUsage> {
        self.entries.iter().skip(self.kept_entries).filter_map(|stored| {
            let record = stored.record()?;
            let paid = record.paid_reply()?;
            let usage = paid.reply.usage.unwrap_or_default();
            Some(CallUsage::new(self.id.clone(), stored.at, paid.model.clone(), usage))
        })
    }

    fn has_called(&self, model: &str) -> bool {
        self.calls().any(|call| call.model == model)
    }

    fn words(&self) -> Words {
        let mut words = Words::default();
        for record in self.entries.iter().filter_map(StoredEntry::record) {
            words.add(&record);
        }
        words
    }
}

impl StoredEntry {
    /// A record that cannot be read is skipped, so that it does not hide the other runs.
    fn record(&self) -> Option<Record> {
        serde_json::from_str(&self.json).ok()
    }
}
