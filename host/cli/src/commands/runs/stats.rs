//! Adds up what each agent and tool of a run used.

use std::{
    collections::BTreeMap,
    io::{self, Write as _},
};

use folkmoot_host::{Event, event::Usage};
use serde::Serialize;

use crate::{
    commands::usage::cost_text,
    terminal::{Table, seconds},
};

/// The name of the row for the model calls that chose a speaker.
const SELECTOR: &str = "(selector)";

#[derive(Default, Serialize)]
pub(super) struct Stats {
    agents: BTreeMap<String, AgentStats>,
    tools: BTreeMap<String, CallStats>,
}

#[derive(Default, Serialize)]
struct AgentStats {
    turns: u64,
    /// The agent's model calls. Each retry counts as a failure.
    #[serde(flatten)]
    calls: CallStats,
    usage: Usage,
}

#[derive(Default, Serialize)]
struct CallStats {
    calls: u64,
    failures: u64,
    duration_ms: u64,
}

impl Stats {
    pub(super) fn from_events<'a>(events: impl Iterator<Item = &'a Event>) -> Self {
        let mut stats = Self::default();
        for event in events {
            match event {
                Event::Message { source, turn: 1.., .. } => stats.agent(Some(source)).turns += 1,
                Event::ModelRetry { source, .. } => {
                    stats.agent(source.as_ref()).calls.failures += 1
                }
                Event::ModelReply { source, usage, duration_ms, .. } => {
                    let agent = stats.agent(source.as_ref());
                    agent.calls.add(false, *duration_ms);
                    agent.usage += *usage;
                }
                Event::ToolResult { name, is_error, duration_ms, .. } => {
                    stats.tools.entry(name.clone()).or_default().add(*is_error, *duration_ms);
                }
                _ => {}
            }
        }
        stats
    }

    fn agent(&mut self, name: Option<&String>) -> &mut AgentStats {
        self.agents.entry(name.map_or(SELECTOR, String::as_str).into()).or_default()
    }

    pub(super) fn print(&self) -> io::Result<()> {
        for table in [self.agent_table(), self.tool_table()] {
            if !table.is_empty() {
                writeln!(io::stdout())?;
                table.print()?;
            }
        }
        Ok(())
    }

    fn agent_table(&self) -> Table {
        let headings = [
            "Agent",
            ">Turns",
            ">Model calls",
            ">Failures",
            ">Time",
            ">Tokens in",
            ">Tokens out",
            ">Cost",
        ];
        let rows = self.agents.iter().map(|(name, AgentStats { turns, calls, usage })| {
            let about = if usage.estimated { "~" } else { "" };
            let mut row = vec![name.clone(), turns.to_string()];
            row.extend(calls.cells());
            row.push(format!("{about}{}", usage.input_tokens));
            row.push(format!("{about}{}", usage.output_tokens));
            row.push(usage.cost.map(|_| cost_text(*usage)).unwrap_or_default());
            row
        });
        Table::new(&headings, rows)
    }

    fn tool_table(&self) -> Table {
        let rows = self.tools.iter().map(|(name, calls)| {
            let mut row = vec![name.clone()];
            row.extend(calls.cells());
            row
        });
        Table::new(&["Tool", ">Calls", ">Failures", ">Time"], rows)
    }
}

impl CallStats {
    fn add(&mut self, is_failure: bool, duration_ms: u64) {
        self.calls += 1;
        self.failures += u64::from(is_failure);
        self.duration_ms = self.duration_ms.saturating_add(duration_ms);
    }

    fn cells(&self) -> [String; 3] {
        [self.calls.to_string(), self.failures.to_string(), seconds(self.duration_ms)]
    }
}
