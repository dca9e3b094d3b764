//! The built-in ways of taking turns. Each is a selector.

mod compiled_graph;
mod graph;
mod graph_check;
mod planner;
mod swarm;

use std::sync::Arc;

pub(super) use compiled_graph::CompiledGraph;
pub use graph::{Edge, Graph, Join};
pub use planner::Planner;

use super::Member;
use crate::{
    role::Selector,
    types::{ConfigPath, TeamError},
};

/// Who speaks when.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Pattern {
    /// Each member in order, round and round, unless a selector says otherwise.
    #[default]
    RoundRobin,
    /// Each member once, in order.
    Sequence,
    /// All at once.
    Parallel,
    /// All but this member at once, and then this one.
    Merge(String),
    /// The first member, and then whoever is handed the chat.
    Swarm,
    /// Whoever the edges lead to.
    Graph(Graph),
    /// A lead, and whoever it gives a step of its plan to.
    Planner(Planner),
}

/// A pattern that has been checked against a team's members.
pub(super) enum CompiledPattern {
    /// The team's own selectors choose, or else the members take turns in order.
    Open,
    Swarm,
    Graph(Arc<CompiledGraph>),
    Planner(Planner),
}

impl CompiledPattern {
    /// `can_stop` says whether the team has a stop condition or a limit on turns.
    pub(super) fn new(
        pattern: &Pattern,
        members: &[Member],
        can_stop: bool,
    ) -> Result<Self, TeamError> {
        let names: Vec<_> = members.iter().map(Member::name).collect();
        let (name, graph) = match pattern {
            Pattern::RoundRobin => return Ok(Self::Open),
            Pattern::Swarm => return Ok(Self::Swarm),
            Pattern::Planner(planner) => {
                refuse_consecutive_limit(members, "planner")?;
                return Ok(Self::Planner(planner.clone()));
            }
            Pattern::Sequence => ("sequence", sequence(&names)),
            Pattern::Parallel => ("parallel", Graph::new()),
            Pattern::Merge(merger) => ("parallel", merge(&names, merger)?),
            Pattern::Graph(graph) => ("graph", graph.clone()),
        };
        refuse_consecutive_limit(members, name)?;
        let graph = graph.compile(name, &names)?;
        graph_check::check(&graph, can_stop)?;
        Ok(Self::Graph(Arc::new(graph)))
    }

    pub(super) fn selector(&self) -> Option<Arc<dyn Selector>> {
        match self {
            Self::Open => None,
            Self::Swarm => Some(Arc::new(swarm::Swarm)),
            Self::Graph(graph) => Some(Arc::clone(graph) as _),
            Self::Planner(planner) => {
                Some(Arc::new(planner::FollowLead { lead: Arc::clone(&planner.lead.name) }))
            }
        }
    }

    /// Whether it is sure to run out of speakers.
    pub(super) fn is_finite(&self) -> bool {
        match self {
            Self::Open | Self::Swarm => false,
            Self::Graph(graph) => !graph.has_loop,
            Self::Planner(_) => true,
        }
    }
}

fn refuse_consecutive_limit(members: &[Member], pattern: &str) -> Result<(), TeamError> {
    let limited = members.iter().position(|member| member.max_consecutive_turns.is_some());
    let Some(index) = limited else { return Ok(()) };
    let path = ConfigPath::top("agents").index(index);
    let problem = format!("does not go with the {pattern} pattern");
    Err(TeamError::of_key(&path, "max_consecutive_turns", problem))
}

fn sequence(members: &[&str]) -> Graph {
    let edges = members.windows(2).map(|pair| Edge::new([pair[0]], [pair[1]]));
    edges.fold(Graph::new(), Graph::edge)
}

fn merge(members: &[&str], merger: &str) -> Result<Graph, TeamError> {
    if !members.contains(&merger) {
        return Err(TeamError::unknown(
            ConfigPath::top("merge"),
            "agent",
            merger,
            members.to_vec(),
        ));
    }
    let others = members.iter().filter(|name| **name != merger);
    Ok(others.map(|name| Edge::new([*name], [merger])).fold(Graph::new(), Graph::edge))
}
