//! The traits of agents, tools, selectors, hooks, conditions, executors and people, and their contexts.
//!
//! A built-in, a plugin and an embedder's own type all stand behind the same trait.
//!
//! Each context is an owned handle: it is `Clone + Send + 'static`, so another task or another
//! language can hold it. It reaches the engine through a private `…Host` trait, and closes when its
//! role returns.

mod agent;
mod call;
mod condition;
mod context;
mod error;
mod executor;
mod hook;
mod observations;
mod person;
mod prompt;
mod selector;
mod tool;

pub(crate) use agent::TurnHost;
pub use agent::{Agent, Turn};
pub(crate) use call::{HostRef, RoleCall, catch_panic};
pub use condition::Condition;
pub use context::Context;
pub(crate) use context::{ChatInfo, ContextHost, States};
pub use error::{Divergence, TurnError};
pub use executor::{Execution, ExecutionRequest, Executor, ExecutorError, Language, Limit};
pub(crate) use hook::MomentHost;
pub use hook::{Hook, HookError, Moment};
pub use observations::Observations;
pub use person::Person;
pub use prompt::Prompt;
pub(crate) use selector::SelectionHost;
pub use selector::{Choice, Selection, Selector};
pub use tool::{Tool, ToolContext};
pub(crate) use tool::{ToolCallInfo, ToolHost, ToolQuestion};
