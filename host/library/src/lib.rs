//! Run teams of agents inside your own program.
//!
//! A [`Host`] holds the store and the plugin engine. A [`Team`] comes from a file, through
//! [`Host::team_file`], or from code, through [`Team::builder`]. [`Host::run`] returns a [`Run`],
//! which is a stream of [`Event`]s.
//!
//! ```
//! use folkmoot_host::{Host, Member, Scripted, StopCondition, StopKind, Team};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let script = Scripted::new().says("Poet", "Snow on the pines.").says("Critic", "APPROVED");
//! let team = Team::builder("haiku")
//!     .member(Member::new("Poet").with_model(script.clone()))
//!     .member(Member::new("Critic").with_model(script))
//!     .stop(StopCondition::marker("APPROVED"))
//!     .build()?;
//!
//! let host = Host::builder().store_in_memory().build()?;
//! let outcome = host.run(&team, "Write about winter.").finish().await;
//! assert_eq!(outcome.stop.kind, StopKind::Text);
//! assert_eq!(outcome.turns, 2);
//! # Ok(())
//! # }
//! ```
//!
//! Each module covers one topic and starts with an example. The names that most programs need are
//! also exported here, at the root.
//!
//! | To | See |
//! |---|---|
//! | Describe a team | [`team`], [`team_file`], [`registry`] |
//! | Run it and read what happens | [`run`], [`event`], [`message`] |
//! | Give it models and tools | [`model`], [`tool`], [`code`], [`plugin`], [`mcp`], [`memory`] |
//! | Give it things to read | [`documents`], [`skills`], [`web`] |
//! | Write a role in Rust | [`agent`], [`selector`], [`hook`], [`person`] |
//! | Keep runs in your own database | [`store`] |
//!
//! # Features
//!
//! None is on by default.
//!
//! | Feature | Adds |
//! |---|---|
//! | `a2a` | Remote agents, in the module `a2a` |
//! | `temporal` | Workers that take the turns of runs, in the module `temporal` |
//! | `postgres` | `HostBuilder::store_in_postgres` |
//! | `s3` | `HostBuilder::workspaces_in_s3` |
//! | `bedrock`, `vertex`, `entra` | Models that use the credentials of AWS, Google Cloud or Azure |

#![warn(missing_debug_implementations)]

#[cfg(feature = "a2a")]
pub mod a2a;
pub mod accounts;
pub mod agent;
pub mod code;
pub mod documents;
pub mod event;
pub mod hook;
pub mod mcp;
pub mod memory;
pub mod message;
pub mod model;
pub mod person;
pub mod plugin;
pub mod registry;
pub mod run;
pub mod selector;
pub mod skills;
pub mod store;
pub mod team;
pub mod team_file;
#[cfg(feature = "temporal")]
pub mod temporal;
pub mod tool;
pub mod web;

mod catalog;
mod error;
mod files;
mod host;
mod origin;
mod plugin_folder;
mod protection;
mod read_document;
mod sandbox;
mod search_request;
mod workspace_name;

/// Put this on an `impl` of [`Agent`], [`Condition`](team::Condition), [`Executor`], [`Hook`],
/// [`Model`], [`Person`], [`Selector`], [`Tool`] or [`Store`](store::Store).
pub use async_trait::async_trait;
pub use error::{AttachmentError, AttachmentErrorKind, Error, FileError};
pub use host::{Host, HostBuilder};
/// These crates appear in this API, so their major versions change only with this crate's.
pub use {schemars, serde, serde_json};

#[cfg(feature = "a2a")]
#[doc(no_inline)]
pub use crate::a2a::{Peer, PeerAgent};
#[cfg(feature = "temporal")]
#[doc(no_inline)]
pub use crate::temporal::Temporal;
#[doc(no_inline)]
pub use crate::{
    agent::{Agent, Context, Turn, TurnError},
    code::{
        CodeAgent, Execution, ExecutionRequest, Executor, ExecutorError, RunCode, Sandbox,
        SandboxOptions,
    },
    event::{Event, StopKind},
    hook::{Hook, HookError, Moment, Point, Verdict},
    mcp::{McpError, McpServer},
    message::{Content, Message},
    model::{
        Model, ModelError, ModelErrorKind, ModelMessage, ModelProgress, ModelReply, ModelRequest,
        Profile, Provider, Remote, Scripted, View,
    },
    person::{Answer, Human, Person, Question, QuestionKind},
    plugin::PluginOptions,
    run::{Attachments, Outcome, Recording, ResumeOptions, Run, RunOptions},
    selector::{Choice, ModelSelector, Selection, Selector},
    team::{Handoff, Member, Pattern, StopCondition, Subagent, Team, TeamBuilder},
    team_file::TeamFile,
    tool::{FnTool, Tool, ToolContext, ToolOutput, ToolSpec},
};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/guides/embedding.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/guides/mcp.md")]
struct McpManual;

#[cfg(all(doctest, feature = "temporal"))]
#[doc = include_str!("../../../docs/guides/temporal.md")]
struct TemporalManual;
