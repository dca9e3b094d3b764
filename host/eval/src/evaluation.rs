//! Runs the cases, and scores each run.

use std::{
    collections::BTreeSet,
    fmt,
    hash::{BuildHasher as _, RandomState},
    iter,
    time::Instant,
};

use folkmoot_core::types::text::suggest;
use folkmoot_host::{
    Host, Outcome, RunOptions, StopKind, Team, ToolSpec, event::Usage, tool::Tools,
};
use futures_util::{StreamExt as _, stream};

use crate::{
    case::{Case, CaseError},
    expect::Expect,
    judge::Judge,
    report::{CaseResult, Check, Report, Trial},
    rules,
    trace::{Activity, Exchange, RunTrace},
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
    /// Checks that the team can read each file, and that each metric names a tool and gives it the
    /// arguments that it needs.
    ///
    /// # Errors
    ///
    /// Returns the first line with a file or a metric that cannot be used.
    pub fn check(&self, cases: &[Case]) -> Result<(), CaseError> {
        for case in cases {
            for turn in &case.turns {
                _ = turn.options(&self.team).map_err(|error| case.error(error.to_string()))?;
            }
            for metric in case.expectations().flat_map(|expect| &expect.metrics) {
                metric.validate(self.metrics.as_ref()).map_err(|message| case.error(message))?;
            }
        }
        Ok(())
    }

    /// Returns a warning for each name in `not_called` that may be misspelt, and so would always pass.
    /// It is not an error, because the name may be that of a handoff or of a subagent's tool.
    pub fn warnings(&self, cases: &[Case]) -> Vec<CaseError> {
        let tools = tool_names(&self.team);
        let mut warnings = Vec::new();
        for case in cases {
            let calls = case.expectations().flat_map(|expect| &expect.not_called);
            for name in calls.map(|call| &*call.name).filter(|name| !tools.contains(name)) {
                let mut message =
                    format!("`not_called` has `{name}`, which is in no agent's `tools`");
                if let Some(hint) = suggest(name, tools.iter().copied()) {
                    message += &format!("\nhint: {hint}");
                }
                warnings.push(case.error(message));
            }
        }
        warnings
    }

    /// Runs each case `repeats` times, with up to `jobs` trials at once. Calls `on_trial` after each.
    pub async fn run(
        &self,
        cases: &[Case],
        repeats: usize,
        jobs: usize,
        on_trial: impl Fn(),
    ) -> Report {
        let without_trials =
            |case: &Case| CaseResult { name: case.name.clone(), trials: Vec::new() };
        let mut scored = Vec::from_iter(cases.iter().map(without_trials));
        let indices = (0..cases.len()).flat_map(|index| iter::repeat_n(index, repeats));
        let trials = indices.enumerate().map(async |(position, index)| {
            let trial = self.run_trial(&cases[index]).await;
            on_trial();
            (position, index, trial)
        });
        let mut finished: Vec<_> = stream::iter(trials).buffer_unordered(jobs).collect().await;
        // A comparison pairs trials by their order, which must not depend on how each one went.
        finished.sort_by_key(|(position, ..)| *position);
        for (_, index, trial) in finished {
            scored[index].trials.push(trial);
        }
        Report { team: self.team.name().into(), cases: scored }
    }

    async fn run_trial(&self, case: &Case) -> Trial {
        // Each trial has its own user by default, so that it cannot recall another trial's memories.
        let trial_id = format!("eval-{:016x}", RandomState::new().hash_one(()));
        let mut trial = Trial {
            run: String::new(),
            passed: false,
            answer: String::new(),
            checks: Vec::new(),
            usage: Usage::default(),
            duration_ms: 0,
        };
        if let Err(failure) = self.take_turns(case, &trial_id, &mut trial).await {
            trial.checks.push(failure);
        }
        self.forget_user(&trial_id).await;
        trial.passed = trial.checks.iter().all(|check| check.passed);
        trial
    }

    /// Adds each turn's results to `trial`. If a run does not end well, the later turns are not taken.
    async fn take_turns(
        &self,
        case: &Case,
        trial_id: &str,
        trial: &mut Trial,
    ) -> Result<(), Check> {
        let has_several_turns = case.turns.len() > 1;
        let mut earlier = Vec::new();
        let mut all_activity = Activity::default();
        for (number, turn) in (1..).zip(&case.turns) {
            let in_turn = |check| Check { turn: has_several_turns.then_some(number), ..check };
            let failure = |reason| in_turn(Check::failure("run", reason));
            let options = turn.options(&self.team).map_err(|error| failure(error.to_string()))?;
            let mut options = options.evaluation().user(case.user.as_deref().unwrap_or(trial_id));
            if has_several_turns {
                options = options.session(trial_id);
            }
            let (outcome, activity) = self.run_once(options, trial).await;
            if outcome.stop.kind.is_resumable() || outcome.stop.kind == StopKind::Stalled {
                return Err(failure(outcome.stop.detail));
            }
            let answer = &trial.answer;
            let trace =
                RunTrace { earlier: &earlier, task: &turn.task, answer, activity: &activity };
            trial.checks.extend(self.score(&turn.expect, &trace).await.into_iter().map(in_turn));
            earlier.push(Exchange { task: turn.task.clone(), answer: answer.clone() });
            all_activity.append(activity);
        }
        if let Some((Exchange { task, answer }, earlier)) = earlier.split_last() {
            let trace = RunTrace { earlier, task, answer, activity: &all_activity };
            trial.checks.extend(self.score(&case.expect, &trace).await);
        }
        Ok(())
    }

    /// Runs the team, and notes the run's id, answer, usage and time in `trial`.
    async fn run_once(&self, options: RunOptions, trial: &mut Trial) -> (Outcome, Activity) {
        let started = Instant::now();
        let mut run = self.host.run(&self.team, options);
        trial.run = run.id().into();
        let mut activity = Activity::default();
        while let Some(event) = run.next_event().await {
            activity.add(event);
        }
        trial.duration_ms += started.elapsed().as_millis() as u64;
        let outcome = run.finish().await;
        trial.answer = outcome.answer.clone().unwrap_or_default().to_string();
        trial.usage += outcome.usage;
        (outcome, activity)
    }

    /// Errors are ignored, because no later run has this user and the facts only take up space.
    async fn forget_user(&self, user: &str) {
        let facts = self.host.facts_of(user).await.unwrap_or_default();
        _ = self.host.forget(facts.iter().map(|fact| fact.id)).await;
    }

    async fn score(&self, expect: &Expect, trace: &RunTrace<'_>) -> Vec<Check> {
        let mut checks = rules::checks(expect, trace);
        if let Some(criteria) = &expect.judge {
            checks.push(match &self.judge {
                Some(judge) => judge.check(&self.host, criteria, trace).await,
                None => Check::failure("judge", "there is no judge".into()),
            });
        }
        for metric in &expect.metrics {
            checks.push(metric.check(self.metrics.as_ref(), trace).await);
        }
        checks
    }
}

/// Inner teams count too.
fn tool_names(team: &Team) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    for member in team.members() {
        names.extend(member.tools().map(ToolSpec::name));
        names.extend(member.team().into_iter().flat_map(tool_names));
    }
    names
}

impl fmt::Debug for Evaluation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Evaluation")
            .field("team", &self.team.name())
            .finish_non_exhaustive()
    }
}
