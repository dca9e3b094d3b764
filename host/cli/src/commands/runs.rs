mod stats;

use std::{
    fs,
    io::Write as _,
    path::PathBuf,
    process::ExitCode,
    time::{Duration, SystemTime},
};

use anyhow::Context as _;
use folkmoot_core::types::text::counted;
use folkmoot_host::{DeleteRuns, Error, Host, RunQuery, RunSummary, StopKind, StoreError};
use serde_json::json;

use super::{host, host_builder, recording, temporal::TemporalArguments};
use crate::{
    Usage,
    terminal::{self, Plain, Printer},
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
            Self::Cancel(cancel) => cancel.temporal.host(host_builder()).await?,
            _ => host()?,
        };
        match self {
            Self::List { limit, user, json } => {
                let mut query = RunQuery::from(limit);
                query.user = user;
                list(&host.runs(query).await?, json)?;
            }
            Self::Show(show) => show.print(&host).await?,
            Self::Export { run, out } => {
                let export = host.recording(&run).await?.export()? + "\n";
                match out {
                    Some(path) => fs::write(&path, export)
                        .with_context(|| format!("cannot write {}", path.display()))?,
                    None => std::io::stdout().write_all(export.as_bytes())?,
                }
            }
            Self::Copy { from } => {
                let copied = host.copy_from(from).await?;
                terminal::note(&format!(
                    "Copied {} and {}.",
                    counted(copied.runs as u64, "run"),
                    counted(copied.facts as u64, "fact")
                ));
            }
            Self::Cancel(Cancel { run, .. }) => {
                match host.cancel(host.recording(&run).await?).await? {
                    StopKind::Cancelled => terminal::note("The run is cancelled."),
                    other => anyhow::bail!("the run has stopped already, as `{other}`"),
                }
            }
            Self::Delete { runs, conversation } => {
                for run in runs {
                    delete(
                        &host,
                        if conversation {
                            DeleteRuns::ConversationOf(run)
                        } else {
                            DeleteRuns::Run(run)
                        },
                    )
                    .await?;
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
        let (recording, mut out) = (recording(host, self.run.as_deref()).await?, std::io::stdout());
        if let Some(step) = self.request {
            let team = host.recorded_team(&recording).await?;
            return Ok(writeln!(out, "{}", host.request(&team, recording, &step).await?)?);
        }
        let events = recording.events()?;
        if !self.stats {
            let mut printer = Printer::new(self.json, true).with_steps(self.steps);
            events.iter().try_for_each(|event| printer.print(event))?;
        }
        match (self.json, self.stats) {
            (true, true) => writeln!(out, "{}", json!(Stats::of(&events)))?,
            (true, false) => {}
            (false, _) => Stats::of(&events).print()?,
        }
        Ok(())
    }
}

async fn delete(host: &Host, which: DeleteRuns) -> anyhow::Result<()> {
    let deleted = host.delete_runs(which).await.map_err(|error| match error {
        Error::Store(StoreError::Overtaken(_)) => {
            Usage(format!("{error}\nhint: --conversation deletes them all")).into()
        }
        other => anyhow::Error::from(other),
    })?;
    terminal::note(&format!("Deleted {}.", counted(deleted.len() as u64, "run")));
    Ok(())
}

fn list(runs: &[RunSummary], json: bool) -> std::io::Result<()> {
    let mut out = std::io::stdout().lock();
    let started = |run: &RunSummary| humantime::format_rfc3339_seconds(run.started).to_string();
    if json {
        let describe = |run: &RunSummary| json!({ "id": run.id, "team": run.team, "user": run.user, "task": run.task, "started": started(run), "status": run.status.to_string() });
        return writeln!(out, "{}", runs.iter().map(describe).collect::<serde_json::Value>());
    }
    if runs.is_empty() {
        terminal::note("No runs are stored.");
    }
    for run in runs {
        let (id, team, task) = (Plain(&run.id), Plain(&run.team), terminal::excerpt(&run.task, 60));
        writeln!(out, "{id}  {}  {:11}  {team}: {task}", started(run), run.status)?;
    }
    Ok(())
}
