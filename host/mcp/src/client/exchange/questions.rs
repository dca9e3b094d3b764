//! Puts what a server wants to know to the run's person.

use std::{sync::atomic::Ordering, time::Duration};

use folkmoot_core::types::{Answer, QuestionKind};
use rmcp::model::{ElicitResult, ElicitationAction};
use serde_json::{Map, Value, json};
use tokio::time::sleep;

use super::Exchange;
use crate::client::{McpError, elicitation};

/// How many questions a server may ask during one call. Any more are declined.
const MAX_QUESTIONS: u32 = 50;
/// The wait before a request is sent again to a server that has asked for nothing but that.
const RETRY_DELAY: Duration = Duration::from_millis(250);

impl Exchange<'_> {
    /// Answers a result of 2026-07-28 that asks for input, in the parameters for the next request.
    pub(super) async fn add_input(
        &self,
        params: &mut Value,
        result: &Value,
        may_pause: bool,
    ) -> Result<(), McpError> {
        let mut responses = Map::new();
        for (key, request) in result["inputRequests"].as_object().into_iter().flatten() {
            if request["method"] != "elicitation/create" {
                let method = &request["method"];
                return Err(self.error(format!("asked for {method}, which is not supported")));
            }
            // A link belongs to this one attempt. After a pause, the person would get another.
            let may_pause = may_pause && request["params"]["mode"] != "url";
            responses.insert(key.clone(), json!(self.elicit(&request["params"], may_pause).await));
        }
        let Some(params) = params.as_object_mut() else { return Ok(()) };
        params.retain(|name, _| name != "inputResponses" && name != "requestState");
        if let Some(state) = result["requestState"].as_str() {
            params.insert("requestState".into(), state.into());
        }
        if responses.is_empty() {
            sleep(RETRY_DELAY).await;
        } else {
            params.insert("inputResponses".into(), responses.into());
        }
        Ok(())
    }

    /// Returns whether the person has visited all the pages.
    pub(super) async fn visit(&self, elicitations: &[Value], may_pause: bool) -> bool {
        for params in elicitations {
            if self.elicit(params, may_pause).await.action != ElicitationAction::Accept {
                return false;
            }
        }
        true
    }

    /// Returns whether the person says that they have signed in.
    pub(super) async fn sign_in(&self, may_pause: bool) -> bool {
        let Some(oauth) = &self.connection.oauth else { return false };
        let question = QuestionKind::sign_in(&self.connection.name, oauth.page());
        self.ask(question, may_pause).await == Some(Answer::Approve)
    }

    pub(super) async fn elicit(&self, params: &Value, may_pause: bool) -> ElicitResult {
        let declined = ElicitResult::new(ElicitationAction::Decline);
        if self.questions.fetch_add(1, Ordering::Relaxed) >= MAX_QUESTIONS {
            return declined;
        }
        let params = self.connection.result_secrets.redact_json(self.user.redact(params.clone()));
        let question = match elicitation::question(&self.connection.name, &params) {
            Ok(question) => question,
            Err(reason) => {
                self.warn(&format!("asked a question that was declined, since {reason}")).await;
                return declined;
            }
        };
        match self.ask(question.clone(), may_pause).await {
            Some(answer) => elicitation::result(&question, &answer),
            None => declined,
        }
    }

    async fn ask(&self, question: QuestionKind, may_pause: bool) -> Option<Answer> {
        let context = self.context?;
        let limit = self.connection.server.answer_timeout;
        let answer = if may_pause {
            context.ask_or_pause(question, limit).await
        } else {
            context.ask(question, limit).await
        };
        match answer {
            Ok(answer) => Some(answer),
            // The run is stopping, and drops this call. Until then, nothing more may be sent.
            Err(_) => std::future::pending().await,
        }
    }
}
