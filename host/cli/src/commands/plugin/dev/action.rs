//! The ways to try a plugin, and what each shows.

use std::{
    io::{self, Write as _},
    path::Path,
    time::Instant,
};

use folkmoot_host::{Host, RunOptions, tool::Tools};
use serde_json::Value;

use crate::{
    commands::tools::{no_such_tool, parse_arguments},
    load,
    terminal::{self, Escaped, EscapedLines, Printer},
};

pub(super) enum Action {
    Call {
        name: String,
        arguments: Value,
    },
    /// Runs the team on this task.
    Run(String),
}

impl Action {
    pub(super) fn call(name: &str, json: &str) -> anyhow::Result<Self> {
        let arguments = parse_arguments(if json.is_empty() { "{}" } else { json })?;
        Ok(Self::Call { name: name.into(), arguments })
    }
}

/// Shows a call's arguments, log, time and result.
pub(super) async fn call(tools: &Tools, name: &str, arguments: &Value) -> anyhow::Result<()> {
    let mut stdout = io::stdout();
    writeln!(stdout, "{}", Escaped(&format!("{name} {arguments}")))?;
    let log = |level, line: &str| {
        terminal::note(&format!("  {}: {line}", format!("{level:?}").to_lowercase()))
    };
    let started = Instant::now();
    let output = tools.call(name, arguments, log).await.ok_or_else(|| no_such_tool(tools, name))?;
    let outcome = if output.is_error { "failed" } else { "returned" };
    writeln!(stdout, "  {outcome} in {:.1?}:", started.elapsed())?;
    writeln!(stdout, "{}", EscapedLines(output.content.text()))?;
    for image in output.content.images() {
        writeln!(stdout, "[{}]", image.media_type())?;
    }
    Ok(())
}

/// Shows a run as `folkmoot run` does, with the plugins' debug logs.
pub(super) async fn run(host: &Host, team: &Path, task: &str) -> anyhow::Result<()> {
    let team = load::load_team(host.team_file(team)).await?;
    let mut run = host.run(&team, RunOptions::new(task));
    let mut printer = Printer::chat().with_debug_logs(true);
    while let Some(event) = run.next_event().await {
        printer.print_live(event, &mut run).await?;
    }
    let stop = run.finish().await.stop;
    anyhow::ensure!(!stop.kind.is_failure(), "{}", stop.detail);
    Ok(())
}
