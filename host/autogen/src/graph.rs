//! A `GraphFlow`'s graph.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::{
    json::{Node, Result},
    team::Team,
    writer::Table,
};

#[derive(Clone, Copy, PartialEq)]
struct Edge<'a> {
    from: &'a str,
    to: &'a str,
    when: Option<&'a str>,
    /// `None` is the group that AutoGen names after the target.
    group: Option<&'a str>,
    join: Option<&'a str>,
}

pub(crate) fn table(node: &Node, team: &Team) -> Result<Table> {
    let mut graph = node.object()?;
    let nodes = graph.need("nodes")?;
    let mut edges = Vec::new();
    for (name, source) in nodes.entries()? {
        let mut source = source.object()?;
        // An `activation` is read by the edges that lead to it.
        source.skip(&["name", "activation"]);
        for edge in source.items("edges")? {
            edges.push(read_edge(name, &edge, &nodes, team)?);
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
    table.set("start", graph.text("default_start_node")?.map(|name| team.agent_name(name)));
    let fans = edges.chunk_by(|one, next| *one == Edge { to: one.to, ..*next });
    table.set("edges", fans.filter_map(fan_out).collect::<Value>());
    Ok(table)
}

fn read_edge<'a>(
    from: &'a str,
    node: &Node<'a>,
    nodes: &Node<'a>,
    team: &Team,
) -> Result<Edge<'a>> {
    let mut edge = node.object()?;
    let to = edge.need("target")?.text()?;
    // Before edges had a rule of their own, the target had one for them all.
    let join = edge.text("activation_condition")?.or(nodes.value[to]["activation"].as_str());
    Ok(Edge {
        from: team.agent_name(from),
        to: team.agent_name(to),
        when: edge.text("condition")?,
        group: edge.text("activation_group")?.filter(|group| *group != to),
        join: join.or(Some("all")),
    })
}

/// An edge that is alone in its group joins nothing. The others must spell out even `all`, which
/// here is not the default for edges that close a loop.
fn drop_needless_joins(edges: &mut [Edge]) {
    let mut sizes = HashMap::<_, u32>::new();
    edges.iter().for_each(|edge| *sizes.entry((edge.to, edge.group)).or_default() += 1);
    for edge in edges.iter_mut().filter(|edge| sizes.get(&(edge.to, edge.group)) == Some(&1)) {
        edge.join = None;
    }
}

/// Edges that differ only in their target, as one.
fn fan_out(edges: &[Edge]) -> Option<Value> {
    let (Edge { from, to, when, group, join }, others) = edges.split_first()?;
    let to = if others.is_empty() { json!(to) } else { edges.iter().map(|edge| edge.to).collect() };
    Some(json!({ "from": from, "to": to, "when": when, "group": group, "join": join }))
}
