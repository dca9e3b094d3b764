//! A team as a Mermaid flowchart.

use std::fmt::Write as _;

use super::{Member, Team};
use crate::{
    Join,
    message::USER,
    pattern::{Flow, Route},
};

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
        let plan = &team.0;
        let id = |name: &str| match team.members().position(|member| member.name() == name) {
            Some(index) => format!("{prefix}{index}"),
            None => format!("{prefix}task"),
        };
        self.line(format_args!("{}([task])", id(USER)));
        team.members().for_each(|member| self.member(member, &id(member.name())));
        let names: Vec<_> = team.members().map(Member::name).collect();
        match &plan.flow {
            Flow::Route(route) => self.route(route, &id),
            Flow::Swarm => self.edge(&id(USER), "-->", "", &id(names[0])),
            Flow::Open if !plan.transitions.is_empty() => {
                for speaker in [USER].iter().chain(&names) {
                    let listed = plan.transitions.get(*speaker);
                    let may_follow = |name: &&&str| match listed {
                        Some(listed) => listed.iter().any(|next| next == **name),
                        None => plan.allow_repeat || *name != speaker,
                    };
                    names
                        .iter()
                        .filter(may_follow)
                        .for_each(|next| self.edge(&id(speaker), "-->", "", &id(next)));
                }
            }
            Flow::Open if plan.selectors.is_empty() => {
                let order: Vec<_> = [USER].iter().chain(&names).chain(&names[..1]).collect();
                order.windows(2).for_each(|pair| self.edge(&id(pair[0]), "-->", "", &id(pair[1])));
            }
            Flow::Open => {
                let (chair, by) = (
                    format!("{prefix}chair"),
                    Vec::from_iter(plan.selectors.iter().map(|selector| selector.name())),
                );
                self.line(format_args!(
                    "{chair}{{{{{}}}}}",
                    label(&format!("selector: {}", by.join(", ")))
                ));
                self.edge(&id(USER), "-->", "", &chair);
                names.iter().for_each(|name| self.edge(&chair, "<-->", "", &id(name)));
            }
        }
        for member in team.members() {
            for (index, handoff) in member.handoffs.iter().enumerate() {
                let mut receiver = id(&handoff.to);
                if team.seat(&handoff.to).is_none() {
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
            let (inner, name) = (format!("{id}s{index}"), subagent.spec.name());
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

    fn route(&mut self, route: &Route, id: &impl Fn(&str) -> String) {
        route
            .start
            .iter()
            .for_each(|first| self.edge(&id(USER), "-->", "", &id(&route.members[*first])));
        for gate in &route.gates {
            let any = (gate.join == Join::Any && gate.links.len() > 1).then(|| "any".to_owned());
            for link in gate.links.iter().map(|link| &route.links[*link]) {
                let when = link.when.iter().map(|text| format!("when {text}"));
                let rules = when
                    .chain(link.unless.iter().map(|text| format!("unless {text}")))
                    .chain(any.clone());
                self.edge(
                    &id(&route.members[link.from]),
                    "-->",
                    &Vec::from_iter(rules).join(", "),
                    &id(&route.members[link.to]),
                );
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

/// Text that Mermaid shows and does not read: all but letters and digits become entities.
fn label(text: &str) -> String {
    let escaped = text.chars().map(|letter| match letter {
        _ if letter.is_alphanumeric() || " ,.:-_".contains(letter) => letter.to_string(),
        _ => format!("#{};", u32::from(letter)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
