//! A team: who is in it, who chooses the speaker, and when it stops.

mod builder;
mod check;
mod diagram;
mod member;
mod mistake;
mod seat;

use std::{collections::BTreeMap, fmt, path::PathBuf, sync::Arc};

pub use builder::TeamBuilder;
pub use member::Member;
pub(crate) use member::ToolLimits;
pub use mistake::{Mistake, Place, Step};
pub(crate) use seat::Seat;

use crate::{
    Hook, Model, Selector, StopCondition, View, journal::Provenance, pattern::Flow,
    secrets::Secrets, state::State,
};

/// A checked team. It never changes, so any number of runs can share it; cloning it copies nothing.
#[derive(Clone)]
pub struct Team(pub(crate) Arc<Plan>);

pub(crate) struct Plan {
    name: String,
    description: String,
    task: Option<String>,
    files: Vec<PathBuf>,
    seats: Vec<Arc<Seat>>,
    flow: Flow,
    pub(crate) selectors: Vec<Arc<dyn Selector>>,
    pub(crate) hooks: Vec<Arc<dyn Hook>>,
    pub(crate) allow_repeat: bool,
    /// Who may follow whom.
    pub(crate) transitions: BTreeMap<String, Vec<String>>,
    pub(crate) stop: Option<StopCondition>,
    pub(crate) max_turns: Option<u32>,
    /// The tools that it declares safe to repeat.
    pub(crate) repeatable: Vec<String>,
    /// The view of each member, and with no name that of the selector. `None` unless they are all
    /// windows, and nothing else in the team reads the chat.
    pub(crate) windows: Option<Vec<(Option<Arc<str>>, View)>>,
    /// It and the teams inside it.
    depth: u32,
    // The rest take in its inner teams.
    pub(crate) state: State,
    pub(crate) models: Vec<Arc<dyn Model>>,
    pub(crate) secrets: Secrets,
    pub(crate) provenance: Provenance,
}

impl Team {
    /// How deep teams may lie inside each other.
    #[doc(hidden)]
    pub const DEPTH_LIMIT: u32 = 8;

    /// Starts describing a team.
    pub fn builder(name: impl Into<String>) -> TeamBuilder {
        TeamBuilder::new(name.into())
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What it is for.
    pub fn description(&self) -> &str {
        &self.0.description
    }

    /// The files and plugin folders on which loading it depended, whether or not they exist.
    #[doc(hidden)]
    pub fn files(&self) -> &[PathBuf] {
        &self.0.files
    }

    /// The task to give it when the user gives none.
    pub fn default_task(&self) -> Option<&str> {
        self.0.task.as_deref()
    }

    /// Its members, in order.
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.0.seats.iter().map(|seat| &seat.member)
    }

    /// Whether it has a model that is not declared unable to see images, or a member that is no model.
    #[doc(hidden)]
    pub fn can_see(&self) -> bool {
        self.members().any(|member| member.agent.is_some())
            || self.0.models.iter().any(|model| model.profile().vision != Some(false))
    }

    /// How to load it again; null if it did not come from a file.
    #[doc(hidden)]
    pub fn origin(&self) -> &serde_json::Value {
        &self.0.provenance.origin
    }

    pub(crate) fn model_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for name in self.0.models.iter().map(|model| model.name().to_owned()) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// Whether its members take turns freely, so that nobody's turn depends on another's message.
    pub(crate) fn is_open_discussion(&self) -> bool {
        matches!(self.0.flow, Flow::Open) && self.0.seats.len() > 1
    }

    pub(crate) fn seat(&self, name: &str) -> Option<&Arc<Seat>> {
        self.0.seats.iter().find(|seat| seat.member.name() == name)
    }

    /// Whether any member has a tool that may leave files, so that its runs have a workspace.
    pub(crate) fn writes_files(&self) -> bool {
        self.members().any(|member| {
            member.ordinary_tools().any(|tool| tool.writes_files())
                || member.inner_teams().any(Self::writes_files)
        })
    }

    /// Whether any member can run code.
    pub fn runs_code(&self) -> bool {
        self.members().any(|member| {
            member.ordinary_tools().any(|tool| tool.runs_code())
                || member.inner_teams().any(Self::runs_code)
        })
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
