//! A team: who is in it, who chooses the speaker, and when it stops.
//!
//! [`TeamBuilder`] takes a description and checks it. The [`Team`] that it builds never changes.

mod builder;
mod check;
mod compile;
mod compiled_member;
mod diagram;
mod handoff;
mod member;
mod member_check;
mod output_schema;
mod pattern;
mod result_format;
mod stop;
mod subagent;
mod toolbox;
mod until;
mod variables;

use std::{collections::BTreeMap, fmt, path::PathBuf, sync::Arc};

use serde_json::Value;

pub use builder::TeamBuilder;
pub(crate) use compiled_member::CompiledMember;
pub use handoff::Handoff;
pub use member::Member;
pub(crate) use member::ToolLimits;
use pattern::CompiledPattern;
pub use pattern::{Edge, Graph, Join, Pattern, Planner};
pub use stop::StopCondition;
pub(crate) use stop::StopInput;
pub use subagent::Subagent;
pub(crate) use toolbox::{ToolAction, Toolbox};
pub(crate) use variables::Variables;

use crate::{
    journal::{Key, TeamFingerprint},
    model::{Model, View},
    role::{Hook, Selector, Tool},
    types::{MemberInfo, State, secrets::Secrets},
};

/// A checked team. It never changes, so any number of runs can share it. It is cheap to clone.
///
/// ```
/// # use folkmoot_core::{builtin::Human, team::*};
/// let team = Team::builder("interview")
///     .member(Member::new("Host").with_agent(Human))
///     .member(Member::new("Guest").with_agent(Human))
///     .stop(StopCondition::marker("GOODBYE"))
///     .build()?;
/// assert_eq!(team.members().count(), 2);
/// # Ok::<(), folkmoot_core::types::TeamError>(())
/// ```
#[derive(Clone)]
pub struct Team(pub(crate) Arc<TeamInner>);

pub(crate) struct TeamInner {
    name: String,
    description: String,
    task: Option<String>,
    source: TeamSource,
    members: Vec<Arc<CompiledMember>>,
    pattern: CompiledPattern,
    /// The members as roles see them.
    pub(crate) member_info: Arc<[MemberInfo]>,
    /// In the order asked. A pattern's own selector is the last.
    pub(crate) selectors: Vec<Arc<dyn Selector>>,
    pub(crate) hooks: Vec<Arc<dyn Hook>>,
    pub(crate) allow_repeat: bool,
    /// Who may follow whom.
    pub(crate) transitions: BTreeMap<String, Vec<String>>,
    pub(crate) stop: Option<StopCondition>,
    pub(crate) max_turns: Option<u32>,
    /// The tools that it declares safe to repeat.
    pub(crate) repeatable: Vec<String>,
    /// Every view in the team, if they all keep only the latest messages and nothing else reads the
    /// chat. A session's run then need not load all the runs before it.
    pub(crate) bounded_views: Option<Vec<BoundedView>>,
    /// 1 for a team with no inner team.
    depth: u32,
    // The fields below also cover its inner teams.
    pub(crate) initial_state: State,
    variables: variables::Declared,
    pub(crate) models: Vec<Arc<dyn Model>>,
    pub(crate) secrets: Secrets,
    pub(crate) fingerprint: TeamFingerprint,
}

/// A view that keeps only the latest messages.
pub(crate) struct BoundedView {
    /// `None` is the model selector.
    pub(crate) member: Option<Arc<str>>,
    pub(crate) view: View,
}

/// Where a team was loaded from. A loader sets this, so that a stored run can find its team again
/// and tell whether it has changed.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TeamSource {
    /// The files and plugin folders on which loading depended, whether or not they exist.
    pub files: Vec<PathBuf>,
    /// Whatever the loader needs to load it again. This is stored with each run, with secrets redacted.
    pub origin: Value,
    /// A hash of each file, under a name that a person can be told.
    pub hashes: BTreeMap<String, String>,
    /// For some of those names, the hash under which a run of store format 1 knows the same file.
    pub former_hashes: BTreeMap<String, String>,
    /// The only users to whom a server offers the team, besides admins. `None` is everyone.
    pub users: Option<Vec<String>>,
}

impl Team {
    /// How deep teams may be nested in each other.
    pub const DEPTH_LIMIT: u32 = Key::TEAM_DEPTH_LIMIT;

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

    /// Where it was loaded from. This is empty for a team that was built in code.
    pub fn source(&self) -> &TeamSource {
        &self.0.source
    }

    /// The parts in which it differs from the team of a stored run, such as ``the agent `PM` ``.
    pub fn changes_since(&self, stored: &TeamFingerprint) -> Vec<String> {
        stored.changes(&self.0.fingerprint)
    }

    /// The task to give it when the user gives none.
    pub fn default_task(&self) -> Option<&str> {
        self.0.task.as_deref()
    }

    /// Its members, in order. A planner's lead is the last.
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.0.members.iter().map(|compiled| &compiled.config)
    }

    /// Whether an image could be of use to it: it has a custom agent, or a model that may see images.
    pub fn accepts_images(&self) -> bool {
        self.members().any(|member| member.agent.is_some())
            || self.0.models.iter().any(|model| model.profile().vision != Some(false))
    }

    /// The text with the team's keys and other secrets redacted, as a run would store it.
    pub fn redact(&self, text: &str) -> String {
        self.0.secrets.redact(text)
    }

    /// Whether a PDF is to be sent to its models, because one may read it. A team that can open the
    /// file in its workspace needs a model that is declared to.
    pub fn accepts_pdfs(&self) -> bool {
        let is_assumed = !self.uses_workspace();
        self.0.models.iter().any(|model| model.profile().pdf.unwrap_or(is_assumed))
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
        matches!(self.0.pattern, CompiledPattern::Open) && self.0.members.len() > 1
    }

    /// Whether its pattern is a graph, in which no edge leads on from this member.
    pub(crate) fn is_end_of_graph(&self, member: &str) -> bool {
        let CompiledPattern::Graph(graph) = &self.0.pattern else { return false };
        graph.edges.iter().all(|edge| graph.members[edge.from] != member)
    }

    pub(crate) fn planner(&self) -> Option<&Planner> {
        if let CompiledPattern::Planner(planner) = &self.0.pattern { Some(planner) } else { None }
    }

    pub(crate) fn planner_led_by(&self, member: &str) -> Option<&Planner> {
        self.planner().filter(|planner| planner.lead.name() == member)
    }

    pub(crate) fn member(&self, name: &str) -> Option<&Arc<CompiledMember>> {
        self.0.members.iter().find(|compiled| compiled.config.name() == name)
    }

    /// Whether any member has a tool that may leave files, so that its runs have a workspace.
    pub(crate) fn writes_files(&self) -> bool {
        self.has_tool(|tool| tool.writes_files())
    }

    /// Whether any member has a tool that [uses the workspace](Tool::uses_workspace).
    pub fn uses_workspace(&self) -> bool {
        self.has_tool(|tool| tool.uses_workspace())
    }

    /// Inner teams count too.
    fn has_tool(&self, is_wanted: fn(&dyn Tool) -> bool) -> bool {
        self.members().any(|member| {
            member.ordinary_tools().any(is_wanted)
                || member.inner_teams().any(|inner| inner.has_tool(is_wanted))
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
