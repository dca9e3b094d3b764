//! Run teams of agents inside your own program.
//!
//! A [`Host`] holds the store and the plugin engine. A [`Team`] comes from a file, by
//! [`Host::team_file`], or from code, by [`Team::builder`]. [`Host::run`] gives a [`Run`], which is
//! a stream of [`Event`]s.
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
//! assert_eq!((outcome.stop.kind, outcome.turns), (StopKind::Text, 2));
//! # Ok(())
//! # }
//! ```

mod attachments;
mod catalog;
mod error;
mod files;
mod folder;
mod host;
mod memory;
mod plugin;
mod protection;
mod recording;
mod sandbox;
mod shelf;
mod team_file;
#[cfg(feature = "temporal")]
mod worker;

/// Put this on an `impl` of [`Agent`], [`Executor`], [`Hook`], [`Model`], [`Person`], [`Selector`] or
/// [`Tool`].
pub use async_trait::async_trait;
pub use attachments::Attachments;
pub use catalog::Tools;
pub use error::{Error, Problem};
#[cfg(feature = "a2a")]
pub use folkmoot_a2a::{Peer, PeerAgent, PeerError};
pub use folkmoot_core::{
    AfterTools, Agent, Answer, Choice, CodeAgent, Content, Context, Cost, Divergence, Edge, Event,
    Execution, Executor, ExecutorError, FnTool, GetState, Graph, Handoff, Heard, Hook, HookAction,
    Human, Image, ImageError, Job, Join, Level, Limit, Member, Message, Mistake, Model, ModelError,
    ModelErrorKind, ModelMessage, ModelReply, ModelRequest, ModelSelector, Moment, Outcome,
    Pattern, Person, Point, Price, Profile, Progress, Question, RandomSelector, ResumeOptions, Run,
    RunCode, RunHandle, RunOptions, Selection, Selector, SetState, Stop, StopCondition, StopKind,
    Subagent, Team, TeamBuilder, Tool, ToolCall, ToolContext, ToolOutput, ToolSpec, Topic,
    Transcript, Turn, TurnError, Usage, Verdict, View,
    journal::{Deletion, RunQuery, RunStatus, RunSummary, StoreError},
    memory::Fact,
};
pub use folkmoot_mcp::{McpError, McpServer, McpTools};
pub use folkmoot_models::{Embeddings, Provider, Remote, RemoteBuilder, Scripted, SettingError};
#[cfg(feature = "postgres")]
pub use folkmoot_store::Copied;
#[cfg(feature = "temporal")]
pub use folkmoot_temporal::{Temporal, TemporalBuilder, TemporalError};
pub use folkmoot_wasm::sandbox::{Preparation, Sandbox};
pub use host::{Host, HostBuilder};
pub use memory::Memory;
pub use plugin::{Plugin, PluginOptions};
pub use recording::Recording;
pub use sandbox::SandboxOptions;
#[doc(hidden)]
pub use shelf::{Shelf, Stamps};
pub use team_file::TeamFile;
#[cfg(feature = "temporal")]
pub use worker::Worker;
/// These appear in this API, and so keep their major versions.
pub use {schemars, serde, serde_json};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/embedding.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/mcp.md")]
struct McpManual;

#[cfg(all(doctest, feature = "temporal"))]
#[doc = include_str!("../../../docs/temporal.md")]
struct TemporalManual;
