//! The `pattern` key, and the tables that belong to each pattern.

use folkmoot_core::{
    team::{Pattern, TeamBuilder},
    types::{ConfigPath, TeamError},
};

use super::{
    models::Models,
    planner::PlannerTable,
    plugins::Plugins,
    selector::SelectorTable,
    team::{PatternName, TeamTable},
};

/// Sets the team's pattern, or adds its selectors.
pub(super) fn add_to(
    team: TeamBuilder,
    table: &TeamTable,
    models: &Models,
    plugins: &Plugins,
) -> Result<TeamBuilder, TeamError> {
    check_keys(table)?;
    let pattern = match table.pattern {
        PatternName::Selector => {
            let default = SelectorTable::default();
            return table.selector.as_ref().unwrap_or(&default).add_to(team, models, plugins);
        }
        PatternName::Graph => {
            let Some(graph) = &table.graph else {
                return Err(TeamError::new(ConfigPath::top("pattern"), "the graph has no edges")
                    .or_hint("add a [graph] table with `edges`"));
            };
            Pattern::Graph(graph.build(plugins)?)
        }
        PatternName::Planner => {
            let default = PlannerTable::default();
            Pattern::Planner(table.planner.as_ref().unwrap_or(&default).build(models)?)
        }
        PatternName::RoundRobin => Pattern::RoundRobin,
        PatternName::Swarm => Pattern::Swarm,
        PatternName::Sequence => Pattern::Sequence,
        PatternName::Parallel => table.merge.clone().map_or(Pattern::Parallel, Pattern::Merge),
    };
    Ok(team.pattern(pattern))
}

/// Refuses a key that belongs to another pattern.
fn check_keys(table: &TeamTable) -> Result<(), TeamError> {
    let misplaced = |key: &str, pattern: &str| {
        Err(TeamError::new(ConfigPath::top(key), format!("this pattern has no {key}"))
            .or_hint(format!(r#"put pattern = "{pattern}" at the top of the file"#)))
    };
    if table.selector.is_some() && table.pattern != PatternName::Selector {
        return misplaced("selector", "selector");
    }
    if table.graph.is_some() && table.pattern != PatternName::Graph {
        return misplaced("graph", "graph");
    }
    if table.planner.is_some() && table.pattern != PatternName::Planner {
        return misplaced("planner", "planner");
    }
    if table.merge.is_some() && table.pattern != PatternName::Parallel {
        return misplaced("merge", "parallel");
    }
    Ok(())
}
