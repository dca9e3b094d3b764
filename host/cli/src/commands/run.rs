//! `folkmoot run`.

use std::{path::Path, process::ExitCode};

use anyhow::bail;
use folkmoot_host::Team;

use super::{
    follow::{OutputArguments, print_request},
    start::StartArguments,
    temporal::TemporalArguments,
};
use crate::{
    exit::UsageError,
    files::read_text,
    load::{TeamArguments, host_builder},
    terminal::Prompter,
};

/// Run a team
///
/// Exits 0 when the chat ends on a stop condition, 1 when it fails or stalls, 2 when the team is
/// invalid, 3 when it waits for a person, and 130 when it is cancelled.
#[derive(clap::Args)]
pub(crate) struct Run {
    #[command(flatten)]
    team: TeamArguments,

    /// What the team is to do; - reads it from stdin [default: the team file's `task`]
    task: Option<String>,

    #[command(flatten)]
    start: StartArguments,

    #[command(flatten)]
    output: OutputArguments,

    #[command(flatten)]
    temporal: TemporalArguments,
}

impl Run {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let host = self.temporal.build_host(host_builder().blocking_store()).await?;
        let team = self.team.load(&host).await?;
        let task = read_task(self.task.as_deref(), &team)?;

        let prompter = Prompter::new();
        let mut options = self.start.options(&team, &task)?.person(prompter.person());
        if self.output.debug {
            options = options.inspect_requests(print_request);
        }
        let run = host.run(&team, options);
        self.output.follow_live(&host, run, prompter, &self.temporal).await
    }
}

fn read_task(argument: Option<&str>, team: &Team) -> anyhow::Result<String> {
    let task = match argument {
        Some("-") => read_text(Path::new("-"))
            .map_err(|error| UsageError(format!("cannot read the task from stdin: {error}")))?
            .trim_end()
            .to_owned(),
        Some(task) => task.to_owned(),
        None => team.default_task().unwrap_or_default().to_owned(),
    };
    if task.trim().is_empty() {
        let message =
            "there is no task\nhint: give one after the team, or set `task` in the team file";
        bail!(UsageError(message.into()));
    }
    Ok(task)
}
