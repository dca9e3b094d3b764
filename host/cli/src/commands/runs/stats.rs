//! What each agent and tool of a run used.

use std::{
    collections::BTreeMap,
    io::{self, Write as _},
};

use folkmoot_host::{Event, Usage};
use serde::Serialize;

use crate::terminal::{Table, seconds};

/// Stands for whoever chooses the speaker.
const SELECTOR: &str = "(selector)";

#[derive(Default, Serialize)]
pub(super) struct Stats {
    agents: BTreeMap<String, Agent>,
    tools: BTreeMap<String, Calls>,
}

#[derive(Default, Serialize)]
struct Agent {
    turns: u64,
    /// Of its model. A failure is an attempt that was made again.
    #[serde(flatten)]
    calls: Calls,
    usage: Usage,
}

#[derive(Default, Serialize)]
struct Calls {
    calls: u64,
    failures: u64,
    duration_ms: u64,
}

impl Stats {
    pub(super) fn of(events: &[Event]) -> Self {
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

    fn agent(&mut self, name: Option<&String>) -> &mut Agent {
        self.agents.entry(name.map_or(SELECTOR, String::as_str).into()).or_default()
    }

    pub(super) fn print(&self) -> io::Result<()> {
        let agents = self.agents.iter().map(|(name, Agent { turns, calls, usage })| {
            let about = if usage.estimated { "~" } else { "" };
            let tokens =
                [usage.input_tokens, usage.output_tokens].map(|count| format!("{about}{count}"));
            let cost = usage.cost.map(|cost| format!("{about}{cost:.4}")).unwrap_or_default();
            [name.clone(), turns.to_string()]
                .into_iter()
                .chain(calls.cells())
                .chain(tokens)
                .chain([cost])
                .collect()
        });
        let tools = self
            .tools
            .iter()
            .map(|(name, calls)| [name.clone()].into_iter().chain(calls.cells()).collect());
        let tables = [
            Table::new(
                &[
                    "Agent",
                    ">Turns",
                    ">Model calls",
                    ">Failures",
                    ">Time",
                    ">Tokens in",
                    ">Tokens out",
                    ">Cost",
                ],
                agents,
            ),
            Table::new(&["Tool", ">Calls", ">Failures", ">Time"], tools),
        ];
        tables.iter().filter(|table| !table.is_empty()).try_for_each(|table| {
            writeln!(io::stdout())?;
            table.print()
        })
    }
}

impl Calls {
    fn add(&mut self, failed: bool, duration_ms: u64) {
        self.calls += 1;
        self.failures += u64::from(failed);
        self.duration_ms = self.duration_ms.saturating_add(duration_ms);
    }

    fn cells(&self) -> [String; 3] {
        [self.calls.to_string(), self.failures.to_string(), seconds(self.duration_ms)]
    }
}
