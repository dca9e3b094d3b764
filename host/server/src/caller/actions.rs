//! What a caller can do to runs, within their budget and with an entry in the audit log.
//!
//! Each action has a task of its own. Otherwise a caller could disconnect halfway, and so escape the
//! log or the budget.

use std::collections::BTreeSet;

use folkmoot_core::types::text::shorten;
use folkmoot_host::{
    Answer, Question, QuestionKind, Recording, ResumeOptions, RunOptions, StopKind, Team,
    accounts::{AuditAction, AuditEntry},
    run::ForkOptions,
    store::DeleteRuns,
};

use super::Caller;
use crate::{
    error::ApiError,
    run_manager::{Requester, StartedRun},
};

/// How many characters of a tool's arguments or of a reason the audit log keeps.
const DETAIL_LENGTH: usize = 1000;

impl Caller {
    /// Starts a run for the user that the request names, or else for the caller.
    ///
    /// An idempotency key in `options` must include that user.
    pub(crate) async fn start(
        &self,
        team: Team,
        user: Option<String>,
        mut options: RunOptions,
    ) -> Result<StartedRun, ApiError> {
        if let Some(user) = self.user_for(user)? {
            options = options.user(user);
        }
        // A retry starts nothing, so no budget or limit may refuse it.
        if let Some(id) = options.run_id()
            && self.find_own(&id).await.is_ok()
        {
            return Ok(StartedRun { id, is_new: false });
        }
        self.spawn(async move |caller| {
            caller.check_budget().await?;
            let started = caller.app.runs.start(&team, options, &caller.requester()).await?;
            if started.is_new {
                caller.watch_budget(&started.id);
            } else {
                caller.find_own(&started.id).await?;
            }
            Ok(started)
        })
        .await
    }

    /// Forks a run with the team as it is now, and returns the fork's id.
    pub(crate) async fn fork(&self, id: &str, options: ForkOptions) -> Result<String, ApiError> {
        let source = self.read_own(id).await?;
        let team = self.team(source.team())?;
        self.spawn(async move |caller| {
            caller.check_budget().await?;
            let id = caller.app.runs.fork(&team, &source, options, &caller.requester()).await?;
            caller.watch_budget(&id);
            Ok(id)
        })
        .await
    }

    pub(crate) async fn resume(&self, id: &str, accepts_changes: bool) -> Result<(), ApiError> {
        let run = self.read_own(id).await?;
        let team = self.team_for_resume(&run, accepts_changes).await?;
        let options = ResumeOptions::new().accept_changes(accepts_changes);
        let id = id.to_owned();
        self.spawn(async move |caller| {
            caller.check_budget().await?;
            caller.app.runs.resume(&team, run, options, &caller.requester()).await?;
            caller.watch_budget(&id);
            Ok(())
        })
        .await
    }

    /// Answers a question, and resumes the run if it has stopped to wait.
    pub(crate) async fn answer(
        &self,
        id: &str,
        question_id: &str,
        answer: Answer,
        accepts_changes: bool,
    ) -> Result<(), ApiError> {
        let run = self.read_own(id).await?;
        if run.stop().is_some_and(|stop| stop.kind == StopKind::Cancelled) {
            return Err(ApiError::conflict("the run was cancelled, and takes no answer"));
        }
        let question = run.questions().into_iter().find(|question| question.id == question_id);
        let decision = question.and_then(|question| describe_decision(&question, &answer));
        let team = self.team_for_resume(&run, accepts_changes).await?;
        let question = question_id.to_owned();
        let id = id.to_owned();
        self.spawn(async move |caller| {
            caller.check_budget().await?;
            let requester = caller.requester();
            caller
                .app
                .runs
                .answer(&team, run, &question, answer, accepts_changes, &requester)
                .await?;
            caller.watch_budget(&id);
            if let Some((action, detail)) = decision {
                caller.audit(action, &id, &detail).await;
            }
            Ok(())
        })
        .await
    }

    /// Cancels a run, and returns once it has stopped.
    pub(crate) async fn cancel(&self, id: &str) -> Result<(), ApiError> {
        self.app.runs.cancel(self.read_own(id).await?).await
    }

    /// Deletes a run, or all the runs of its session.
    pub(crate) async fn delete(&self, id: &str, is_whole_session: bool) -> Result<(), ApiError> {
        let id = self.find_own(id).await?.id;
        let which = if is_whole_session { DeleteRuns::SessionOf(id) } else { DeleteRuns::Run(id) };
        self.spawn(async move |caller| {
            for id in caller.app.host.delete_runs(which).await? {
                caller.audit(AuditAction::DeleteRun, &id, "").await;
            }
            Ok(())
        })
        .await
    }

    pub(crate) async fn share(&self, id: &str, readers: BTreeSet<String>) -> Result<(), ApiError> {
        let id = self.find_own(id).await?.id;
        self.spawn(async move |caller| {
            caller.app.host.share(&id, &readers).await?;
            caller.audit(AuditAction::ShareRun, &id, &Vec::from_iter(readers).join(", ")).await;
            Ok(())
        })
        .await
    }

    /// Logs what the caller has done. It cannot be undone, so an entry that the store refuses goes to
    /// the server's warnings.
    pub(crate) async fn audit(&self, action: AuditAction, subject: &str, detail: &str) {
        let entry = AuditEntry::new(self.identity.name(), action, subject, detail);
        let written = async { self.app.host.accounts()?.audit(&entry).await };
        if let Err(error) = written.await {
            let entry = serde_json::json!(entry);
            (self.app.settings.on_warning)(&format!("the audit log lacks {entry}: {error}"));
        }
    }

    /// Does work to its end, even if the caller disconnects.
    pub(crate) async fn spawn<T, Work>(
        &self,
        work: impl FnOnce(Self) -> Work,
    ) -> Result<T, ApiError>
    where
        T: Send + 'static,
        Work: Future<Output = Result<T, ApiError>> + Send + 'static,
    {
        let task = tokio::spawn(work(self.clone()));
        task.await.map_err(|error| ApiError::internal(error.to_string()))?
    }

    /// The run may go on with an earlier version of its team, but the latest says who may use it.
    async fn team_for_resume(
        &self,
        run: &Recording,
        accepts_changes: bool,
    ) -> Result<Team, ApiError> {
        self.team(run.team())?;
        self.app.teams.for_resume(run, accepts_changes).await
    }

    fn requester(&self) -> Requester {
        Requester {
            user: self.identity.name().map(Into::into),
            runs_at_once: self.identity.budget().runs_at_once,
        }
    }
}

/// Returns what the audit log says of an answer, if it is to a request for approval.
fn describe_decision(question: &Question, answer: &Answer) -> Option<(AuditAction, String)> {
    let QuestionKind::Approval { tool, arguments, .. } = &question.kind else { return None };
    let call = format!("{tool} {}", shorten(&arguments.to_string(), DETAIL_LENGTH));
    match answer {
        Answer::Approve => Some((AuditAction::Approve, call)),
        Answer::Deny(reason) if !reason.text().is_empty() => {
            Some((AuditAction::Deny, format!("{call}: {}", shorten(reason.text(), DETAIL_LENGTH))))
        }
        _ => Some((AuditAction::Deny, call)),
    }
}
