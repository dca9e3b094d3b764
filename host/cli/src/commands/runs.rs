//! `folkmoot runs`.

mod case;
#[cfg_attr(not(feature = "postgres"), path = "runs/copy_disabled.rs")]
mod copy;
mod diff;
mod filters;
mod list;
mod show;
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
    accounts::{AuditAction, AuditEntry},
    store::{DeleteRuns, StoreError},
};

use super::temporal::TemporalArguments;
use crate::{
    exit::UsageError,
    load::{self, host_builder},
    terminal,
};
use case::Case;
use diff::Diff;
pub(super) use filters::Filters;
use list::List;
use show::Show;

/// Look at stored runs, or compare, export, cancel or delete them
#[derive(clap::Subcommand)]
pub(crate) enum Runs {
    /// List the latest runs, newest first
    List(List),
    /// Show a run's chat, and what each agent and tool used
    Show(Show),
    /// Show where two runs part, and what each cost
    Diff(Diff),
    /// Print a run as a case for `eval`, which expects the same tool calls
    Case(Case),
    /// Write a run to one file, which `replay` and `runs show` read on any machine
    Export {
        /// Its id, or the start of it
        run: String,

        /// The file [default: stdout]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Copy a SQLite store's runs, memories, keys and audit log into the PostgreSQL store that FOLKMOOT_STORE names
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

impl Runs {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let host = match &self {
            Self::Cancel(cancel) => cancel.temporal.build_host(host_builder()).await?,
            _ => load::host()?,
        };
        match self {
            Self::List(list) => list.print(&host).await?,
            Self::Show(show) => show.print(&host).await?,
            Self::Diff(diff) => diff.print(&host).await?,
            Self::Case(case) => case.print(&host).await?,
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
    // A prune may delete a great many runs, so one entry stands for them all.
    if let [first, others @ ..] = &deleted[..] {
        let detail =
            if others.is_empty() { String::new() } else { format!("and {} more", others.len()) };
        let entry = AuditEntry::new(None, AuditAction::DeleteRun, first, &detail);
        host.accounts()?.audit(&entry).await?;
    }
    Ok(())
}
