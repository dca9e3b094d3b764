//! `folkmoot fork`.

use std::{path::PathBuf, process::ExitCode};

use clap::builder::NonEmptyStringValueParser;
use folkmoot_core::types::USER;
use folkmoot_host::{Event, Recording, StopKind, Team, run::ForkOptions};

use super::{
    follow::{OutputArguments, print_request},
    temporal::TemporalArguments,
};
use crate::{
    exit::UsageError,
    load::{host_builder, load_team, with_model},
    terminal::{self, Prompter, excerpt},
};

/// How many of the latest messages are listed for someone who has named no turn.
const LISTED_MESSAGES: usize = 20;

/// Start a new run from a run's earlier turns
///
/// It has the files and variables of that time, and the team as it is now. Exits as `run` does.
#[derive(clap::Args)]
pub(crate) struct Fork {
    /// Its id, or the start of it
    run: String,

    /// The turn to take afresh, counted from 1; the turns before it are kept. Without it, they are listed
    #[arg(long, value_name = "TURN")]
    at: Option<u32>,

    /// Add a message before that turn
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = NonEmptyStringValueParser::new())]
    say: Option<String>,

    /// Who speaks in that turn [default: as the team's pattern has it]
    #[arg(long, value_name = "NAME")]
    speaker: Option<String>,

    /// Replace every model with this one
    #[arg(long, value_name = "PROVIDER/NAME")]
    model: Option<String>,

    /// Where the team's file is now, if it has moved
    #[arg(long, value_name = "TEAM")]
    team: Option<PathBuf>,

    /// Begin a new conversation of this id with the fork
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    session: Option<String>,

    #[command(flatten)]
    output: OutputArguments,

    #[command(flatten)]
    temporal: TemporalArguments,
}

impl Fork {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let host = self.temporal.build_host(host_builder().blocking_store()).await?;
        let source = host.recording(&self.run).await?;
        let Some(turn) = self.at else { return Err(missing_turn(&source)?.into()) };
        let file = match &self.team {
            Some(path) => host.team_file(path),
            None => host.team_file_of(&source)?,
        };
        let team = load_team(with_model(file, self.model.as_deref())).await?;

        let prompter = Prompter::new();
        let mut options = ForkOptions::at(turn).person(prompter.person());
        if let Some(message) = self.say {
            options = options.say(message);
        }
        if let Some(speaker) = self.speaker {
            options = options.speaker(speaker);
        }
        if let Some(session) = self.session {
            options = options.session(session);
        }
        if self.output.debug {
            options = options.inspect_requests(print_request);
        }
        let run = host.fork(&team, &source, options).await?;
        if starts_at_a_limit(&source, &team, turn)? {
            terminal::warning(
                "the kept turns have reached the team's limit\nhint: raise it in the team file",
            );
        }
        self.output.follow_live(&host, run, prompter, &self.temporal).await
    }
}

/// The error lists the turns, because a printed chat does not number them.
fn missing_turn(source: &Recording) -> anyhow::Result<UsageError> {
    let mut lines = Vec::new();
    for event in source.events()? {
        if let Event::Message { source, content, turn, within, .. } = event
            && source != USER
            && within.is_empty()
        {
            lines.push(format!("\n{turn:>3}  {}", excerpt(&format!("{source}: {content}"), 70)));
        }
    }
    let latest = lines[lines.len().saturating_sub(LISTED_MESSAGES)..].concat();
    Ok(UsageError(format!("say which turn to take afresh, as in --at 1{latest}")))
}

/// Whether the fork keeps every turn of a run that ended on a limit which the team still has.
fn starts_at_a_limit(source: &Recording, team: &Team, turn: u32) -> anyhow::Result<bool> {
    let is_limit = |kind| matches!(kind, StopKind::Turns | StopKind::Messages);
    if !source.stop().is_some_and(|stop| is_limit(stop.kind)) || !source.changes(team).is_empty() {
        return Ok(false);
    }
    Ok(matches!(source.events()?.last(), Some(Event::RunFinished { turns, .. }) if turn > *turns))
}
