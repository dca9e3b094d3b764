//! Adds up the runs, tokens and cost in a store.

use std::{
    collections::{BTreeMap, HashMap},
    time::SystemTime,
};

use folkmoot_core::{
    journal::{CallUsage, RunQuery, RunSummary},
    types::Usage,
};

use crate::{error::Error, host::Host};

/// Runs are read a page at a time, so that no call of the store takes long or returns much.
const RUNS_PER_PAGE: u32 = 200;

/// Each trial of an evaluation has a user of its own, so they are added up under this name.
const EVALUATION_USER: &str = "(evaluation)";

/// What to group usage by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum UsageGroup {
    /// The day of the call in UTC, such as `2026-03-31`.
    Day,
    /// The name of the run's team.
    Team,
    /// The run's user, or `(evaluation)` for a trial of an evaluation.
    User,
    /// The model that replied.
    Model,
}

/// What [`Host::usage`] returns.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct UsageReport {
    /// Each key has a value for each [`UsageGroup`] that was asked for. It is `None` for the user of a
    /// run that had none, and for the model of a run that called none.
    pub groups: BTreeMap<Vec<Option<String>>, UsageTotal>,
    /// The sum of the groups. A run that is in several of them is counted once.
    pub total: UsageTotal,
}

/// What some runs used.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct UsageTotal {
    /// The number of runs.
    pub runs: u64,
    /// The number of model calls.
    pub calls: u64,
    /// The tokens of all the calls. This has no cost unless every call had a price.
    pub usage: Usage,
    /// The tokens and the cost of the calls that had a price.
    pub priced: Usage,
}

impl Host {
    /// Adds up the stored runs that pass the query's filters. Its `limit` is ignored.
    ///
    /// `since`, `until` and `model` also choose among each run's calls, so a run that spans two days
    /// is split between them. A fork's kept turns count only for the run that took them.
    ///
    /// # Errors
    ///
    /// If the store cannot be read.
    pub async fn usage(
        &self,
        mut query: RunQuery,
        by: &[UsageGroup],
    ) -> Result<UsageReport, Error> {
        let store = &self.services().store;
        let mut report = UsageReport::default();
        query.limit = RUNS_PER_PAGE;
        loop {
            let runs = store.list(query.clone()).await?;
            let Some(oldest) = runs.last() else { return Ok(report) };
            query.before = Some(oldest.id.clone());

            let ids = Vec::from_iter(runs.iter().map(|run| run.id.clone()));
            let mut calls_by_run = HashMap::<String, Vec<CallUsage>>::new();
            for call in store.usage(&ids).await? {
                let has_model = query.model.as_ref().is_none_or(|model| call.model == *model);
                if has_model && is_in_period(call.at, &query) {
                    calls_by_run.entry(call.run.clone()).or_default().push(call);
                }
            }
            for run in &runs {
                let calls = calls_by_run.remove(&run.id).unwrap_or_default();
                if !calls.is_empty() || query.model.is_none() && is_in_period(run.started, &query) {
                    report.add_run(run, &calls, by);
                }
            }
        }
    }

    /// Returns what each of these runs has used, by its id. A run with no model call is left out.
    ///
    /// # Errors
    ///
    /// If the store cannot be read.
    pub async fn usage_of(&self, runs: &[RunSummary]) -> Result<HashMap<String, Usage>, Error> {
        let ids = Vec::from_iter(runs.iter().map(|run| run.id.clone()));
        let mut totals = HashMap::new();
        for call in self.services().store.usage(&ids).await? {
            *totals.entry(call.run).or_default() += call.usage;
        }
        Ok(totals)
    }
}

impl UsageReport {
    fn add_run(&mut self, run: &RunSummary, calls: &[CallUsage], by: &[UsageGroup]) {
        let key = |call| Vec::from_iter(by.iter().map(|group| group.value(run, call)));
        let mut calls_by_key = BTreeMap::<_, Vec<Usage>>::new();
        for call in calls {
            calls_by_key.entry(key(Some(call))).or_default().push(call.usage);
        }
        if calls.is_empty() {
            calls_by_key.insert(key(None), Vec::new());
        }
        for (key, usages) in calls_by_key {
            self.groups.entry(key).or_default().add_run(usages);
        }
        self.total.add_run(calls.iter().map(|call| call.usage));
    }
}

impl UsageTotal {
    fn add_run(&mut self, calls: impl IntoIterator<Item = Usage>) {
        self.runs += 1;
        for usage in calls {
            self.calls += 1;
            self.usage += usage;
            if usage.cost.is_some() {
                self.priced += usage;
            }
        }
    }
}

impl UsageGroup {
    fn value(self, run: &RunSummary, call: Option<&CallUsage>) -> Option<String> {
        match self {
            Self::Day => {
                let time = call.map_or(run.started, |call| call.at);
                let timestamp = humantime::format_rfc3339_seconds(time).to_string();
                timestamp.split('T').next().map(Into::into)
            }
            Self::Team => Some(run.team.clone()),
            Self::User if run.is_evaluation => Some(EVALUATION_USER.into()),
            Self::User => run.user.clone(),
            Self::Model => call.map(|call| call.model.clone()),
        }
    }
}

fn is_in_period(time: SystemTime, query: &RunQuery) -> bool {
    query.since.is_none_or(|since| since <= time) && query.until.is_none_or(|until| time < until)
}
