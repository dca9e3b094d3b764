//! `folkmoot runs`.

#[cfg_attr(not(feature = "postgres"), path = "runs/copy_disabled.rs")]
mod copy;
mod stats;

use std::{
    fs,
    io::{self, Write as _},
    path::{Path, PathBuf},
    process::ExitCode,
    time::{Duration, SystemTime},
};

use anyhow::{Context as _, bail};
use folkmoot_core::types::text::counted;
use folkmoot_host::{
    Error, Host, StopKind,
    store::{DeleteRuns, RunQuery, RunSummary, StoreError},
};
use serde_json::{Value, json};

use super::temporal::TemporalArguments;
use crate::{
    exit::UsageError,
    load::{self, host_builder, load_run},
    terminal::{self, Escaped, Printer, excerpt},
};
use stats::Stats;

/// Look at stored runs, or export, cancel or delete them
#[derive(clap::Subcommand)]
pub(crate) enum Runs {
    /// List the latest runs, newest first
    List {
        /// How many
        #[arg(long, default_value_t = 50)]
        limit: u32,

        /// Only this user's
        #[arg(long, value_name = "ID")]
        user: Option<String>,

        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Show a run's chat, and what each agent and tool used
    Show(Show),
    /// Write a run to one file, which `replay` and `runs show` read on any machine
    Export {
        /// Its id, or the start of it
        run: String,

        /// The file [default: stdout]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Copy a SQLite store's runs and memories into the PostgreSQL store that FOLKMOOT_STORE names
    Copy {
        /// The SQLite file
        #[arg(long, value_name = "FILE")]
        from: PathBuf,
    },
    /// Cancel a run that waits for a person, was interrupted, or is on Temporal
    Cancel(Cancel),
    /// Delete runs, and the workspaces that were made for them
    Delete {
        /// Their ids, or the starts of them
        #[arg(required = true)]
        runs: Vec<String>,

        /// Delete the other runs of their conversations too
        #[arg(long)]
        conversation: bool,
    },
    /// Delete old runs, but for those that are going or wait for a person
    Prune {
        /// How long nothing must have happened in the run or its conversation, such as 30days
        #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
        older_than: Duration,
    },
}

#[derive(clap::Args)]
pub(crate) struct Cancel {
    /// Its id, or the start of it
    run: String,

    #[command(flatten)]
    temporal: TemporalArguments,
}

#[derive(clap::Args)]
pub(crate) struct Show {
    /// Its id, the start of it, or a file from `runs export` [default: the latest]
    run: Option<String>,

    /// Print events, one JSON object a line
    #[arg(long)]
    json: bool,

    /// Add a line for each model call, with its step, tokens and time
    #[arg(long)]
    steps: bool,

    /// Print only what each agent and tool used
    #[arg(long)]
    stats: bool,

    /// Print only the body of the request behind the reply at this step
    #[arg(long, value_name = "STEP", conflicts_with = "stats")]
    request: Option<String>,
}

impl Runs {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let host = match &self {
            Self::Cancel(cancel) => cancel.temporal.build_host(host_builder()).await?,
            _ => load::host()?,
        };
        match self {
            Self::List { limit, user, json } => {
                let mut query = RunQuery::from(limit);
                query.user = user;
                list(&host.runs(query).await?, json)?;
            }
            Self::Show(show) => show.print(&host).await?,
            Self::Export { run, out } => export(&host, &run, out.as_deref()).await?,
            Self::Copy { from } => copy::copy(&host, &from).await?,
            Self::Cancel(Cancel { run, .. }) => cancel(&host, &run).await?,
            Self::Delete { runs, conversation } => {
                for run in runs {
                    let selection = if conversation {
                        DeleteRuns::SessionOf(run)
                    } else {
                        DeleteRuns::Run(run)
                    };
                    delete(&host, selection).await?;
                }
            }
            Self::Prune { older_than } => {
                let since =
                    SystemTime::now().checked_sub(older_than).unwrap_or(SystemTime::UNIX_EPOCH);
                delete(&host, DeleteRuns::IdleSince(since)).await?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Show {
    async fn print(self, host: &Host) -> anyhow::Result<()> {
        let recording = load_run(host, self.run.as_deref()).await?;
        if let Some(step) = self.request {
            let team = host.recorded_team(&recording).await?;
            let body = host.request(&team, recording, &step).await?;
            writeln!(io::stdout(), "{body}")?;
            return Ok(());
        }

        let events = recording.events()?;
        if !self.stats {
            let mut printer = if self.json {
                Printer::json()
            } else {
                Printer::chat().with_debug_logs(true).with_steps(self.steps)
            };
            for event in &events {
                printer.print(event)?;
            }
        }
        if !self.json {
            Stats::from_events(&events).print()?;
        } else if self.stats {
            writeln!(io::stdout(), "{}", json!(Stats::from_events(&events)))?;
        }
        Ok(())
    }
}

fn list(runs: &[RunSummary], json: bool) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    let started = |run: &RunSummary| humantime::format_rfc3339_seconds(run.started).to_string();
    if json {
        let describe = |run: &RunSummary| {
            json!({
                "id": run.id,
                "team": run.team,
                "user": run.user,
                "task": run.task,
                "started": started(run),
                "status": run.status.to_string(),
            })
        };
        return writeln!(stdout, "{}", runs.iter().map(describe).collect::<Value>());
    }
    if runs.is_empty() {
        terminal::note("No runs are stored.");
    }
    for run in runs {
        let id = Escaped(&run.id);
        let team = Escaped(&run.team);
        let task = excerpt(&run.task, 60);
        writeln!(stdout, "{id}  {}  {:11}  {team}: {task}", started(run), run.status)?;
    }
    Ok(())
}

async fn export(host: &Host, run: &str, out: Option<&Path>) -> anyhow::Result<()> {
    let text = host.recording(run).await?.export()? + "\n";
    match out {
        Some(path) => {
            fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
        }
        None => Ok(io::stdout().write_all(text.as_bytes())?),
    }
}

async fn cancel(host: &Host, run: &str) -> anyhow::Result<()> {
    let kind = host.cancel(host.recording(run).await?).await?;
    if kind != StopKind::Cancelled {
        bail!("the run has stopped already, as `{kind}`");
    }
    terminal::note("The run is cancelled.");
    Ok(())
}

async fn delete(host: &Host, selection: DeleteRuns) -> anyhow::Result<()> {
    let deleted = match host.delete_runs(selection).await {
        Err(error @ Error::Store(StoreError::Overtaken(_))) => {
            bail!(UsageError(format!("{error}\nhint: --conversation deletes them all")))
        }
        result => result?,
    };
    terminal::note(&format!("Deleted {}.", counted(deleted.len() as u64, "run")));
    Ok(())
}
