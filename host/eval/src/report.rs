//! The result of an evaluation. Users keep these as JSON: add to them, and never rename.

use folkmoot_host::Usage;
use serde::{Deserialize, Serialize};

/// Every case's trials.
#[derive(Serialize, Deserialize)]
pub struct Report {
    /// The team's name.
    pub team: String,
    /// In the file's order.
    pub cases: Vec<Scored>,
}

/// One case's trials.
#[derive(Serialize, Deserialize)]
pub struct Scored {
    /// Its name, or else its task.
    pub name: String,
    /// In the order in which they ended.
    pub trials: Vec<Trial>,
}

/// One run of a case.
#[derive(Serialize, Deserialize)]
pub struct Trial {
    /// The run's id.
    pub run: String,
    /// Whether every check passed.
    pub passed: bool,
    /// The last message.
    pub answer: String,
    /// What was checked.
    pub checks: Vec<Check>,
    /// The team's own, without the judge's.
    pub usage: Usage,
    /// How long the run took.
    pub duration_ms: u64,
}

/// One thing that was expected.
#[derive(Serialize, Deserialize)]
pub struct Check {
    /// `run`, `tools`, `contains`, `schema`, `judge`, or a metric's name.
    pub kind: String,
    /// Whether it held.
    pub passed: bool,
    /// A metric's own, or else 1 or 0.
    pub score: f64,
    /// Why.
    pub reason: Option<String>,
}

/// How a case has fared since an earlier report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// It passes less often, or as often with a lower score.
    Worse,
    /// Neither.
    Same,
    /// The opposite of worse.
    Better,
}

impl Report {
    /// The case of this name.
    pub fn case(&self, name: &str) -> Option<&Scored> {
        self.cases.iter().find(|case| case.name == name)
    }
}

impl Scored {
    /// How many of its trials passed.
    pub fn passes(&self) -> usize {
        self.trials.iter().filter(|trial| trial.passed).count()
    }

    /// Whether all did.
    pub fn passed(&self) -> bool {
        self.passes() == self.trials.len()
    }

    /// The mean over its trials of the mean over their checks.
    pub fn score(&self) -> f64 {
        mean(self.trials.iter().map(|trial| mean(trial.checks.iter().map(|check| check.score))))
    }

    /// Differences of less than half a percent do not count.
    pub fn change(&self, earlier: &Self) -> Change {
        let rate = |case: &Self| mean(case.trials.iter().map(|trial| trial.passed.into()));
        let gains = [rate(self) - rate(earlier), self.score() - earlier.score()];
        match gains.into_iter().find(|gain| gain.abs() >= 0.005) {
            Some(..0.0) => Change::Worse,
            Some(_) => Change::Better,
            None => Change::Same,
        }
    }
}

impl Check {
    pub(crate) fn verdict(kind: &str, result: Result<(), String>) -> Self {
        let passed = result.is_ok();
        Self { kind: kind.into(), passed, score: passed.into(), reason: result.err() }
    }
}

/// That of nothing is 1, since nothing has failed.
fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    match values.len() {
        0 => 1.0,
        count => values.sum::<f64>() / count as f64,
    }
}
