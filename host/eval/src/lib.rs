//! Scores a team on a file of cases. This is `folkmoot eval`, and no stable API.

mod case;
mod judge;
mod metric;
mod report;
mod rules;

use std::{
    hash::{BuildHasher as _, RandomState},
    time::Instant,
};

use folkmoot_host::{Event, Host, Run, RunOptions, StopKind, Team, Tools};
use futures_util::{StreamExt as _, stream};
use serde_json::{Value, json};

pub use case::{BadLine, Case, parse};
pub use judge::Judge;
pub use report::{Change, Check, Report, Scored, Trial};

/// A team, and what scores it.
pub struct Evaluation {
    /// Runs the team, and stores the runs.
    pub host: Host,
    /// The team.
    pub team: Team,
    /// Needed if a case [has criteria](Case::needs_judge).
    pub judge: Option<Judge>,
    /// Needed if a case [has metrics](Case::needs_metrics).
    pub metrics: Option<Tools>,
}

/// What a run did, as far as it is scored.
struct Conduct<'a> {
    task: &'a str,
    answer: &'a str,
    /// Each with `name` and `arguments`, in the order made.
    calls: &'a [Value],
}

impl Evaluation {
    /// Checks that each metric that the cases name is there.
    ///
    /// # Errors
    ///
    /// The first line that names another.
    pub fn check(&self, cases: &[Case]) -> Result<(), BadLine> {
        cases.iter().try_for_each(|case| {
            let mut metrics = case.expect.metrics.iter();
            metrics
                .try_for_each(|metric| metric.check(self.metrics.as_ref()))
                .map_err(|fault| case.bad(fault))
        })
    }

    /// Runs each case `repeats` times, `jobs` runs at once, and calls `on_trial` after each.
    pub async fn run(
        &self,
        cases: &[Case],
        repeats: usize,
        jobs: usize,
        on_trial: impl Fn(),
    ) -> Report {
        let trials = cases.iter().enumerate().flat_map(|case| std::iter::repeat_n(case, repeats));
        let trials = trials.map(async |(index, case)| (index, self.trial(case).await));
        let mut finished = stream::iter(trials).buffer_unordered(jobs);
        let scored = |case: &Case| Scored { name: case.name().into(), trials: Vec::new() };
        let mut report =
            Report { team: self.team.name().into(), cases: cases.iter().map(scored).collect() };
        while let Some((index, trial)) = finished.next().await {
            report.cases[index].trials.push(trial);
            on_trial();
        }
        report
    }

    async fn trial(&self, case: &Case) -> Trial {
        // A user of its own, so that no trial recalls what another has remembered.
        let stranger = format!("eval-{:016x}", RandomState::new().hash_one(()));
        let options = RunOptions::new(&*case.task).user(case.user.as_ref().unwrap_or(&stranger));
        let (began, mut run) = (Instant::now(), self.host.run(&self.team, options));
        let calls = calls(&mut run).await;
        let (id, duration) = (run.id().to_owned(), began.elapsed());
        let outcome = run.finish().await;
        // Only tidiness, since nobody is that user again.
        let facts = self.host.facts_of(&stranger).await.unwrap_or_default();
        _ = self.host.forget(facts.iter().map(|fact| fact.id)).await;
        let answer = outcome.answer.unwrap_or_default();
        let checks = if outcome.stop.kind.is_resumable() || outcome.stop.kind == StopKind::Stalled {
            vec![Check::verdict("run", Err(outcome.stop.detail))]
        } else {
            self.score(case, &Conduct { task: &case.task, answer: answer.text(), calls: &calls })
                .await
        };
        Trial {
            run: id,
            passed: checks.iter().all(|check| check.passed),
            answer: answer.to_string(),
            checks,
            usage: outcome.usage,
            duration_ms: duration.as_millis().try_into().unwrap_or(u64::MAX),
        }
    }

    async fn score(&self, case: &Case, conduct: &Conduct<'_>) -> Vec<Check> {
        let mut checks = rules::checks(&case.expect, conduct);
        if let Some(criteria) = &case.expect.judge {
            checks.push(match &self.judge {
                Some(judge) => judge.check(criteria, conduct).await,
                None => Check::verdict("judge", Err("there is no judge".into())),
            });
        }
        for metric in &case.expect.metrics {
            checks.push(metric.measure(self.metrics.as_ref(), conduct).await);
        }
        checks
    }
}

/// Reads a run to its end. A call that was turned away does not count, unless a hook answered it.
async fn calls(run: &mut Run) -> Vec<Value> {
    let mut calls = Vec::new();
    while let Some(event) = run.next_event().await {
        match event {
            Event::ToolCall { id, name, arguments, refused, .. } => {
                calls.push((refused.then_some(id), json!({ "name": name, "arguments": arguments })))
            }
            Event::ToolResult { id, is_error: true, .. } => {
                calls.retain(|(refused, _)| refused.as_ref() != Some(&id))
            }
            _ => {}
        }
    }
    calls.into_iter().map(|(_, call)| call).collect()
}
