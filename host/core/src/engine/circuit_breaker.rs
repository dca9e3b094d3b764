//! Refuses a tool that keeps failing, or a call that a model keeps repeating.

use std::collections::HashMap;

use serde_json::Value;

use crate::{team::ToolLimits, types::text::counted};

/// The failures and repeats of one member's turn.
pub(super) struct CircuitBreaker {
    max_failures: u32,
    max_repeats: u32,
    /// For each tool, the rounds in a row in which all its calls failed.
    failures: HashMap<String, u32>,
    /// The calls of the last round, each with how often it has been made without a break.
    repeats: HashMap<(String, Value), u32>,
    /// The same counts for the calls of the current round.
    admitted: HashMap<(String, Value), u32>,
}

impl CircuitBreaker {
    pub(super) fn new(limits: &ToolLimits) -> Self {
        Self {
            max_failures: limits.failures,
            max_repeats: limits.repeats,
            failures: HashMap::new(),
            repeats: HashMap::new(),
            admitted: HashMap::new(),
        }
    }

    /// Lets a call through, or says what to tell the model.
    pub(super) fn admit(&mut self, tool: &str, arguments: &Value) -> Result<(), String> {
        if self.failures.get(tool).is_some_and(|&failures| failures >= self.max_failures) {
            let times = counted(self.max_failures, "time");
            return Err(format!(
                "Not run: `{tool}` has failed {times} in a row. Go on without it."
            ));
        }
        let call = (tool.to_owned(), arguments.clone());
        let earlier = self.repeats.get(&call).copied().unwrap_or(0);
        self.admitted.insert(call, earlier + 1);
        if earlier >= self.max_repeats {
            let times = counted(self.max_repeats, "time");
            return Err(format!(
                "Not run: you have made this same call {times} in a row. Use the results that you have."
            ));
        }
        Ok(())
    }

    /// Counts a finished round, given each call's tool and whether the call failed.
    pub(super) fn end_round<'a>(&mut self, outcomes: impl Iterator<Item = (&'a str, bool)>) {
        self.repeats = std::mem::take(&mut self.admitted);
        let mut all_failed = HashMap::new();
        for (tool, failed) in outcomes {
            *all_failed.entry(tool).or_insert(true) &= failed;
        }
        for (tool, failed) in all_failed {
            let failures = self.failures.entry(tool.into()).or_default();
            *failures = if failed { *failures + 1 } else { 0 };
        }
    }
}
