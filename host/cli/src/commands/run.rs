use std::{
    io::{self, Read as _},
    process::{self, ExitCode},
};

use anyhow::Context as _;
use folkmoot_host::{Host, RunHandle, RunOptions, StopKind, Team};

use super::TeamArguments;
use crate::{
    Usage,
    terminal::{self, Printer},
};

const CANCELLED: u8 = 130;
const TASK_LIMIT: u64 = 16 << 20;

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

    /// Print events, one JSON object a line
    #[arg(long)]
    json: bool,

    /// Print the exact body of each model request to stderr, and plugins' debug logs
    #[arg(long)]
    debug: bool,
}

impl Run {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let host = Host::new()?;
        let team = self.team.load(&host).await?;
        let mut options = RunOptions::new(task(self.task, &team)?);
        if self.debug {
            options = options.inspect_requests(|caller, body| {
                terminal::note(&format!(
                    "request from {}: {body}",
                    caller.unwrap_or("the selector")
                ));
            });
        }

        let mut run = host.run(&team, options);
        cancel_on_signal(run.handle())?;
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
        Some("-") => read_stdin()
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

fn read_stdin() -> io::Result<String> {
    let mut stdin = io::stdin().take(TASK_LIMIT + 1);
    let text = io::read_to_string(&mut stdin);
    if stdin.limit() == 0 {
        return Err(io::Error::other("it is larger than the limit of 16 MiB"));
    }
    Ok(text?.trim_start_matches('\u{feff}').replace("\r\n", "\n").trim_end().into())
}

/// The first Ctrl-C ends the run cleanly. A second leaves at once, even if stdout is blocked.
fn cancel_on_signal(run: RunHandle) -> anyhow::Result<()> {
    let mut is_second = false;
    let handler = move || {
        if std::mem::replace(&mut is_second, true) {
            process::exit(CANCELLED.into());
        }
        run.cancel();
    };
    ctrlc::set_handler(handler).context("cannot listen for Ctrl-C")
}
