//! `folkmoot fork`.

use std::{path::PathBuf, process::ExitCode};

use clap::builder::NonEmptyStringValueParser;
use folkmoot_host::run::ForkOptions;

use super::{
    follow::{OutputArguments, print_request},
    temporal::TemporalArguments,
};
use crate::{
    load::{host_builder, load_team, with_model},
    terminal::Prompter,
};

/// Start a new run from a run's earlier turns
///
/// It has the files and variables of that time, and the team as it is now. Exits as `run` does.
#[derive(clap::Args)]
pub(crate) struct Fork {
    /// Its id, or the start of it
    run: String,

    /// The turn to take afresh, counted from 1; the turns before it are kept
    #[arg(long, value_name = "TURN")]
    at: u32,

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
        let file = match &self.team {
            Some(path) => host.team_file(path),
            None => host.team_file_of(&source)?,
        };
        let team = load_team(with_model(file, self.model.as_deref())).await?;

        let prompter = Prompter::new();
        let mut options = ForkOptions::at(self.at).person(prompter.person());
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
        self.output.follow_live(&host, run, prompter, &self.temporal).await
    }
}
