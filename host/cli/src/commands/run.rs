use std::{path::PathBuf, process::ExitCode};

use clap::builder::NonEmptyStringValueParser;
use folkmoot_host::{Content, Image, ImageError, RunOptions, Team};

use super::{
    TeamArguments,
    follow::{Output, conclude, print_request},
    host, read_bytes, read_text, to_text,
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

    /// Add an image or a text file to the task; it may be given several times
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
}

impl Run {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let host = host()?;
        let team = self.team.load(&host).await?;
        let (desk, person) = Desk::open();
        let task = attach(task(self.task, &team)?, &self.attach)?;
        if !task.images().is_empty() && !team.can_see() {
            return Err(Usage(
                "nobody could see the image: each of the team's models has vision = false".into(),
            )
            .into());
        }
        let options = RunOptions::new(task).person(person);
        let options = self.workspace.into_iter().fold(options, RunOptions::workspace);
        let options = self.session.into_iter().fold(options, RunOptions::session);
        let options = self.user.into_iter().fold(options, RunOptions::user);
        let options =
            if self.output.debug { options.inspect_requests(print_request) } else { options };

        let run = host.run(&team, options);
        let id = run.id().to_owned();
        conclude(&id, self.output.follow(run, desk).await?)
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

fn attach(mut task: String, files: &[PathBuf]) -> Result<Content, Usage> {
    let mut images = Vec::new();
    for path in files {
        let refuse = |fault: &dyn std::fmt::Display| {
            Usage(format!("cannot attach {}: {fault}", path.display()))
        };
        let bytes = read_bytes(path).map_err(|error| refuse(&error))?;
        match Image::new(&bytes) {
            Ok(image) => images.push(image),
            Err(error @ ImageError::Unknown) => {
                let text = to_text(bytes).ok().filter(|text| !text.contains('\0'));
                let text = text.ok_or_else(|| refuse(&format_args!("{error}, nor UTF-8 text")))?;
                task += &format!(
                    "\n\n[The file {}:]\n{}",
                    path.file_name().unwrap_or_default().display(),
                    text.trim_end()
                );
            }
            Err(error) => return Err(refuse(&error)),
        }
    }
    Ok(Content::from(task).with_images(images))
}
