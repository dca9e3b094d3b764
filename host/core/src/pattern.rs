//! The built-in ways of taking turns. Each is a selector.

mod graph;
mod route;
mod swarm;

use std::sync::Arc;

pub use graph::{Edge, Graph, Join};
pub(crate) use route::Route;

use crate::{Member, Mistake, Place, Selector};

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
}

/// A pattern that has been checked against a team's members.
pub(crate) enum Flow {
    Open,
    Swarm,
    Route(Arc<Route>),
}

impl Pattern {
    /// `has_end` says whether the team has a way to stop besides running out.
    pub(crate) fn flow(self, members: &[&Member], has_end: bool) -> Result<Flow, Mistake> {
        let names: Vec<_> = members.iter().map(|member| member.name()).collect();
        let (name, graph) = match self {
            Self::RoundRobin => return Ok(Flow::Open),
            Self::Swarm => return Ok(Flow::Swarm),
            Self::Sequence => {
                let edges = names.windows(2).map(|pair| Edge::new([pair[0]], [pair[1]]));
                ("sequence", edges.fold(Graph::new(), Graph::edge))
            }
            Self::Parallel => ("parallel", Graph::new()),
            Self::Merge(merger) if !names.contains(&merger.as_str()) => {
                return Err(Mistake::unknown(Place::top("merge"), "agent", &merger, names));
            }
            Self::Merge(merger) => {
                let edges = names
                    .iter()
                    .filter(|name| **name != merger)
                    .map(|name| Edge::new([*name], [&merger]));
                ("parallel", edges.fold(Graph::new(), Graph::edge))
            }
            Self::Graph(graph) => ("graph", graph),
        };
        if let Some(index) =
            members.iter().position(|member| member.max_consecutive_turns.is_some())
        {
            let place = Place::top("agents").index(index).key("max_consecutive_turns");
            return Err(Mistake::new(
                place,
                format!("`max_consecutive_turns` does not go with the {name} pattern"),
            ));
        }
        Ok(Flow::Route(Arc::new(graph.route(name, &names, has_end)?)))
    }
}

impl Flow {
    pub(crate) fn selector(&self) -> Option<Arc<dyn Selector>> {
        match self {
            Self::Open => None,
            Self::Swarm => Some(Arc::new(swarm::Swarm)),
            Self::Route(route) => Some(Arc::clone(route) as _),
        }
    }

    /// Whether it is sure to run out.
    pub(crate) fn is_finite(&self) -> bool {
        matches!(self, Self::Route(route) if !route.has_loop)
    }
}
