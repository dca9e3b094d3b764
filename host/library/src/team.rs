//! Teams built in code: their members, who speaks when, and when they stop.
//!
//! To load a team from a file instead, see [`team_file`](crate::team_file).
//!
//! ```
//! use folkmoot_host::Scripted;
//! use folkmoot_host::team::{Member, StopCondition, Team};
//!
//! let model = Scripted::new();
//! let team = Team::builder("haiku")
//!     .member(Member::new("Poet").with_instructions("Write a haiku.").with_model(model.clone()))
//!     .member(Member::new("Critic").with_instructions("Say APPROVED if it is good.").with_model(model))
//!     .stop(StopCondition::any([StopCondition::marker("APPROVED"), StopCondition::messages(10)]))
//!     .build()?;
//! assert_eq!(team.members().count(), 2);
//! # Ok::<(), folkmoot_host::team::TeamError>(())
//! ```

#[doc(inline)]
pub use folkmoot_core::{
    role::Condition,
    team::{
        Edge, Graph, Handoff, Join, Member, Pattern, Planner, StopCondition, Subagent, Team,
        TeamBuilder, TeamSource,
    },
    types::{AfterTools, ConfigPath, MemberInfo, PathSegment, TeamError},
};
