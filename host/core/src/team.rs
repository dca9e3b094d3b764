//! A team: who is in it, who chooses the speaker, and when it stops.

mod builder;
mod member;
mod mistake;

use std::{fmt, sync::Arc};

use serde_json::Value;

pub use builder::TeamBuilder;
pub use member::Member;
pub(crate) use member::ToolLimits;
pub use mistake::{Mistake, Place, Step};

use crate::{Hook, Point, Selector, StopCondition, secrets::Secrets, tool::Toolbox};

/// A checked team. It never changes, so any number of runs can share it; cloning it copies nothing.
#[derive(Clone)]
pub struct Team(pub(crate) Arc<Plan>);

pub(crate) struct Plan {
    name: String,
    task: Option<String>,
    pub(crate) seats: Vec<Arc<Seat>>,
    selectors: Vec<Arc<dyn Selector>>,
    hooks: Vec<Arc<dyn Hook>>,
    pub(crate) allow_repeat: bool,
    pub(crate) stop: Option<StopCondition>,
    pub(crate) max_turns: Option<u32>,
    pub(crate) models: Vec<String>,
    pub(crate) secrets: Secrets,
    pub(crate) origin: Value,
}

/// A member, ready to take turns.
pub(crate) struct Seat {
    pub(crate) member: Member,
    pub(crate) toolbox: Toolbox,
}

impl Team {
    /// Starts describing a team.
    pub fn builder(name: impl Into<String>) -> TeamBuilder {
        TeamBuilder::new(name.into())
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The task to give it when the user gives none.
    pub fn default_task(&self) -> Option<&str> {
        self.0.task.as_deref()
    }

    /// Its members, in order.
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.0.seats.iter().map(|seat| &seat.member)
    }

    pub(crate) fn runs_code(&self) -> bool {
        self.members().flat_map(|member| &member.tools).any(|tool| tool.runs_code())
    }

    pub(crate) fn hooks(&self) -> &[Arc<dyn Hook>] {
        &self.0.hooks
    }

    pub(crate) fn watches(&self, point: Point) -> bool {
        self.0.hooks.iter().any(|hook| hook.watches(point))
    }

    pub(crate) fn selectors(&self) -> &[Arc<dyn Selector>] {
        &self.0.selectors
    }
}

impl fmt::Debug for Team {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let members: Vec<_> = self.members().map(Member::name).collect();
        formatter
            .debug_struct("Team")
            .field("name", &self.name())
            .field("members", &members)
            .finish_non_exhaustive()
    }
}
