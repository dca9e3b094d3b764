//! `folkmoot runs case`.

use std::io::{self, Write as _};

use clap::builder::NonEmptyStringValueParser;
use folkmoot_eval::{AnswerCheck, Draft};
use folkmoot_host::Host;

use crate::{exit::UsageError, load::load_run, terminal};

#[derive(clap::Args)]
pub(crate) struct Case {
    /// Its id, the start of it, or a file from `runs export` [default: the latest]
    run: Option<String>,

    /// The case's name [default: the run's id]
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    name: Option<String>,

    /// Also expect an answer that contains this run's answer, word for word
    #[arg(long)]
    exact: bool,

    /// Also expect an answer that a judge finds to agree with this run's answer
    #[arg(long, conflicts_with = "exact")]
    judge: bool,
}

impl Case {
    pub(super) async fn print(self, host: &Host) -> anyhow::Result<()> {
        let recording = load_run(host, self.run.as_deref()).await?;
        let answer_check = if self.exact {
            AnswerCheck::Exact
        } else if self.judge {
            AnswerCheck::Judged
        } else {
            AnswerCheck::None
        };
        let name = self.name.as_deref().unwrap_or(recording.id());
        let draft = Draft::of(&recording, name, answer_check)
            .map_err(|error| UsageError(error.to_string()))?;
        if draft.may_lack_files {
            terminal::warning(
                "the case has no images or workspace files; add any that it needs to `files`",
            );
        }
        Ok(writeln!(io::stdout(), "{}", draft.case)?)
    }
}
