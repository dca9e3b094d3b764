//! Cancels a run, answers it or sends it a message, whichever server has it.

use std::{sync::Arc, time::Duration};

use axum::http::StatusCode;
use folkmoot_host::{
    Answer, Error, Recording, ResumeOptions, Team, run::ResumeError, store::StoreError,
};
use serde::{Deserialize, Serialize};
use tokio::sync::broadcast::error::RecvError;

use super::{Requester, RunManager};
use crate::{cluster, error::ApiError};

/// How often an answer is tried, while its run is just stopping or someone else is just resuming it.
const ANSWER_ATTEMPTS: u32 = 20;
const ANSWER_RETRY_DELAY: Duration = Duration::from_millis(100);

/// Something that only the process that has a run can do.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Action {
    Cancel,
    Send(String),
    Answer { question: String, answer: Answer },
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum ActionResult {
    Done,
    /// The run has stopped, or no server that can be reached has it.
    NotRunning,
    Refused(String),
}

impl RunManager {
    /// Cancels a run, and returns once it has stopped.
    pub(crate) async fn cancel(&self, run: Recording) -> Result<(), ApiError> {
        if !self.is_live(run.id()) {
            match self.host.cancel(run.clone()).await {
                Err(Error::Store(StoreError::Busy(_))) => {}
                result => return Ok(result.map(drop)?),
            }
        }
        self.act(run.id(), Action::Cancel).await?;
        // The run may have stopped to wait for an answer before it saw the cancellation.
        self.host.cancel(run).await?;
        Ok(())
    }

    /// Sends a run a message from its user, and returns once that has joined the chat.
    pub(crate) async fn send(&self, id: &str, message: String) -> Result<(), ApiError> {
        match self.act(id, Action::Send(message)).await? {
            ActionResult::Done => Ok(()),
            ActionResult::Refused(reason) => Err(ApiError::conflict(reason)),
            ActionResult::NotRunning => {
                Err(ApiError::conflict("the run is not going, or this server cannot reach it"))
            }
        }
    }

    /// Answers a question, and returns once the answer is stored. A run that has stopped is resumed.
    pub(crate) async fn answer(
        self: &Arc<Self>,
        team: &Team,
        mut run: Recording,
        question: &str,
        answer: Answer,
        accepts_changes: bool,
        requester: &Requester,
    ) -> Result<(), ApiError> {
        let mut attempts = 1;
        loop {
            check_answer(&run, question, &answer)
                .map_err(|error| ApiError::conflict(error.to_string()))?;
            if run.stop().is_none() {
                let action = Action::Answer { question: question.into(), answer: answer.clone() };
                match self.act(run.id(), action).await? {
                    ActionResult::Done => return Ok(()),
                    ActionResult::Refused(reason) => return Err(ApiError::conflict(reason)),
                    ActionResult::NotRunning => _ = self.host.refresh(&mut run).await?,
                }
            }
            let options = ResumeOptions::new()
                .answer(question, answer.clone())
                .accept_changes(accepts_changes);
            match self.resume(team, run.clone(), options, requester).await {
                Err(error) if error.status == StatusCode::CONFLICT => {
                    tokio::time::sleep(ANSWER_RETRY_DELAY).await;
                    let is_in_motion = self.host.refresh(&mut run).await? || run.stop().is_none();
                    if !is_in_motion || attempts == ANSWER_ATTEMPTS {
                        return Err(error);
                    }
                    attempts += 1;
                }
                result => return result,
            }
        }
    }

    /// Acts on a run of this process, and returns once that has had its effect.
    pub(crate) async fn act_here(&self, id: &str, action: Action) -> ActionResult {
        let Some(handle) = self.handle(id) else { return ActionResult::NotRunning };
        match action {
            Action::Cancel => {
                handle.cancel();
                if let Some(mut events) = self.subscribe(id) {
                    while !matches!(events.recv().await, Err(RecvError::Closed)) {}
                }
                ActionResult::Done
            }
            Action::Send(message) => match handle.send(message).await {
                Ok(()) => ActionResult::Done,
                Err(error) => ActionResult::Refused(error.to_string()),
            },
            Action::Answer { question, answer } => {
                let given = self.live.lock().get(id).map(|run| run.answers.give(question, answer));
                let Some(given) = given else { return ActionResult::NotRunning };
                given.await
            }
        }
    }

    async fn act(&self, id: &str, action: Action) -> Result<ActionResult, ApiError> {
        if self.is_live(id) {
            Ok(self.act_here(id, action).await)
        } else {
            cluster::ask_owner(&self.host, id, action).await
        }
    }
}

fn check_answer(run: &Recording, question: &str, answer: &Answer) -> Result<(), ResumeError> {
    let open = run.questions().into_iter().find(|open| open.id == question);
    Ok(open.ok_or_else(|| ResumeError::NoSuchQuestion(question.into()))?.check(answer)?)
}
