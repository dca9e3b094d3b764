//! `folkmoot resume`.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::bail;
use folkmoot_core::types::text::quoted;
use folkmoot_host::{Answer, Recording, ResumeOptions, StopKind};

use super::{
    follow::{OutputArguments, print_request},
    temporal::TemporalArguments,
};
use crate::{
    exit::UsageError,
    files::read_text,
    load::{host_builder, load_team, with_model},
    terminal::Prompter,
};

/// Go on with a run from its last recorded step
///
/// Exits as `run` does.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("reply").args(["answer", "approve", "deny"]))]
pub(crate) struct Resume {
    /// Its id, or the start of it
    run: String,

    /// The message or the speaker that it waits for; - reads it from stdin
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    answer: Option<String>,

    /// Allow the tool call that it waits for
    #[arg(long)]
    approve: bool,

    /// Refuse that call
    #[arg(long)]
    deny: bool,

    /// What the model is told of why
    #[arg(long, value_name = "TEXT", requires = "deny")]
    reason: Option<String>,

    /// Which question is answered, if several are open
    #[arg(long, value_name = "ID", requires = "reply")]
    question: Option<String>,

    /// Go on even if the team or a plugin has changed
    #[arg(long)]
    accept_changes: bool,

    /// Where the team's file is now, if it has moved
    #[arg(long, value_name = "TEAM")]
    team: Option<PathBuf>,

    /// Replace every model with this one
    #[arg(long, value_name = "PROVIDER/NAME")]
    model: Option<String>,

    #[command(flatten)]
    output: OutputArguments,

    #[command(flatten)]
    temporal: TemporalArguments,
}

impl Resume {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let host = self.temporal.build_host(host_builder().blocking_store()).await?;
        let recording = host.recording(&self.run).await?;
        let prompter = Prompter::new();
        let mut options =
            ResumeOptions::new().accept_changes(self.accept_changes).person(prompter.person());
        if let Some(answer) = self.given_answer()? {
            options = options.answer(self.question_id(&recording, &answer)?, answer);
        }
        if self.output.debug {
            options = options.inspect_requests(print_request);
        }

        let file = match &self.team {
            Some(path) => host.team_file(path),
            None => host.team_file_of(&recording)?,
        };
        let team = load_team(with_model(file, self.model.as_deref())).await?;
        let changes = recording.changes(&team);
        if !changes.is_empty() && !self.accept_changes {
            bail!(UsageError(format!(
                "since the run stopped, there are changes in {}\n\
                 hint: --accept-changes goes on with them",
                changes.join(", ")
            )));
        }
        let run = host.resume(&team, recording, options)?;
        self.output.follow_live(&host, run, prompter, &self.temporal).await
    }

    fn given_answer(&self) -> Result<Option<Answer>, UsageError> {
        let answer = match self.answer.as_deref() {
            Some("-") => {
                let text = read_text(Path::new("-")).map_err(|error| {
                    UsageError(format!("cannot read the answer from stdin: {error}"))
                })?;
                Answer::Text(text.trim_end().into())
            }
            Some(text) => Answer::Text(text.into()),
            None if self.approve => Answer::Approve,
            None if self.deny => Answer::Deny(self.reason.clone().unwrap_or_default().into()),
            None => return Ok(None),
        };
        Ok(Some(answer))
    }

    /// Returns the question that the answer is for. If it fits several, `--question` must say
    /// which, so that `--approve` never approves whichever call happens to be first.
    fn question_id(&self, recording: &Recording, answer: &Answer) -> anyhow::Result<String> {
        if recording.stop().is_some_and(|stop| stop.kind == StopKind::Cancelled) {
            let message = "the run was cancelled, and takes no answer\n\
                           hint: resume it without one, and it asks again";
            bail!(UsageError(message.into()));
        }
        if let Some(id) = &self.question {
            return Ok(id.clone());
        }
        // If the answer fits no question, all are kept, so that the error can say why.
        let mut open = recording.questions();
        if open.iter().any(|question| question.check(answer).is_ok()) {
            open.retain(|question| question.check(answer).is_ok());
        }
        match &open[..] {
            [only] => Ok(only.id.clone()),
            [] => bail!(UsageError("the run waits for no answer".into())),
            several => bail!(UsageError(format!(
                "the run has several open questions\n\
                 hint: give --question with one of {}; `runs show` has them",
                quoted(several.iter().map(|question| &question.id))
            ))),
        }
    }
}
