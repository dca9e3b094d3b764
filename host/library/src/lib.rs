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
pub use error::{Error, FileError};
#[cfg(feature = "a2a")]
pub use folkmoot_a2a::{Peer, PeerAgent, PeerError};
pub use folkmoot_core::{
    builtin::{
        CodeAgent, FnTool, GetState, Human, ModelSelector, RandomSelector, RunCode, SetState,
    },
    journal::{DeleteRuns, Fact, RunQuery, RunStatus, RunSummary, StoreError},
    model::{Model, ModelMessage, ModelProgress, ModelRequest, Profile, SpeakerFilter, View},
    role::{
        Agent, Choice, Context, Divergence, Execution, ExecutionRequest, Executor, ExecutorError,
        Hook, HookError, Limit, Moment, Person, Selection, Selector, Tool, ToolContext, Turn,
        TurnError,
    },
    run::{Outcome, ResumeOptions, Run, RunHandle, RunOptions},
    team::{
        Edge, Graph, Handoff, Join, Member, Pattern, StopCondition, Subagent, Team, TeamBuilder,
    },
    types::{
        AfterTools, Answer, Content, Cost, Event, HookAction, Image, ImageError, Level, MemberInfo,
        Message, ModelError, ModelErrorKind, ModelReply, Point, Price, Question, QuestionKind,
        Requester, Stop, StopKind, TeamError, ToolCall, ToolOutput, ToolSpec, Transcript, Usage,
        Verdict,
    },
};
pub use folkmoot_mcp::{McpError, McpServer, McpTools};
pub use folkmoot_models::{Embeddings, Provider, Remote, RemoteBuilder, Scripted, SettingError};
#[cfg(feature = "postgres")]
pub use folkmoot_store::Copied;
#[cfg(feature = "temporal")]
pub use folkmoot_temporal::{Temporal, TemporalBuilder, TemporalError};
pub use host::{Host, HostBuilder};
pub use memory::Memory;
pub use plugin::{Plugin, PluginOptions};
pub use recording::Recording;
pub use sandbox::{Preparation, Sandbox, SandboxOptions};
#[doc(hidden)]
pub use shelf::{FileVersions, TeamRegistry};
pub use team_file::TeamFile;
#[cfg(feature = "temporal")]
pub use worker::Worker;
/// These appear in this API, and so keep their major versions.
pub use {schemars, serde, serde_json};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/guides/embedding.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/guides/mcp.md")]
struct McpManual;

#[cfg(all(doctest, feature = "temporal"))]
#[doc = include_str!("../../../docs/guides/temporal.md")]
struct TemporalManual;
