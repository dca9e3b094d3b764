use std::{io::Write as _, process::ExitCode};

use folkmoot_host::{Host, RunStatus, RunSummary};
use serde_json::json;

use crate::{
    Usage,
    terminal::{self, Plain, Printer},
};

/// Look at stored runs
#[derive(clap::Subcommand)]
pub(crate) enum Runs {
    /// List the latest runs, newest first
    List {
        /// How many
        #[arg(long, default_value_t = 50)]
        limit: u32,

        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Show a run's chat
    Show {
        /// Its id, or the start of it [default: the latest]
        run: Option<String>,

        /// Print events, one JSON object a line
        #[arg(long)]
        json: bool,
    },
}

impl Runs {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let host = Host::new()?;
        match self {
            Self::List { limit, json } => list(&host.runs(limit).await?, json)?,
            Self::Show { run, json } => {
                let id = match run {
                    Some(id) => id,
                    None => host.runs(1).await?.pop().ok_or(Usage("no runs are stored".into()))?.id,
                };
                let mut printer = Printer::new(json, true);
                host.events(&id).await?.iter().try_for_each(|event| printer.print(event))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn list(runs: &[RunSummary], json: bool) -> std::io::Result<()> {
    let mut out = std::io::stdout().lock();
    let started = |run: &RunSummary| humantime::format_rfc3339_seconds(run.started).to_string();
    let status = |run: &RunSummary| match run.status {
        RunStatus::Finished(kind) => kind.to_string(),
        RunStatus::Running => "running".into(),
        _ => "interrupted".into(),
    };
    if json {
        let describe = |run: &RunSummary| json!({ "id": run.id, "team": run.team, "task": run.task, "started": started(run), "status": status(run) });
        return writeln!(out, "{}", runs.iter().map(describe).collect::<serde_json::Value>());
    }
    if runs.is_empty() {
        terminal::note("No runs are stored.");
    }
    for run in runs {
        let (id, team, task) = (Plain(&run.id), Plain(&run.team), terminal::excerpt(&run.task, 60));
        writeln!(out, "{id}  {}  {:11}  {team}: {task}", started(run), status(run))?;
    }
    Ok(())
}
