//! Resumes a stored run.

use super::{
    ResumeOptions, Run, RunServices, Submission,
    task::{self, ClaimedRun, Placement},
};
use crate::{
    journal::{
        Claimant, Entry, History, Journal, Key, Record, SessionHistory, Store, StoreError,
        TeamFingerprint,
    },
    team::Team,
    types::{Answer, AnswerError, text::shorten},
};

/// Why a run cannot be resumed with the given team and options.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ResumeError {
    /// These parts of the team have changed, and the options do not accept that.
    #[error("the team has changed since this run began: {}", .0.join(", "))]
    TeamChanged(Vec<String>),
    /// An answer was given to a run that was cancelled.
    #[error("the run was cancelled, and takes no answer; resume it to be asked again")]
    Cancelled,
    /// An answer was given to this question, which is not open.
    #[error("the run has no open question `{}`", shorten(.0, 100))]
    NoSuchQuestion(String),
    /// An answer does not fit its question.
    #[error(transparent)]
    Answer(#[from] AnswerError),
}

/// Continues a stored run. One that is over ends at once, as it did before.
///
/// # Errors
///
/// If the team has changed, or an answer fits no open question.
pub fn resume(
    team: &Team,
    mut history: SessionHistory,
    options: ResumeOptions,
    services: RunServices,
) -> Result<Run, ResumeError> {
    let ResumeOptions { answers, accepts_changes, must_be_interrupted, for_task } = options;
    let changes = team.changes_since(history.fingerprint());
    if !changes.is_empty() && !accepts_changes {
        return Err(ResumeError::TeamChanged(changes));
    }
    // Workers load the team from its origin. So they must learn of another model too, though that
    // does not count as a change.
    let has_new_origin =
        services.scheduler.is_some() && history.fingerprint().origin != team.0.fingerprint.origin;
    let changed = (has_new_origin || !changes.is_empty()).then(|| team.0.fingerprint.clone());
    let redact = |(id, answer)| (id, team.0.secrets.redact_answer(answer));
    let answers: Vec<_> = answers.into_iter().map(redact).collect();
    answer_entries(&history.run, &answers)?;

    Ok(task::spawn(team.clone(), history.id().into(), for_task, async move {
        // This is checked first, so that a run that cannot go on here is left as it is.
        if history.header().workspace_key.is_some() {
            services.require_workspace_store()?;
        }
        let submission = Submission::Resumed { accepts_changes };
        // The header, so that the events start with `RunStarted`.
        let mut first_entries = history.run.entries()[..1].to_vec();
        let claim = claim(&*services.store, &mut history, changed, &answers, must_be_interrupted);
        let placement = match claim.await {
            Ok((journal, appended)) => {
                first_entries.extend(appended);
                Placement::new(services.clone(), journal, submission)
            }
            Err(error @ StoreError::WithWorkers(_)) if answers.is_empty() => {
                Placement::already_with_workers(&services, submission).ok_or(error)?
            }
            Err(error) => return Err(error),
        };
        let workspace = services.workspace_of(&history)?;
        Ok(ClaimedRun { history, placement, workspace, first_entries })
    }))
}

/// Claims a run and, unless it is over, records that it is resumed with these answers.
///
/// Returns its journal, and the entries that were appended.
pub(super) async fn claim(
    store: &dyn Store,
    history: &mut SessionHistory,
    changed: Option<TeamFingerprint>,
    answers: &[(String, Answer)],
    must_be_interrupted: bool,
) -> Result<(Box<dyn Journal>, Vec<Entry>), StoreError> {
    let known = history.run.entries().len();
    let (journal, unknown) = store.claim(history.id(), known, Claimant::Process).await?;
    history.extend(unknown);
    if must_be_interrupted && history.stop().is_some() {
        return Err(StoreError::Superseded);
    }
    // The answers are checked again, since another owner may have come and gone since the read.
    let mut entries = answer_entries(&history.run, answers).or(Err(StoreError::Superseded))?;
    if history.stop().is_none_or(|stop| stop.kind.is_resumable()) {
        entries.insert(0, Entry::new(&Key::ROOT, Record::Resumed { changed }));
        journal.append(&entries).await?;
        history.extend(entries.clone());
    }
    Ok((journal, entries))
}

fn answer_entries(run: &History, answers: &[(String, Answer)]) -> Result<Vec<Entry>, ResumeError> {
    if !answers.is_empty() && run.is_cancelled() {
        return Err(ResumeError::Cancelled);
    }
    let mut open = run.open_questions();
    let mut entries = Vec::new();
    for (id, answer) in answers {
        let Some(index) = open.iter().position(|(_, question)| question.id == *id) else {
            return Err(ResumeError::NoSuchQuestion(id.clone()));
        };
        let (key, question) = open.remove(index);
        question.check(answer)?;
        entries.push(Entry::new(key, Record::Answered { id: id.clone(), answer: answer.clone() }));
    }
    Ok(entries)
}
