//! A graph as it is described, and how its names and groups are resolved.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::compiled_graph::{CompiledEdge, CompiledGraph, JoinGroup};
use crate::{
    role::Condition,
    types::{ConfigPath, TeamError},
};

const EDGE_LIMIT: usize = 2000;

/// Who speaks after whom. All the members that are ready speak in parallel, as one turn.
///
/// ```
/// # use folkmoot_core::team::{Edge, Graph, Pattern};
/// let review = Graph::new()
///     .start(["Writer"])
///     .edge(Edge::new(["Writer"], ["Editor"]))
///     .edge(Edge::new(["Editor"], ["Writer"]).unless("APPROVED"));
/// let pattern = Pattern::Graph(review);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Graph {
    start: Option<Vec<String>>,
    edges: Vec<Edge>,
}

/// Leads from each of some members to each of some others.
#[derive(Clone, Debug)]
#[must_use]
pub struct Edge {
    from: Vec<String>,
    to: Vec<String>,
    when: Option<String>,
    unless: Option<String>,
    condition: Option<Arc<dyn Condition>>,
    join: Option<Join>,
    group: Option<String>,
}

/// How many edges of a group must be followed before their member is ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Join {
    /// Each of them.
    All,
    /// One of them.
    Any,
}

impl Edge {
    /// An edge that is always followed.
    pub fn new(
        from: impl IntoIterator<Item = impl Into<String>>,
        to: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let from = from.into_iter().map(Into::into).collect();
        let to = to.into_iter().map(Into::into).collect();
        Self { from, to, when: None, unless: None, condition: None, join: None, group: None }
    }

    /// It is followed only if the message contains this text.
    pub fn when(self, text: impl Into<String>) -> Self {
        Self { when: Some(text.into()), ..self }
    }

    /// It is followed only if the message lacks this text.
    pub fn unless(self, text: impl Into<String>) -> Self {
        Self { unless: Some(text.into()), ..self }
    }

    /// It is followed only if the message meets this condition.
    pub fn condition(self, condition: impl Condition + 'static) -> Self {
        Self { condition: Some(Arc::new(condition)), ..self }
    }

    /// Sets the rule of its group. The default is [`Join::All`].
    pub fn join(self, join: Join) -> Self {
        Self { join: Some(join), ..self }
    }

    /// Puts it in a group apart from the other edges that lead to its member.
    ///
    /// Edges that close a loop, and set neither a group nor a rule, form one with [`Join::Any`].
    pub fn group(self, name: impl Into<String>) -> Self {
        Self { group: Some(name.into()), ..self }
    }
}

impl Graph {
    /// A graph with no edges.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets who speaks first. The default is those to whom no edge leads.
    pub fn start(mut self, members: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.start = Some(members.into_iter().map(Into::into).collect());
        self
    }

    /// Adds an edge.
    pub fn edge(mut self, edge: Edge) -> Self {
        self.edges.push(edge);
        self
    }

    pub(super) fn compile(
        &self,
        name: &'static str,
        members: &[&str],
    ) -> Result<CompiledGraph, TeamError> {
        let edges = self.single_edges(members)?;
        let start = match &self.start {
            Some(start) => {
                BTreeSet::from_iter(indexes(start, members, ConfigPath::top("graph").key("start"))?)
            }
            None => {
                let has_no_edge_to = |member: &usize| edges.iter().all(|edge| edge.to != *member);
                (0..members.len()).filter(has_no_edge_to).collect()
            }
        };
        let back_edges = back_edges(&edges, &start);
        Ok(CompiledGraph {
            name,
            members: members.iter().copied().map(Into::into).collect(),
            groups: self.join_groups(&edges, &back_edges)?,
            has_loop: !back_edges.is_empty(),
            start,
            edges,
        })
    }

    /// Expands each edge into one for each pair of members.
    fn single_edges(&self, members: &[&str]) -> Result<Vec<CompiledEdge>, TeamError> {
        let mut single = Vec::new();
        for (origin, edge) in self.edges.iter().enumerate() {
            let path = edge_path(origin);
            let sources = indexes(&edge.from, members, path.key("from"))?;
            let targets = indexes(&edge.to, members, path.key("to"))?;
            if single.len() + sources.len() * targets.len() > EDGE_LIMIT {
                let problem = format!("a graph may have at most {EDGE_LIMIT} edges");
                return Err(TeamError::new(path, problem));
            }
            for (key, text) in [("when", &edge.when), ("unless", &edge.unless)] {
                if text.as_ref().is_some_and(String::is_empty) {
                    return Err(TeamError::of_key(&path, key, "is empty"));
                }
            }
            for &from in &sources {
                for &to in &targets {
                    let when = edge.when.clone();
                    let unless = edge.unless.clone();
                    let condition = edge.condition.clone();
                    single.push(CompiledEdge { from, to, when, unless, condition, origin });
                }
            }
        }
        Ok(single)
    }

    fn join_groups(
        &self,
        edges: &[CompiledEdge],
        back_edges: &BTreeSet<usize>,
    ) -> Result<Vec<JoinGroup>, TeamError> {
        let mut groups = BTreeMap::<_, (Option<Join>, Vec<usize>)>::new();
        for (index, edge) in edges.iter().enumerate() {
            let given = &self.edges[edge.origin];
            let is_plain_back_edge =
                back_edges.contains(&index) && given.group.is_none() && given.join.is_none();
            let (join, grouped) =
                groups.entry((edge.to, &given.group, is_plain_back_edge)).or_default();
            if join.zip(given.join).is_some_and(|(earlier, own)| earlier != own) {
                let path = edge_path(edge.origin).key("join");
                return Err(TeamError::new(path, "another edge of this group has another `join`")
                    .or_hint("give one of them a `group`"));
            }
            *join = if is_plain_back_edge { Some(Join::Any) } else { given.join.or(*join) };
            grouped.push(index);
        }
        let groups = groups.into_iter().map(|((to, ..), (join, edges))| JoinGroup {
            to,
            join: join.unwrap_or(Join::All),
            edges,
        });
        Ok(groups.collect())
    }
}

/// The edges that close a loop, found by a depth-first search from the start.
fn back_edges(edges: &[CompiledEdge], start: &BTreeSet<usize>) -> BTreeSet<usize> {
    let mut back_edges = BTreeSet::new();
    let mut seen = BTreeSet::new();
    for &first in start {
        if !seen.insert(first) {
            continue;
        }
        // Each member on the path, with the index of the first edge that is still to be looked at.
        let mut path = vec![(first, 0)];
        while let Some((member, next)) = path.pop() {
            let Some(index) = (next..edges.len()).find(|index| edges[*index].from == member) else {
                continue;
            };
            let to = edges[index].to;
            path.push((member, index + 1));
            if path.iter().any(|(passed, _)| *passed == to) {
                back_edges.insert(index);
            } else if seen.insert(to) {
                path.push((to, 0));
            }
        }
    }
    back_edges
}

/// The index of each of these names among the members.
fn indexes(names: &[String], members: &[&str], path: ConfigPath) -> Result<Vec<usize>, TeamError> {
    if names.is_empty() {
        return Err(TeamError::new(path, "this names no agent"));
    }
    let find = |name: &String| {
        let unknown = || TeamError::unknown(path.clone(), "agent", name, members.to_vec());
        members.iter().position(|member| member == name).ok_or_else(unknown)
    };
    names.iter().map(find).collect()
}

fn edge_path(index: usize) -> ConfigPath {
    ConfigPath::top("graph").key("edges").index(index)
}
