//! The result of an evaluation. Users save it as JSON, so fields may be added but never renamed.

use folkmoot_host::event::Usage;
use serde::{Deserialize, Serialize};

/// The trials of every case.
#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    /// The team's name.
    pub team: String,
    /// The cases, in the order of their file.
    pub cases: Vec<CaseResult>,
}

/// The trials of one case.
#[derive(Debug, Serialize, Deserialize)]
pub struct CaseResult {
    /// The case's name, or else its task.
    pub name: String,
    /// The trials, in the order in which they ended.
    pub trials: Vec<Trial>,
}

/// One run of a case.
#[derive(Debug, Serialize, Deserialize)]
pub struct Trial {
    /// The run's id.
    pub run: String,
    /// Whether every check passed.
    pub passed: bool,
    /// The run's answer.
    pub answer: String,
    /// What was checked.
    pub checks: Vec<Check>,
    /// The team's usage, without the judge's.
    pub usage: Usage,
    /// How long the run took.
    pub duration_ms: u64,
}

/// The result of checking one expectation.
#[derive(Debug, Serialize, Deserialize)]
pub struct Check {
    /// `run`, `tools`, `contains`, `schema`, `judge`, or a metric's name.
    pub kind: String,
    /// Whether the expectation was met.
    pub passed: bool,
    /// A metric's score, or else 1 for a pass and 0 for a failure.
    pub score: f64,
    /// Why it failed, or the explanation that a judge or a metric gave.
    pub reason: Option<String>,
}

/// How a case compares with an earlier report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// It passes less often, or as often with a lower score.
    Worse,
    /// It is neither worse nor better.
    Same,
    /// It passes more often, or as often with a higher score.
    Better,
}

impl Report {
    /// Returns the case with this name.
    pub fn case(&self, name: &str) -> Option<&CaseResult> {
        self.cases.iter().find(|case| case.name == name)
    }
}

impl CaseResult {
    /// Returns how many trials passed.
    pub fn passes(&self) -> usize {
        self.trials.iter().filter(|trial| trial.passed).count()
    }

    /// Returns whether every trial passed.
    pub fn passed(&self) -> bool {
        self.passes() == self.trials.len()
    }

    /// Returns the mean score of the trials. A trial's score is the mean score of its checks.
    pub fn score(&self) -> f64 {
        mean(self.trials.iter().map(|trial| mean(trial.checks.iter().map(|check| check.score))))
    }

    /// Compares this case with its earlier result. Differences of less than 0.005 do not count.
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
    pub(crate) fn failure(kind: &str, reason: String) -> Self {
        Self::from_result(kind, Err(reason))
    }

    pub(crate) fn from_result(kind: &str, result: Result<(), String>) -> Self {
        let passed = result.is_ok();
        Self { kind: kind.into(), passed, score: passed.into(), reason: result.err() }
    }
}

/// The mean of no values is 1, because nothing has failed.
fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    match values.len() {
        0 => 1.0,
        count => values.sum::<f64>() / count as f64,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_saved_result_is_read_and_written_back_the_same() -> serde_json::Result<()> {
        let check =
            json!({ "kind": "judge", "passed": false, "score": 0.5, "reason": "Too curt." });
        let trial = json!({
            "run": "r",
            "passed": false,
            "answer": "Hi.",
            "checks": [check],
            "usage": Usage::default(),
            "duration_ms": 7,
        });
        let saved = json!({ "team": "t", "cases": [{ "name": "greets", "trials": [trial] }] });
        assert_eq!(json!(serde_json::from_value::<Report>(saved.clone())?), saved);
        Ok(())
    }
}
