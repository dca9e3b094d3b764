//! The arguments with which `run` and `chat` start a run.

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use folkmoot_host::{Attachments, RunOptions, Team};
use serde_json::Value;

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

    /// Give a value to a variable of the instructions; it may be given several times
    #[arg(long = "var", value_name = "NAME=TEXT", value_parser = parse_pair)]
    variables: Vec<(String, String)>,

    /// Set a key of the shared state to JSON, or else to text; it may be given several times
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_pair)]
    pub(super) state: Vec<(String, String)>,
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
        for (name, value) in &self.variables {
            options = options.variable(name, value);
        }
        for (key, text) in &self.state {
            let value = text.parse().unwrap_or_else(|_| Value::from(text.as_str()));
            options = options.state(key, value);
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

fn parse_pair(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.into(), value.into())),
        _ => Err("write a name, `=` and a value"),
    }
}
