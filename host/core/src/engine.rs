//! The turn loop and its steps.
//!
//! Start at `chat.rs`, which is the loop, and at `step.rs`, which decides whether a step is executed
//! or read from the journal. `docs/architecture.md` follows a model request through these files.
//!
//! A future takes room for the largest thing that it may await, and a server holds thousands that wait
//! for a model. So the other branches of a turn, such as tools, hooks and inner teams, are boxed.

mod active_steps;
mod callbacks;
mod chat;
mod circuit_breaker;
mod eligibility;
mod fan_out;
mod hooks;
mod inbox;
mod inner_chat;
mod join;
mod lead;
mod long_result;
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
mod tool_question;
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
pub(crate) use inbox::{Inbox, SentMessage};
pub(crate) use recorder::{Mode, Recorder};
pub(crate) use scope::ChatScope;
pub use standalone::{InvalidSchema, StandaloneContext, StandaloneTool};
pub(crate) use tool_call::OUTCOME_UNKNOWN;
pub(crate) use workspace::{PrepareWorkspace, Workspace};

fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}
