//! A `GraphFlow`'s graph.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::{
    json::{Node, Result},
    part,
    participants::Participants,
    writer::Table,
};

#[derive(Clone, Copy, PartialEq)]
struct Edge<'a> {
    from: &'a str,
    to: &'a str,
    when: Option<&'a str>,
    condition: Option<&'a str>,
    /// `None` is the group that AutoGen names after the target.
    group: Option<&'a str>,
    join: Option<&'a str>,
}

pub(crate) fn translate(node: &Node, participants: &Participants) -> Result<Table> {
    let mut graph = node.object()?;
    let nodes = graph.require("nodes")?;
    let mut edges = Vec::new();
    for (name, source) in nodes.entries()? {
        let mut source = source.object()?;
        // `read_edge` reads a node's `activation` for each edge that leads to it.
        source.skip(&["name", "activation"]);
        for edge in source.items("edges")? {
            edges.push(read_edge(name, &edge, &nodes, participants)?);
        }
    }
    if edges.iter().any(|edge| edge.when.is_none()) {
        node.remark(
            "an export never holds a condition that is a function, and shows its edge as always taken",
            r#"if the graph had one, give the edge when = "TEXT" or unless = "TEXT""#,
        );
    }
    drop_needless_joins(&mut edges);

    let mut table = Table::new(&node.place);
    table.set("start", graph.text("default_start_node")?.map(|name| participants.agent_name(name)));
    let fan_outs = edges.chunk_by(|one, next| *one == Edge { to: one.to, ..*next });
    table.set("edges", fan_outs.filter_map(merge_edges).collect::<Value>());
    Ok(table)
}

fn read_edge<'a>(
    from: &'a str,
    node: &Node<'a>,
    nodes: &Node<'a>,
    participants: &Participants,
) -> Result<Edge<'a>> {
    let mut edge = node.object()?;
    let to = edge.require("target")?.text()?;
    // In older exports the target node has one rule for all the edges that lead to it.
    let join = edge.text("activation_condition")?.or(nodes.value[to]["activation"].as_str());
    Ok(Edge {
        from: participants.agent_name(from),
        to: participants.agent_name(to),
        when: edge.text("condition")?,
        condition: part::at(&mut edge, "condition_function")?,
        group: edge.text("activation_group")?.filter(|group| *group != to),
        join: join.or(Some("all")),
    })
}

/// An edge that is alone in its group needs no `join`. The others keep theirs even if it is `all`,
/// because a team file has another default for edges that close a loop.
fn drop_needless_joins(edges: &mut [Edge]) {
    let mut sizes = HashMap::<_, u32>::new();
    for edge in edges.iter() {
        *sizes.entry((edge.to, edge.group)).or_default() += 1;
    }
    for edge in edges.iter_mut().filter(|edge| sizes.get(&(edge.to, edge.group)) == Some(&1)) {
        edge.join = None;
    }
}

/// Merges edges that differ only in their target into one edge with a list of targets.
fn merge_edges(edges: &[Edge]) -> Option<Value> {
    let (Edge { from, to, when, condition, group, join }, others) = edges.split_first()?;
    let to = if others.is_empty() { json!(to) } else { edges.iter().map(|edge| edge.to).collect() };
    Some(
        json!({ "from": from, "to": to, "when": when, "condition": condition, "group": group, "join": join }),
    )
}
