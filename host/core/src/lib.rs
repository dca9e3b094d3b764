//! The heart of Folkmoot: messages, events, the role traits and the turn loop.
//!
//! This crate knows nothing of wasmtime, HTTP, SQL or the terminal. Programs depend on
//! `folkmoot-host`, which re-exports the stable part of it.

mod agent;
mod code;
mod context;
mod event;
mod hook;
pub mod journal;
mod message;
mod model;
mod run;
mod secrets;
mod selector;
mod stop;
mod team;
pub mod text;
mod tool;

pub use agent::{Agent, Turn};
pub use code::{CodeAgent, Execution, Executor, ExecutorError, Job, Limit, RunCode};
pub use context::{Context, TurnError};
pub use event::{Event, Level, Stop, StopKind, Usage};
pub use hook::{Hook, HookAction, Moment, Point, Verdict};
pub use message::{Content, Message, Transcript};
pub use model::{
    Model, ModelError, ModelErrorKind, ModelMessage, ModelReply, ModelRequest, Progress, ToolCall,
};
pub use run::{Outcome, Run, RunHandle, RunOptions, Setting, start};
pub use selector::{Choice, ModelSelector, Selection, Selector};
pub use stop::StopCondition;
pub use team::{Member, Mistake, Place, Step, Team, TeamBuilder};
pub use tool::{FnTool, Outside, StandaloneTool, Tool, ToolContext, ToolOutput, ToolSpec};
