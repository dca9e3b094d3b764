//! Refuses a graph that cannot start, cannot reach a member, or cannot end.

use std::collections::BTreeSet;

use super::compiled_graph::{CompiledEdge, CompiledGraph};
use crate::types::{ConfigPath, TeamError, text::quoted};

type Members = BTreeSet<usize>;

pub(super) fn check(graph: &CompiledGraph, can_stop: bool) -> Result<(), TeamError> {
    let refuse = |problem: &str, hint| {
        Err(TeamError::new(ConfigPath::top("graph"), format!("the graph {problem}")).or_hint(hint))
    };
    let names = |members: &Members| quoted(members.iter().map(|member| &graph.members[*member]));
    if graph.start.is_empty() {
        let hint = r#"name the first speaker, as start = "NAME" under [graph]"#;
        return refuse("cannot start: an edge leads to every agent", hint);
    }

    let everyone: Members = (0..graph.members.len()).collect();
    let reached = fixed_point(graph.start.clone(), |spoken| {
        &graph.start | &ready_after(graph, spoken, |_| true)
    });
    if reached != everyone {
        let hint = "add an edge to it, or set join = \"any\" if it waits for an edge that comes \
                    only after it";
        return refuse(&format!("never reaches {}", names(&(&everyone - &reached))), hint);
    }

    let is_unconditional = CompiledEdge::is_unconditional;
    let endless = fixed_point(everyone, |spoken| ready_after(graph, spoken, is_unconditional));
    if !endless.is_empty() && !can_stop {
        let hint = "give an edge of the loop a `when` or an `unless`, or the team a `stop` or \
                    `max_turns`";
        return refuse(&format!("cannot end: {} would speak for ever", names(&endless)), hint);
    }
    Ok(())
}

/// The members that are ready once these have spoken, using only the given edges.
fn ready_after(
    graph: &CompiledGraph,
    spoken: &Members,
    counts: impl Fn(&CompiledEdge) -> bool,
) -> Members {
    let is_followed = |index: usize| {
        let edge = &graph.edges[index];
        spoken.contains(&edge.from) && counts(edge)
    };
    graph.groups.iter().filter(|group| group.is_ready(is_followed)).map(|group| group.to).collect()
}

/// Applies `step` until it changes nothing.
fn fixed_point(mut members: Members, step: impl Fn(&Members) -> Members) -> Members {
    loop {
        let next = step(&members);
        if next == members {
            return members;
        }
        members = next;
    }
}
