//! A graph as it is described, and the checks that make a route of it.

use std::collections::{BTreeMap, BTreeSet};

use super::route::{Gate, Link, Route};
use crate::{Mistake, Place, text::quoted};

const LINK_LIMIT: usize = 2000;

/// Who speaks after whom. All the members that are ready speak side by side, as one turn.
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
        let (from, to) =
            (from.into_iter().map(Into::into).collect(), to.into_iter().map(Into::into).collect());
        Self { from, to, when: None, unless: None, join: None, group: None }
    }

    /// It is followed only if the message contains this text.
    pub fn when(self, text: impl Into<String>) -> Self {
        Self { when: Some(text.into()), ..self }
    }

    /// It is followed only if the message lacks this text.
    pub fn unless(self, text: impl Into<String>) -> Self {
        Self { unless: Some(text.into()), ..self }
    }

    /// Sets the rule of its group. The default is [`Join::All`].
    pub fn join(self, join: Join) -> Self {
        Self { join: Some(join), ..self }
    }

    /// Parts it from the other edges to its member. Those that close a loop, and set neither this
    /// nor a rule, are a group of their own with [`Join::Any`].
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

    pub(super) fn route(
        self,
        name: &'static str,
        members: &[&str],
        has_end: bool,
    ) -> Result<Route, Mistake> {
        let (links, origins) = self.links(members)?;
        let start = match &self.start {
            Some(start) => {
                places(start, members, Place::top("graph").key("start"))?.into_iter().collect()
            }
            None => (0..members.len())
                .filter(|member| links.iter().all(|link| link.to != *member))
                .collect(),
        };
        let closing = closing_links(&links, &start);
        let gates = self.gates(&links, &origins, &closing)?;
        let members = members.iter().copied().map(Into::into).collect();
        let route = Route { name, members, start, links, gates, has_loop: !closing.is_empty() };
        route.check(has_end).map(|()| route)
    }

    /// Each link, and the edge that it comes from.
    fn links(&self, members: &[&str]) -> Result<(Vec<Link>, Vec<usize>), Mistake> {
        let (mut links, mut origins) = (Vec::new(), Vec::new());
        for (index, edge) in self.edges.iter().enumerate() {
            let place = edge_place(index);
            let from = places(&edge.from, members, place.key("from"))?;
            let to = places(&edge.to, members, place.key("to"))?;
            if links.len() + from.len() * to.len() > LINK_LIMIT {
                return Err(Mistake::new(
                    place,
                    format!("a graph may have at most {LINK_LIMIT} edges"),
                ));
            }
            for (key, text) in [("when", &edge.when), ("unless", &edge.unless)] {
                if text.as_ref().is_some_and(String::is_empty) {
                    return Err(Mistake::new(place.key(key), format!("`{key}` is empty")));
                }
            }
            let link =
                |from, to| Link { from, to, when: edge.when.clone(), unless: edge.unless.clone() };
            links.extend(from.iter().flat_map(|from| to.iter().map(|to| link(*from, *to))));
            origins.resize(links.len(), index);
        }
        Ok((links, origins))
    }

    fn gates(
        &self,
        links: &[Link],
        origins: &[usize],
        closing: &BTreeSet<usize>,
    ) -> Result<Vec<Gate>, Mistake> {
        let mut groups = BTreeMap::<_, (Option<Join>, Vec<usize>)>::new();
        for (index, link) in links.iter().enumerate() {
            let edge = &self.edges[origins[index]];
            let is_return = closing.contains(&index) && edge.group.is_none() && edge.join.is_none();
            let (join, grouped) = groups.entry((link.to, &edge.group, is_return)).or_default();
            if join.zip(edge.join).is_some_and(|(earlier, own)| earlier != own) {
                let place = edge_place(origins[index]).key("join");
                return Err(Mistake::new(place, "another edge of this group has another `join`")
                    .or_hint("give one of them a `group`"));
            }
            *join = edge.join.or(*join).or(is_return.then_some(Join::Any));
            grouped.push(index);
        }
        let gate = |((to, ..), (join, links)): ((_, _, _), (Option<_>, _))| Gate {
            to,
            join: join.unwrap_or(Join::All),
            links,
        };
        Ok(groups.into_iter().map(gate).collect())
    }
}

impl Route {
    fn check(&self, has_end: bool) -> Result<(), Mistake> {
        let refuse =
            |fault: String, hint| Err(Mistake::new(Place::top("graph"), fault).or_hint(hint));
        let named =
            |members: &BTreeSet<usize>| quoted(members.iter().map(|member| &self.members[*member]));
        if self.start.is_empty() {
            let hint = r#"name the first speaker, as start = "NAME" under [graph]"#;
            return refuse("the graph cannot start: an edge leads to every agent".into(), hint);
        }
        let everyone: BTreeSet<_> = (0..self.members.len()).collect();
        let reached =
            settled(self.start.clone(), |spoken| &self.start | &self.ready_after(spoken, |_| true));
        if reached != everyone {
            let hint = r#"add an edge to it, or set join = "any" if it waits for an edge that comes only after it"#;
            return refuse(
                format!("the graph never reaches {}", named(&(&everyone - &reached))),
                hint,
            );
        }
        let is_certain = |link: &Link| link.when.is_none() && link.unless.is_none();
        let endless = settled(everyone, |spoken| self.ready_after(spoken, is_certain));
        if !endless.is_empty() && !has_end {
            let hint = "give an edge of the loop a `when` or an `unless`, or the team a `stop` or `max_turns`";
            return refuse(
                format!("the graph cannot end: {} would speak for ever", named(&endless)),
                hint,
            );
        }
        Ok(())
    }

    /// Who is ready once these have spoken, by the links that count.
    fn ready_after(
        &self,
        spoken: &BTreeSet<usize>,
        counts: impl Fn(&Link) -> bool,
    ) -> BTreeSet<usize> {
        let is_followed =
            |link: usize| spoken.contains(&self.links[link].from) && counts(&self.links[link]);
        self.gates.iter().filter(|gate| gate.opens(is_followed)).map(|gate| gate.to).collect()
    }
}

/// Takes steps until one changes nothing.
fn settled<T: PartialEq>(mut value: T, step: impl Fn(&T) -> T) -> T {
    loop {
        match step(&value) {
            next if next == value => return value,
            next => value = next,
        }
    }
}

/// The links that lead back to a member on the way from the start to them.
fn closing_links(links: &[Link], start: &BTreeSet<usize>) -> BTreeSet<usize> {
    let (mut closing, mut seen) = (BTreeSet::new(), BTreeSet::new());
    for first in start {
        // Each member on the way, with the link from which to go on looking.
        let mut way = Vec::from_iter(seen.insert(*first).then_some((*first, 0)));
        while let Some((member, next)) = way.pop() {
            let Some(index) = (next..links.len()).find(|index| links[*index].from == member) else {
                continue;
            };
            let to = links[index].to;
            way.push((member, index + 1));
            if way.iter().any(|(passed, _)| *passed == to) {
                closing.insert(index);
            } else if seen.insert(to) {
                way.push((to, 0));
            }
        }
    }
    closing
}

fn places(names: &[String], members: &[&str], place: Place) -> Result<Vec<usize>, Mistake> {
    if names.is_empty() {
        return Err(Mistake::new(place, "this names no agent"));
    }
    let find = |name: &String| {
        let unknown = || Mistake::unknown(place.clone(), "agent", name, members.iter().copied());
        members.iter().position(|member| member == name).ok_or_else(unknown)
    };
    names.iter().map(find).collect()
}

fn edge_place(index: usize) -> Place {
    Place::top("graph").key("edges").index(index)
}
