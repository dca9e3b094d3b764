//! A team as a Mermaid flowchart.

use std::fmt::Write as _;

use super::{
    Join, Member, Team,
    pattern::{CompiledGraph, CompiledPattern},
};
use crate::types::USER;

impl Team {
    /// The source of a Mermaid flowchart: who follows whom, with inner teams and subagents.
    pub fn diagram(&self) -> String {
        let mut chart = Chart { text: "flowchart TD\n".into(), depth: 1 };
        chart.team(self, "a");
        chart.text
    }
}

struct Chart {
    text: String,
    depth: usize,
}

impl Chart {
    /// Each node's id starts with `prefix`.
    fn team(&mut self, team: &Team, prefix: &str) {
        let id = |name: &str| match team.members().position(|member| member.name() == name) {
            Some(index) => format!("{prefix}{index}"),
            None => format!("{prefix}task"),
        };
        self.line(format_args!("{}([task])", id(USER)));
        for member in team.members() {
            self.member(member, &id(member.name()));
        }
        let names: Vec<_> = team.members().map(Member::name).collect();
        match &team.0.pattern {
            CompiledPattern::Graph(graph) => self.graph(graph, &id),
            CompiledPattern::Swarm => self.edge(&id(USER), "-->", "", &id(names[0])),
            CompiledPattern::Planner(planner) => {
                let lead = planner.lead.name();
                self.edge(&id(USER), "-->", "", &id(lead));
                for name in names.iter().filter(|name| **name != lead) {
                    self.edge(&id(lead), "<-->", "step", &id(name));
                }
            }
            CompiledPattern::Open if !team.0.transitions.is_empty() => {
                self.transitions(team, &names, &id);
            }
            CompiledPattern::Open if team.0.selectors.is_empty() => {
                let order: Vec<_> = [USER].iter().chain(&names).chain(&names[..1]).collect();
                for pair in order.windows(2) {
                    self.edge(&id(pair[0]), "-->", "", &id(pair[1]));
                }
            }
            CompiledPattern::Open => {
                let node = format!("{prefix}chair");
                let selectors: Vec<_> = team.0.selectors.iter().map(|each| each.name()).collect();
                let text = label(&format!("selector: {}", selectors.join(", ")));
                self.line(format_args!("{node}{{{{{text}}}}}"));
                self.edge(&id(USER), "-->", "", &node);
                for name in &names {
                    self.edge(&node, "<-->", "", &id(name));
                }
            }
        }
        self.handoffs(team, &id);
    }

    fn transitions(&mut self, team: &Team, names: &[&str], id: &impl Fn(&str) -> String) {
        for speaker in [USER].iter().chain(names) {
            for next in names {
                let may_follow = match team.0.transitions.get(*speaker) {
                    Some(listed) => listed.iter().any(|name| name == next),
                    None => team.0.allow_repeat || next != speaker,
                };
                if may_follow {
                    self.edge(&id(speaker), "-->", "", &id(next));
                }
            }
        }
    }

    fn handoffs(&mut self, team: &Team, id: &impl Fn(&str) -> String) {
        for member in team.members() {
            for (index, handoff) in member.handoffs.iter().enumerate() {
                let mut receiver = id(&handoff.to);
                if team.member(&handoff.to).is_none() {
                    receiver = format!("{}h{index}", id(member.name()));
                    self.line(format_args!("{receiver}([{}])", label(&handoff.to)));
                }
                self.edge(&id(member.name()), "-->", "handoff", &receiver);
            }
        }
    }

    fn member(&mut self, member: &Member, id: &str) {
        self.node(member.name(), member.team.as_ref(), id);
        for (index, subagent) in member.subagents().enumerate() {
            let inner = format!("{id}s{index}");
            let name = subagent.spec.name();
            match &Vec::from_iter(subagent.team.members())[..] {
                [alone] if alone.name() == name => self.member(alone, &inner),
                _ => self.node(name, Some(&subagent.team), &inner),
            }
            self.edge(id, "-.->", "calls", &inner);
        }
    }

    fn node(&mut self, name: &str, team: Option<&Team>, id: &str) {
        let Some(team) = team else { return self.line(format_args!("{id}[{}]", label(name))) };
        self.line(format_args!("subgraph {id}[{}]", label(name)));
        self.depth += 1;
        self.team(team, &format!("{id}_"));
        self.depth -= 1;
        self.line(format_args!("end"));
    }

    fn graph(&mut self, graph: &CompiledGraph, id: &impl Fn(&str) -> String) {
        let node = |member: usize| id(&graph.members[member]);
        for &first in &graph.start {
            self.edge(&id(USER), "-->", "", &node(first));
        }
        for group in &graph.groups {
            for edge in group.edges.iter().map(|index| &graph.edges[*index]) {
                let mut rules = edge.rules();
                if group.join == Join::Any && group.edges.len() > 1 {
                    rules.push("any".into());
                }
                self.edge(&node(edge.from), "-->", &rules.join(", "), &node(edge.to));
            }
        }
    }

    fn edge(&mut self, from: &str, arrow: &str, text: &str, to: &str) {
        let text = if text.is_empty() { String::new() } else { format!("|{}|", label(text)) };
        self.line(format_args!("{from} {arrow}{text} {to}"));
    }

    fn line(&mut self, line: std::fmt::Arguments) {
        _ = writeln!(self.text, "{}{line}", "    ".repeat(self.depth));
    }
}

/// Text that Mermaid shows and does not parse. Anything that could be syntax becomes an entity.
fn label(text: &str) -> String {
    let mut escaped = String::new();
    for letter in text.chars() {
        if letter.is_alphanumeric() || " ,.:-_".contains(letter) {
            escaped.push(letter);
        } else {
            _ = write!(escaped, "#{};", u32::from(letter));
        }
    }
    format!("\"{escaped}\"")
}
