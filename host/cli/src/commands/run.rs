use std::{path::PathBuf, process::ExitCode};

use clap::builder::NonEmptyStringValueParser;
use folkmoot_host::{Attachments, RunOptions, Team};

use super::{
    TeamArguments,
    follow::{Output, print_request},
    host_builder, read_bytes, read_text,
    temporal::TemporalArguments,
};
use crate::{Usage, terminal::Desk};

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

    /// Give the team a file; it may be given several times
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,

    /// The folder that code works in [default: a new one for this run]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,

    /// Carry on the conversation of this id, or begin it
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    session: Option<String>,

    /// Whom the run is for; users share no conversations or memories
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    user: Option<String>,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    temporal: TemporalArguments,
}

impl Run {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let host = self.temporal.host(host_builder().for_one_run()).await?;
        let team = self.team.load(&host).await?;
        let (desk, person) = Desk::open();
        let options =
            attachments(&self.attach)?.onto(&task(self.task, &team)?, &team)?.person(person);
        let options = self.workspace.into_iter().fold(options, RunOptions::workspace);
        let options = self.session.into_iter().fold(options, RunOptions::session);
        let options = self.user.into_iter().fold(options, RunOptions::user);
        let options =
            if self.output.debug { options.inspect_requests(print_request) } else { options };

        self.output.attend(&host, host.run(&team, options), desk, &self.temporal).await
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

fn attachments(files: &[PathBuf]) -> anyhow::Result<Attachments> {
    files.iter().try_fold(Attachments::new(), |all, path| {
        let bytes = read_bytes(path)
            .map_err(|error| Usage(format!("cannot attach {}: {error}", path.display())))?;
        Ok(all.with(&path.file_name().unwrap_or_default().to_string_lossy(), bytes)?)
    })
}
