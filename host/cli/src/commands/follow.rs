//! What `run`, `resume` and `replay` share: printing a run as it goes, and its exit status.

use std::process::ExitCode;

use folkmoot_host::{Host, Outcome, Question, QuestionKind, Run, StopKind};

use super::{CANCELLED, on_interrupt, temporal::TemporalArguments};
use crate::terminal::{self, Desk, Printer};

const WAITING: u8 = 3;

#[derive(clap::Args)]
pub(super) struct Output {
    /// Print events, one JSON object a line
    #[arg(long)]
    json: bool,

    /// Print the exact body of each model request to stderr, and plugins' debug logs
    #[arg(long)]
    pub(super) debug: bool,
}

pub(super) fn print_request(caller: Option<&str>, body: &str) {
    terminal::note(&format!("request from {}: {body}", caller.unwrap_or("the selector")));
}

impl Output {
    /// Prints the run to its end, and puts its questions to whoever is at the desk.
    pub(super) async fn follow(&self, mut run: Run, mut desk: Desk) -> anyhow::Result<Outcome> {
        let handle = run.handle();
        on_interrupt(move || handle.cancel())?;
        let mut printer = Printer::new(self.json, self.debug);
        let mut printed = Ok(());
        loop {
            tokio::select! {
                // So that a question is asked only after all that led to it has been printed.
                biased;
                event = run.next_event() => {
                    let Some(event) = event else { break };
                    if printed.is_ok() {
                        printed = printer.print_live(&event).await;
                    }
                    if printed.is_err() {
                        run.handle().cancel();
                    }
                }
                () = desk.admit() => {}
            }
        }
        printed?;
        Ok(run.finish().await)
    }

    /// Follows a live run, and gives its exit status.
    pub(super) async fn attend(
        &self,
        host: &Host,
        run: Run,
        desk: Desk,
        temporal: &TemporalArguments,
    ) -> anyhow::Result<ExitCode> {
        let id = run.id().to_owned();
        let outcome = self.follow(run, desk).await?;
        // Its files were made on other machines. If it is not in the store, the outcome says why.
        if temporal.temporal.is_some()
            && let Ok(run) = host.recording(&id).await
            && let Err(error) = host.workspace(&run).await
        {
            terminal::warning(&error.to_string());
        }
        conclude(&format!("folkmoot resume {id}{temporal}"), outcome)
    }
}

/// The exit status of a live run, with what can be done about it.
fn conclude(resume: &str, Outcome { stop, questions, .. }: Outcome) -> anyhow::Result<ExitCode> {
    Ok(match stop.kind {
        StopKind::Waiting => {
            for question in &questions {
                let which = if questions.len() > 1 {
                    format!(" --question {}", question.id)
                } else {
                    String::new()
                };
                terminal::note(&format!(
                    "For {question}: {resume}{which} {}",
                    answer_flags(question)
                ));
            }
            ExitCode::from(WAITING)
        }
        StopKind::Cancelled => {
            terminal::note(&format!("Go on with: {resume}"));
            ExitCode::from(CANCELLED)
        }
        StopKind::Stalled => ExitCode::FAILURE,
        StopKind::Diverged => {
            anyhow::bail!("{}\nhint: --accept-changes takes that step again", stop.detail)
        }
        StopKind::Error => anyhow::bail!(stop.detail),
        _ => ExitCode::SUCCESS,
    })
}

fn answer_flags(question: &Question) -> &'static str {
    match question.kind {
        QuestionKind::Approval { .. } => "--approve (or --deny)",
        QuestionKind::Speaker { .. } => "--answer NAME",
        _ => "--answer TEXT",
    }
}
