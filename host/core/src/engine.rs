//! The turn loop and its steps.
//!
//! A model request is made and recorded along this path:
//!
//! | Function | Does |
//! |---|---|
//! | `Chat::run` (`chat.rs`) | Takes turns until there is a reason to stop |
//! | `Chat::run_turn` | Selects the speakers, lets them speak, and commits the turn |
//! | `turn::run` | Lets one member speak, between its hooks |
//! | `tool_loop::answer` | Goes between the member's model and its tools |
//! | `model_call::complete` | Fits the request to the member's view, and takes it as a step |
//! | `Recorder::step` (`step.rs`) | Uses the record, or else executes the step and appends its record |
//! | `ModelCall::execute` | Asks the hooks, and has `ModelSender` call `Model::complete` |

mod callbacks;
mod chat;
mod circuit_breaker;
mod eligibility;
mod hooks;
mod inner_chat;
mod join;
mod model_call;
mod model_sender;
mod outbox;
mod participant;
mod progress;
mod question;
mod recorder;
mod scope;
mod select;
mod standalone;
mod step;
mod tool_call;
mod tool_host;
mod tool_loop;
mod tool_round;
mod tool_runner;
pub(crate) mod trace;
mod turn;
mod verify;
mod workspace;
mod writer;

use std::time::Duration;

pub(crate) use callbacks::RunCallbacks;
pub(crate) use chat::Chat;
pub(crate) use recorder::{Mode, Recorder};
pub(crate) use scope::ChatScope;
pub use standalone::{InvalidSchema, StandaloneContext, StandaloneTool};
pub(crate) use tool_call::OUTCOME_UNKNOWN;
pub(crate) use workspace::{PrepareWorkspace, Workspace};

fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}
