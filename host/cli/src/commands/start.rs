//! The arguments with which `run` and `chat` start a run.

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use folkmoot_host::{Attachments, RunOptions, Team};

use crate::{exit::UsageError, files::read_bytes};

#[derive(clap::Args)]
pub(super) struct StartArguments {
    /// Give the team a file; it may be given several times
    #[arg(long, value_name = "FILE")]
    pub(super) attach: Vec<PathBuf>,

    /// The folder that code works in [default: a new one]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,

    /// Carry on the conversation of this id, or begin it
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    pub(super) session: Option<String>,

    /// Whom the run is for; users share no conversations or memories
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    pub(super) user: Option<String>,
}

impl StartArguments {
    pub(super) fn options(&self, team: &Team, task: &str) -> anyhow::Result<RunOptions> {
        let mut options = self.read_attachments()?.onto(task, team)?;
        if let Some(workspace) = &self.workspace {
            options = options.workspace(workspace);
        }
        if let Some(session) = &self.session {
            options = options.session(session);
        }
        if let Some(user) = &self.user {
            options = options.user(user);
        }
        Ok(options)
    }

    fn read_attachments(&self) -> anyhow::Result<Attachments> {
        let mut attachments = Attachments::new();
        for path in &self.attach {
            let bytes = read_bytes(path).map_err(|error| {
                UsageError(format!("cannot attach {}: {error}", path.display()))
            })?;
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            attachments = attachments.with(&name, bytes)?;
        }
        Ok(attachments)
    }
}
