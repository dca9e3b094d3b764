//! `folkmoot chat`.

mod command;
mod conversation;
mod reply;

use std::{
    io::{self, IsTerminal as _},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Context as _;
use folkmoot_host::StopKind;

use super::{
    follow::{OutputArguments, report_outcome},
    start::StartArguments,
    temporal::{TemporalArguments, flag},
};
use crate::{
    exit,
    load::{TeamArguments, host_builder},
    terminal::{self, HistoryFile, LineEditor, describe_usage},
};
use command::{Command, HELP};
use conversation::Conversation;

/// Talk with a team
///
/// Each message starts a run, and all the runs are one conversation. With no terminal, each line
/// of stdin is a message, and the first run that fails or waits ends the chat as it would `run`.
#[derive(clap::Args)]
pub(crate) struct Chat {
    #[command(flatten)]
    team: TeamArguments,

    /// The first message
    message: Option<String>,

    #[command(flatten)]
    start: StartArguments,

    #[command(flatten)]
    output: OutputArguments,

    #[command(flatten)]
    temporal: TemporalArguments,
}

impl Chat {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let host = self.temporal.build_host(host_builder().blocking_store()).await?;
        let team = self.team.load(&host).await?;
        let first = self.message.filter(|message| !message.trim().is_empty());
        let mut conversation =
            Conversation::new(host, team, self.start, self.output, self.temporal)?;
        if !io::stdin().is_terminal() {
            return from_pipe(&mut conversation, first).await;
        }
        in_terminal(&mut conversation, first).await?;
        if conversation.has_begun() {
            terminal::note(&format!(
                "Go on with: {}",
                next_command(&self.team.path, &conversation)
            ));
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn from_pipe(
    conversation: &mut Conversation,
    first: Option<String>,
) -> anyhow::Result<ExitCode> {
    let mut next = first;
    loop {
        if let Some(message) = next.filter(|message| !message.trim().is_empty()) {
            let reply = conversation.say(&message).await?;
            let kind = reply.outcome.stop.kind;
            if kind.is_failure() || matches!(kind, StopKind::Waiting | StopKind::Cancelled) {
                let resume =
                    format!("folkmoot resume {}{}", reply.run, conversation.temporal.to_flags());
                return report_outcome(reply.outcome, &resume);
            }
        }
        let line = tokio::select! {
            line = terminal::typed_lines::read_line() => line,
            _ = tokio::signal::ctrl_c() => return Ok(ExitCode::from(exit::CANCELLED)),
        };
        let Some(line) = line.transpose().context("cannot read a message from stdin")? else {
            return Ok(ExitCode::SUCCESS);
        };
        next = Some(line.trim_start_matches('\u{feff}').into());
    }
}

async fn in_terminal(conversation: &mut Conversation, first: Option<String>) -> anyhow::Result<()> {
    terminal::note("Type a message. /help lists the commands, and Ctrl-D leaves.");
    let mut editor = LineEditor::new(HistoryFile::new(conversation.team.clone()))?;
    let mut next = first.map(Command::Say);
    // Text that could not be sent is offered again, so that it need not be typed twice.
    let mut draft = String::new();
    loop {
        let command = match next.take() {
            Some(command) => command,
            None => match editor.read(std::mem::take(&mut draft)).await? {
                Some(text) => Command::parse(&text),
                None => Command::Leave,
            },
        };
        let reply = match command {
            Command::Say(message) => {
                let reply = conversation.say(&message).await;
                if reply.is_err() {
                    draft = message;
                }
                reply
            }
            Command::Retry => conversation.retry().await,
            Command::Leave => return Ok(()),
            Command::Attach(path) => {
                attach(conversation, path);
                continue;
            }
            Command::Cost => {
                terminal::note(&describe_usage(conversation.usage));
                continue;
            }
            Command::Invalid(reason) => {
                terminal::error(&reason);
                continue;
            }
            Command::Help => {
                terminal::note(HELP);
                continue;
            }
        };
        match reply {
            Ok(reply) if reply.unsent.is_empty() => {}
            Ok(reply) if reply.outcome.stop.kind.is_resumable() => draft = reply.unsent.join("\n"),
            Ok(reply) => next = Some(Command::Say(reply.unsent.join("\n"))),
            // Nothing more can be shown if stdout has failed.
            Err(error) if error.is::<io::Error>() => return Err(error),
            Err(error) => terminal::error(&format!("{error:#}")),
        }
    }
}

fn attach(conversation: &mut Conversation, path: PathBuf) {
    let name = path.display().to_string();
    match conversation.attach(path) {
        Ok(()) => terminal::note(&format!("{name} goes with your next message.")),
        Err(error) => terminal::error(&format!("{error:#}")),
    }
}

/// The command that continues this conversation.
fn next_command(team: &Path, conversation: &Conversation) -> String {
    let team = team.to_string_lossy();
    let mut command = format!("folkmoot chat {}", shlex::try_quote(&team).unwrap_or_default());
    for (name, value) in
        [("session", &conversation.start.session), ("user", &conversation.start.user)]
    {
        command.extend(value.as_deref().map(|value| flag(name, value)));
    }
    command + &conversation.temporal.to_flags()
}
