//! Prints a run as it happens, for the commands that start one.

use std::process::ExitCode;

use anyhow::bail;
use folkmoot_host::{Host, Outcome, Question, QuestionKind, Run, StopKind, store::StoreError};

use super::temporal::TemporalArguments;
use crate::{
    exit::{self, UsageError},
    interrupt::on_interrupt,
    terminal::{self, Printer, Prompter},
};

#[derive(clap::Args)]
pub(super) struct OutputArguments {
    /// Print events, one JSON object a line
    #[arg(long)]
    json: bool,

    /// Print the exact body of each model request to stderr, and plugins' debug logs
    #[arg(long)]
    pub(super) debug: bool,
}

impl OutputArguments {
    pub(super) fn printer(&self) -> Printer {
        if self.json { Printer::json() } else { Printer::chat().with_debug_logs(self.debug) }
    }

    /// Follows a new or resumed run to its end, and returns its exit status.
    pub(super) async fn follow_live(
        &self,
        host: &Host,
        run: Run,
        prompter: Prompter,
        temporal: &TemporalArguments,
    ) -> anyhow::Result<ExitCode> {
        let id = run.id().to_owned();
        let outcome = self.follow(run, prompter).await?;
        if temporal.is_enabled() {
            download_files(host, &id).await;
        }
        report_outcome(outcome, &format!("folkmoot resume {id}{}", temporal.to_flags()))
    }

    /// Prints a run's events and asks its questions, until it stops.
    pub(super) async fn follow(
        &self,
        mut run: Run,
        mut prompter: Prompter,
    ) -> anyhow::Result<Outcome> {
        let handle = run.handle();
        on_interrupt(move || handle.cancel())?;
        if let Err(StoreError::InvalidStart(problem)) = run.stored().await {
            bail!(UsageError(problem));
        }
        let mut printer = self.printer();
        let mut print_result = Ok(());
        loop {
            tokio::select! {
                // Events come first, so that a question follows everything that led to it.
                biased;
                event = run.next_event() => {
                    let Some(event) = event else { break };
                    if print_result.is_ok() {
                        print_result = printer.print_live(event, &mut run).await;
                    }
                    // The remaining events are still read, so that the cancellation is recorded.
                    if print_result.is_err() {
                        run.handle().cancel();
                    }
                }
                () = prompter.ask_next() => {}
            }
        }
        print_result?;
        Ok(run.finish().await)
    }
}

/// Fetches the files that workers have written on other machines.
pub(super) async fn download_files(host: &Host, run: &str) {
    // If the run is not in the store, its outcome says why.
    if let Ok(run) = host.recording(run).await
        && let Err(error) = host.workspace(&run).await
    {
        terminal::warning(&error.to_string());
    }
}

/// Prints a model request for `--debug`. A request that no member made is the selector's.
pub(super) fn print_request(member: Option<&str>, body: &str) {
    terminal::note(&format!("request from {}: {body}", member.unwrap_or("the selector")));
}

/// Returns a run's exit status. If the run can continue, this also prints the command for that.
pub(super) fn report_outcome(outcome: Outcome, resume_command: &str) -> anyhow::Result<ExitCode> {
    let Outcome { stop, questions, .. } = outcome;
    match stop.kind {
        StopKind::Waiting => {
            for question in &questions {
                let mut command = resume_command.to_owned();
                if questions.len() > 1 {
                    command += &format!(" --question {}", question.id);
                }
                terminal::note(&format!("For {question}: {command} {}", answer_flags(question)));
            }
            Ok(ExitCode::from(exit::WAITING))
        }
        StopKind::Cancelled => {
            terminal::note(&format!("Go on with: {resume_command}"));
            Ok(ExitCode::from(exit::CANCELLED))
        }
        StopKind::Stalled => Ok(ExitCode::FAILURE),
        StopKind::Diverged => {
            bail!("{}\nhint: --accept-changes takes that step again", stop.detail)
        }
        StopKind::Error => bail!(stop.detail),
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn answer_flags(question: &Question) -> &'static str {
    match &question.kind {
        kind if kind.is_yes_or_no() => "--approve (or --deny)",
        QuestionKind::Form { .. } => "--answer JSON (or --deny)",
        QuestionKind::Speaker { .. } => "--answer NAME",
        _ => "--answer TEXT",
    }
}
