//! Runs the cases, and scores each run.

use std::{
    fmt,
    hash::{BuildHasher as _, RandomState},
    iter,
    time::Instant,
};

use folkmoot_host::{Host, RunOptions, StopKind, Team, tool::Tools};
use futures_util::{StreamExt as _, stream};

use crate::{
    case::{Case, CaseError},
    judge::Judge,
    report::{CaseResult, Check, Report, Trial},
    rules,
    trace::{RunTrace, collect_calls},
};

/// A team, and everything that is needed to score it.
pub struct Evaluation {
    /// The host that runs the team and stores the runs.
    pub host: Host,
    /// The team that is scored.
    pub team: Team,
    /// This is needed if a case [has criteria](Case::needs_judge).
    pub judge: Option<Judge>,
    /// These are needed if a case [has metrics](Case::needs_metrics).
    pub metrics: Option<Tools>,
}

impl Evaluation {
    /// Checks that each metric in the cases names a tool, and gives it the arguments that it needs.
    ///
    /// # Errors
    ///
    /// Returns the first line with a metric that cannot be called.
    pub fn check(&self, cases: &[Case]) -> Result<(), CaseError> {
        for case in cases {
            for metric in &case.expect.metrics {
                metric.validate(self.metrics.as_ref()).map_err(|message| case.error(message))?;
            }
        }
        Ok(())
    }

    /// Runs each case `repeats` times, with up to `jobs` runs at once. Calls `on_trial` after each run.
    pub async fn run(
        &self,
        cases: &[Case],
        repeats: usize,
        jobs: usize,
        on_trial: impl Fn(),
    ) -> Report {
        let without_trials =
            |case: &Case| CaseResult { name: case.name().into(), trials: Vec::new() };
        let mut scored = Vec::from_iter(cases.iter().map(without_trials));
        let indices = (0..cases.len()).flat_map(|index| iter::repeat_n(index, repeats));
        let trials = indices.map(async |index| (index, self.run_trial(&cases[index]).await));
        let mut finished = stream::iter(trials).buffer_unordered(jobs);
        while let Some((index, trial)) = finished.next().await {
            scored[index].trials.push(trial);
            on_trial();
        }
        Report { team: self.team.name().into(), cases: scored }
    }

    async fn run_trial(&self, case: &Case) -> Trial {
        // Each trial has its own user by default, so that it cannot recall another trial's memories.
        let trial_user = format!("eval-{:016x}", RandomState::new().hash_one(()));
        let options = RunOptions::new(&*case.task).user(case.user.as_ref().unwrap_or(&trial_user));
        let started = Instant::now();
        let mut run = self.host.run(&self.team, options);
        let calls = collect_calls(&mut run).await;
        let duration = started.elapsed();
        let id = run.id().to_owned();
        let outcome = run.finish().await;
        self.forget_user(&trial_user).await;

        let answer = outcome.answer.unwrap_or_default();
        let checks = if outcome.stop.kind.is_resumable() || outcome.stop.kind == StopKind::Stalled {
            vec![Check::failure("run", outcome.stop.detail)]
        } else {
            let trace = RunTrace { task: &case.task, answer: answer.text(), calls: &calls };
            self.score(case, &trace).await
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

    /// Errors are ignored, because no later run has this user and the facts only take up space.
    async fn forget_user(&self, user: &str) {
        let facts = self.host.facts_of(user).await.unwrap_or_default();
        _ = self.host.forget(facts.iter().map(|fact| fact.id)).await;
    }

    async fn score(&self, case: &Case, trace: &RunTrace<'_>) -> Vec<Check> {
        let mut checks = rules::checks(&case.expect, trace);
        if let Some(criteria) = &case.expect.judge {
            checks.push(match &self.judge {
                Some(judge) => judge.check(criteria, trace).await,
                None => Check::failure("judge", "there is no judge".into()),
            });
        }
        for metric in &case.expect.metrics {
            checks.push(metric.check(self.metrics.as_ref(), trace).await);
        }
        checks
    }
}

impl fmt::Debug for Evaluation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Evaluation")
            .field("team", &self.team.name())
            .finish_non_exhaustive()
    }
}
