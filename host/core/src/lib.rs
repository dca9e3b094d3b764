//! The heart of Folkmoot: messages, events, the role traits and the turn loop.
//!
//! This crate knows nothing of wasmtime, HTTP, SQL or the terminal. Programs depend on
//! `folkmoot-host`, which re-exports the stable part of it.

mod agent;
mod code;
mod content;
mod context;
mod event;
mod hook;
pub mod journal;
pub mod memory;
mod message;
mod model;
mod pattern;
mod person;
mod run;
pub mod secrets;
mod selector;
mod state;
mod stop;
mod team;
pub mod text;
mod tool;
mod trace;
mod usage;
mod view;

pub use agent::{AfterTools, Agent, Turn};
pub use code::{CodeAgent, Execution, Executor, ExecutorError, Job, Limit, RunCode, files_written};
pub use content::{Content, Image, ImageError};
pub use context::{Context, Divergence, TurnError};
pub use event::{Event, Level, Stop, StopKind};
pub use hook::{Hook, HookAction, Moment, Point, Verdict};
pub use message::{Message, Transcript};
pub use model::{
    Model, ModelError, ModelErrorKind, ModelMessage, ModelReply, ModelRequest, Profile, Progress,
    ToolCall,
};
pub use pattern::{Edge, Graph, Join, Pattern};
pub use person::{Answer, Human, Person, Question, Topic};
pub use run::{
    Depot, Outcome, ResumeOptions, Run, RunHandle, RunOptions, Scheduler, Setting, Shift,
    Submission, replay, request_at, resume, start,
};
pub use selector::{Choice, ModelSelector, RandomSelector, Selection, Selector};
pub use stop::StopCondition;
pub use team::{Member, Mistake, Place, Step, Team, TeamBuilder};
pub use tool::{
    FnTool, GetState, Handoff, Outside, SetState, StandaloneTool, Subagent, Tool, ToolContext,
    ToolOutput, ToolSpec,
};
pub use usage::{Cost, Price, Usage};
pub use view::{Heard, View};
