use std::{path::PathBuf, process::ExitCode};

use folkmoot_core::types::text::quoted;
use folkmoot_host::{Answer, Recording, ResumeOptions, StopKind};

use super::{
    follow::{Output, print_request},
    host_builder, load, read_text,
    temporal::TemporalArguments,
    with_model,
};
use crate::{Usage, terminal::Desk};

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
    output: Output,

    #[command(flatten)]
    temporal: TemporalArguments,
}

impl Resume {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let host = self.temporal.host(host_builder().for_one_run()).await?;
        let recording = host.recording(&self.run).await?;
        let (desk, person) = Desk::open();
        let mut options = ResumeOptions::new().accept_changes(self.accept_changes).person(person);
        if let Some(answer) = self.given_answer()? {
            options = options.answer(self.question_id(&recording, &answer)?, answer);
        }
        if self.output.debug {
            options = options.inspect_requests(print_request);
        }

        let file = self
            .team
            .map_or_else(|| host.team_file_of(&recording), |path| Ok(host.team_file(path)))?;
        let team = load(with_model(file, self.model.as_deref())).await?;
        let changes = recording.changes(&team);
        if !changes.is_empty() && !self.accept_changes {
            let changes = changes.join(", ");
            return Err(Usage(format!("since the run stopped, there are changes in {changes}\nhint: --accept-changes goes on with them")).into());
        }
        self.output
            .attend(&host, host.resume(&team, recording, options)?, desk, &self.temporal)
            .await
    }

    fn given_answer(&self) -> Result<Option<Answer>, Usage> {
        let unreadable = |error| Usage(format!("cannot read the answer from stdin: {error}"));
        Ok(match self.answer.as_deref() {
            Some("-") => {
                Some(Answer::Text(read_text("-".as_ref()).map_err(unreadable)?.trim_end().into()))
            }
            Some(text) => Some(Answer::Text(text.into())),
            None if self.approve => Some(Answer::Approve),
            None => self.deny.then(|| Answer::Deny(self.reason.clone().unwrap_or_default().into())),
        })
    }

    /// One yes never stands for whichever of several calls happens to be first.
    fn question_id(&self, recording: &Recording, answer: &Answer) -> Result<String, Usage> {
        if recording.stop().is_some_and(|stop| stop.kind == StopKind::Cancelled) {
            return Err(Usage(
                "the run was cancelled, and takes no answer\nhint: resume it without one, and it asks again".into(),
            ));
        }
        let mut open = recording.questions();
        if open.iter().any(|question| question.check(answer).is_ok()) {
            open.retain(|question| question.check(answer).is_ok());
        }
        match (&self.question, &open[..]) {
            (Some(id), _) => Ok(id.clone()),
            (None, [only]) => Ok(only.id.clone()),
            (None, []) => Err(Usage("the run waits for no answer".into())),
            (None, several) => {
                let ids = quoted(several.iter().map(|question| &question.id));
                Err(Usage(format!(
                    "the run has several open questions\nhint: give --question with one of {ids}; `runs show` has them"
                )))
            }
        }
    }
}
