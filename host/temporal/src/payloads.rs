//! The data that passes through Temporal.
//!
//! Temporal keeps these in workflow histories, which later releases must replay. So their serialised
//! names never change.

use folkmoot_core::types::StopKind;
use serde::{Deserialize, Serialize};

/// Everything that the workflow knows. It is the input of the workflow and of each turn.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkflowState {
    pub(crate) run: String,
    /// This applies to the next turn only.
    pub(crate) accepts_changes: bool,
    #[serde(rename = "ending")]
    pub(crate) end_request: Option<EndRequest>,
    /// How often workers have refused the next turn so far.
    pub(crate) refusals: u32,
}

impl WorkflowState {
    pub(crate) fn new(run: &str) -> Self {
        Self { run: run.into(), ..Self::default() }
    }
}

/// The input of the signal `end`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(unreachable_pub, reason = "Temporal's macros need a public type")]
pub enum EndRequest {
    /// End the run at once.
    Cancel,
    /// End the run after its current turn.
    Stop,
}

/// What happened when a worker was offered a turn.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnOutcome {
    /// `stop` is `None` if the run has more turns to take.
    Taken { stop: Option<StopKind> },
    /// This worker cannot take the turn, though another may.
    Refused { reason: String },
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn serialised_names_never_change() {
        let state =
            WorkflowState { end_request: Some(EndRequest::Stop), ..WorkflowState::new("r") };
        assert_eq!(
            json!(state),
            json!({ "run": "r", "accepts_changes": false, "ending": "stop", "refusals": 0 })
        );
        assert_eq!(json!(EndRequest::Cancel), "cancel");
        let taken = TurnOutcome::Taken { stop: Some(StopKind::Turns) };
        assert_eq!(json!(taken), json!({ "taken": { "stop": "turns" } }));
        let refused = TurnOutcome::Refused { reason: "why".into() };
        assert_eq!(json!(refused), json!({ "refused": { "reason": "why" } }));
    }
}
