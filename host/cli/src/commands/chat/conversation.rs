//! The runs of one chat, which share a session.

use std::{
    io::{self, IsTerminal as _},
    path::PathBuf,
};

use anyhow::Context as _;
use folkmoot_host::{Host, Run, Team, event::Usage, run::ForkOptions};

use super::reply::{self, Reply};
use crate::{
    commands::{
        follow::{OutputArguments, download_files, print_request},
        start::StartArguments,
        temporal::TemporalArguments,
    },
    terminal::{Printer, Prompter},
};

pub(super) struct Conversation {
    host: Host,
    pub(super) team: Team,
    /// Its attachments are those that wait for the next message.
    pub(super) start: StartArguments,
    pub(super) temporal: TemporalArguments,
    shows_requests: bool,
    printer: Printer,
    last_run: Option<String>,
    pub(super) usage: Usage,
}

impl Conversation {
    pub(super) fn new(
        host: Host,
        team: Team,
        mut start: StartArguments,
        output: OutputArguments,
        temporal: TemporalArguments,
    ) -> anyhow::Result<Self> {
        if start.session.is_none() {
            start.session = Some(new_session()?);
        }
        let mut printer = output.printer();
        if io::stdin().is_terminal() {
            printer = printer.for_conversation();
        }
        let shows_requests = output.debug;
        Ok(Self {
            host,
            team,
            start,
            temporal,
            shows_requests,
            printer,
            last_run: None,
            usage: Usage::default(),
        })
    }

    pub(super) fn has_begun(&self) -> bool {
        self.last_run.is_some()
    }

    /// Adds a file to the next message, unless the team could not take it.
    pub(super) fn attach(&mut self, path: PathBuf) -> anyhow::Result<()> {
        self.start.attach.push(path);
        let checked = self.start.options(&self.team, "").map(drop);
        if checked.is_err() {
            self.start.attach.pop();
        }
        checked
    }

    pub(super) async fn say(&mut self, message: &str) -> anyhow::Result<Reply> {
        let options = self.start.options(&self.team, message);
        self.start.attach.clear();
        // The session carries the state on, and setting it again would undo the team's changes.
        self.start.state.clear();
        let prompter = Prompter::new();
        let mut options = options?.person(prompter.person());
        if self.shows_requests {
            options = options.inspect_requests(print_request);
        }
        self.follow(self.host.run(&self.team, options), prompter).await
    }

    /// Forks the last run at its first turn. A session cannot branch, so the fork begins a new one.
    pub(super) async fn retry(&mut self) -> anyhow::Result<Reply> {
        let last_run = self.last_run.as_ref().context("there is no message to answer again")?;
        let source = self.host.recording(last_run).await?;
        let session = new_session()?;
        let prompter = Prompter::new();
        let mut options = ForkOptions::at(1).session(&session).person(prompter.person());
        if self.shows_requests {
            options = options.inspect_requests(print_request);
        }
        let run = self.host.fork(&self.team, &source, options).await?;
        self.start.session = Some(session);
        self.follow(run, prompter).await
    }

    async fn follow(&mut self, run: Run, prompter: Prompter) -> anyhow::Result<Reply> {
        let reply = reply::follow(run, prompter, &mut self.printer).await?;
        self.usage += reply.outcome.usage;
        self.last_run = Some(reply.run.clone());
        if self.temporal.is_enabled() {
            download_files(&self.host, &reply.run).await;
        }
        Ok(reply)
    }
}

fn new_session() -> anyhow::Result<String> {
    Ok(format!("chat-{:012x}", getrandom::u64()? >> 16))
}
