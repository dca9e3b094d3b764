//! The result of an evaluation. Users save it as JSON, so fields may be added but never renamed.

use std::cmp::Ordering;

use folkmoot_host::event::Usage;
use serde::{Deserialize, Serialize};

use crate::statistics::{Interval, SignTest};

/// Two scores that are closer than this are tied.
const SCORE_TOLERANCE: f64 = 0.005;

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
    /// The case's name, or else its first task.
    pub name: String,
    /// The trials, in the order in which they began.
    pub trials: Vec<Trial>,
}

/// One attempt at a case, with a run for each of its turns.
#[derive(Debug, Serialize, Deserialize)]
pub struct Trial {
    /// The id of the last run.
    pub run: String,
    /// Whether every check passed.
    pub passed: bool,
    /// That run's answer.
    pub answer: String,
    /// What was checked.
    pub checks: Vec<Check>,
    /// The team's usage, without the judge's.
    pub usage: Usage,
    /// How long the runs took.
    pub duration_ms: u64,
}

/// The result of checking one expectation.
#[derive(Debug, Serialize, Deserialize)]
pub struct Check {
    /// `run`, a key of `expect` such as `contains`, or a metric's name.
    pub kind: String,
    /// Whether the expectation was met.
    pub passed: bool,
    /// A metric's score, or else 1 for a pass and 0 for a failure.
    pub score: f64,
    /// Why it failed, or the explanation that a judge or a metric gave.
    pub reason: Option<String>,
    /// Which of the case's turns was checked, from 1. This is `None` for the case as a whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<usize>,
    /// What the judge used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

impl Report {
    /// Returns the case with this name.
    pub fn case(&self, name: &str) -> Option<&CaseResult> {
        self.cases.iter().find(|case| case.name == name)
    }

    /// Returns how many cases passed.
    pub fn passes(&self) -> usize {
        self.cases.iter().filter(|case| case.passed()).count()
    }

    /// Returns the interval for the share of cases that pass. It counts cases and not trials, because
    /// the trials of one case are not independent evidence about the others.
    pub fn interval(&self) -> Interval {
        Interval::wilson(self.passes(), self.cases.len())
    }

    /// Returns what the team used in all the trials.
    pub fn usage(&self) -> Usage {
        sum(self.cases.iter().map(CaseResult::usage))
    }

    /// Returns what the judge used in all the trials.
    pub fn judge_usage(&self) -> Usage {
        let trials = self.cases.iter().flat_map(|case| &case.trials);
        sum(trials.flat_map(|trial| &trial.checks).filter_map(|check| check.usage))
    }

    /// Pairs each case with the earlier result of the same name, and tests the team as a whole.
    pub fn compare(&self, earlier: &Self) -> SignTest {
        let compare =
            |case: &CaseResult| Some(order(case.marks(), earlier.case(&case.name)?.marks()));
        SignTest::of(self.cases.iter().filter_map(compare))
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

    /// Returns the interval for the share of trials that pass.
    pub fn interval(&self) -> Interval {
        Interval::wilson(self.passes(), self.trials.len())
    }

    /// Returns the mean score of the trials.
    pub fn score(&self) -> f64 {
        mean(self.trials.iter().map(Trial::score))
    }

    /// Returns what the team used in all the trials.
    pub fn usage(&self) -> Usage {
        sum(self.trials.iter().map(|trial| trial.usage))
    }

    /// Pairs each trial with the earlier trial of the same number, and tests the difference.
    pub fn compare(&self, earlier: &Self) -> SignTest {
        let pairs = self.trials.iter().zip(&earlier.trials);
        SignTest::of(pairs.map(|(now, before)| order(now.marks(), before.marks())))
    }

    fn marks(&self) -> Marks {
        let pass_rate = mean(self.trials.iter().map(|trial| trial.passed.into()));
        Marks { pass_rate, score: self.score() }
    }
}

impl Trial {
    /// Returns the mean score of the checks.
    fn score(&self) -> f64 {
        mean(self.checks.iter().map(|check| check.score))
    }

    fn marks(&self) -> Marks {
        Marks { pass_rate: self.passed.into(), score: self.score() }
    }
}

impl Check {
    /// Returns the check's kind, with its turn if it has one.
    pub fn label(&self) -> String {
        match self.turn {
            Some(turn) => format!("turn {turn}, {}", self.kind),
            None => self.kind.clone(),
        }
    }

    pub(crate) fn new(kind: &str, passed: bool, score: f64, reason: Option<String>) -> Self {
        Self { kind: kind.into(), passed, score, reason, turn: None, usage: None }
    }

    pub(crate) fn failure(kind: &str, reason: String) -> Self {
        Self::from_result(kind, Err(reason))
    }

    pub(crate) fn from_result(kind: &str, result: Result<(), String>) -> Self {
        let passed = result.is_ok();
        Self::new(kind, passed, passed.into(), result.err())
    }
}

/// What two results are compared by.
struct Marks {
    pass_rate: f64,
    score: f64,
}

/// Passes decide which result is the better, and scores break a tie.
fn order(now: Marks, before: Marks) -> Ordering {
    let gains = [now.pass_rate - before.pass_rate, now.score - before.score];
    let gain = gains.into_iter().find(|gain| gain.abs() >= SCORE_TOLERANCE);
    gain.map_or(Ordering::Equal, |gain| gain.total_cmp(&0.0))
}

fn sum(usages: impl Iterator<Item = Usage>) -> Usage {
    let mut total = Usage::default();
    for usage in usages {
        total += usage;
    }
    total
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
