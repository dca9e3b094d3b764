use std::{path::PathBuf, process::ExitCode};

use folkmoot_host::{RunOptions, StopKind, Team};

use super::{CANCELLED, TeamArguments, host, on_interrupt, read_text};
use crate::{
    Usage,
    terminal::{self, Printer},
};

/// Run a team
///
/// Exits 0 when the chat ends on a stop condition, 1 when it fails or stalls, 2 when the team is
/// invalid, and 130 when it is cancelled.
#[derive(clap::Args)]
pub(crate) struct Run {
    #[command(flatten)]
    team: TeamArguments,

    /// What the team is to do; - reads it from stdin [default: the team file's `task`]
    task: Option<String>,

    /// The folder that code works in [default: a new one for this run]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,

    /// Print events, one JSON object a line
    #[arg(long)]
    json: bool,

    /// Print the exact body of each model request to stderr, and plugins' debug logs
    #[arg(long)]
    debug: bool,
}

impl Run {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let host = host()?;
        let team = self.team.load(&host).await?;
        let mut options = RunOptions::new(task(self.task, &team)?);
        if let Some(folder) = self.workspace {
            options = options.workspace(folder);
        }
        if self.debug {
            options = options.inspect_requests(|caller, body| {
                terminal::note(&format!(
                    "request from {}: {body}",
                    caller.unwrap_or("the selector")
                ));
            });
        }

        let mut run = host.run(&team, options);
        let handle = run.handle();
        on_interrupt(move || handle.cancel())?;
        let mut printer = Printer::new(self.json, self.debug);
        let mut printed = Ok(());
        while let Some(event) = run.next_event().await {
            printed =
                printed.and_then(|()| printer.print(&event)).inspect_err(|_| run.handle().cancel());
        }
        printed?;

        let stop = run.finish().await.stop;
        Ok(match stop.kind {
            StopKind::Cancelled => ExitCode::from(CANCELLED),
            StopKind::Stalled => ExitCode::FAILURE,
            StopKind::Error => anyhow::bail!(stop.detail),
            _ => ExitCode::SUCCESS,
        })
    }
}

fn task(given: Option<String>, team: &Team) -> anyhow::Result<String> {
    let task = match given.as_deref() {
        Some("-") => read_text("-".as_ref())
            .map(|text| text.trim_end().to_owned())
            .map_err(|error| Usage(format!("cannot read the task from stdin: {error}")))?,
        given => given.or(team.default_task()).unwrap_or_default().into(),
    };
    if task.trim().is_empty() {
        return Err(Usage(
            "there is no task\nhint: give one after the team, or set `task` in the team file"
                .into(),
        )
        .into());
    }
    Ok(task)
}
