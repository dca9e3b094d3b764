//! One call of a team's tool, which starts a run or takes one up, and follows it.

use std::{pin::pin, time::Duration};

use folkmoot_host::{Answer, Event, Question, Recording, StopKind, Team, event::Stop};
use futures_util::TryStreamExt as _;
use rmcp::{
    ErrorData, RoleServer,
    model::{
        CallToolRequestParams, CallToolResponse, ElicitRequest, ElicitRequestParams, ElicitResult,
        InputRequest, InputRequiredResult, InputResponses, ProgressNotificationParam,
    },
    service::RequestContext,
};
use tokio_util::sync::CancellationToken;

use super::{
    Client, question,
    tool::{self, Arguments},
};
use crate::error::ApiError;

/// How long a call waits for a person. After that, the run waits for another call.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(3600);

pub(super) struct Call<'a> {
    pub(super) client: &'a Client,
    pub(super) team: Team,
    pub(super) context: &'a RequestContext<RoleServer>,
    pub(super) closed: &'a CancellationToken,
}

/// What a call has of the run that it is to follow.
struct Begun {
    run: String,
    /// The answers that came with the call, each with its question's id.
    answers: Vec<(String, Answer)>,
    /// Whether the client may be asked a question. It may not if the person has just declined one.
    may_ask: bool,
}

impl Call<'_> {
    pub(super) async fn run(
        &self,
        request: CallToolRequestParams,
    ) -> Result<CallToolResponse, ErrorData> {
        let begun = match request.request_state {
            Some(run) => self
                .take_responses(&run, request.input_responses.unwrap_or_default())
                .await
                .map_err(|error| ErrorData::invalid_params(error.message, None))?,
            None => match self.begin(request).await {
                Ok(begun) => begun,
                Err(error) => return Ok(tool::failure(error.message).into()),
            },
        };
        let run = begun.run.clone();
        match self.context.ct.run_until_cancelled(self.finish(begun)).await {
            Some(Ok(response)) => Ok(response),
            Some(Err(error)) => {
                let text = format!("The run {run} could not go on: {}", error.message);
                Ok(tool::failure(text).into())
            }
            None => {
                // This fails if the run has just ended by itself.
                _ = self.client.caller.cancel(&run).await;
                Err(ErrorData::internal_error("cancelled", None))
            }
        }
    }

    async fn begin(&self, request: CallToolRequestParams) -> Result<Begun, ApiError> {
        let arguments = Arguments::parse(request.arguments.unwrap_or_default())?;
        let Some(id) = &arguments.run else {
            let options = arguments.run_options(&self.team)?;
            let run = self.client.caller.start(self.team.clone(), None, options).await?.id;
            return Ok(Begun { run, answers: Vec::new(), may_ask: true });
        };
        let run = self.read(id).await?;
        let mut answers = Vec::new();
        if let Some(text) = arguments.answer {
            let Some(question) = run.questions().into_iter().next() else {
                return Err(ApiError::conflict("the run waits for no answer"));
            };
            if !question::is_for_model(&question) {
                return Err(ApiError::forbidden(self.how_to_answer(&run, &question)?));
            }
            answers.push((question.id, Answer::Text(text.into())));
        }
        Ok(Begun { run: run.id().into(), answers, may_ask: true })
    }

    /// From version 2026-07-28, a client answers by repeating its call with these. The state is the
    /// run's id, which needs no seal, since a caller finds only their own runs.
    async fn take_responses(&self, id: &str, responses: InputResponses) -> Result<Begun, ApiError> {
        let run = self.read(id).await?;
        let mut begun = Begun { run: run.id().into(), answers: Vec::new(), may_ask: true };
        for question in run.questions() {
            let Some(response) = responses.get(&question.id) else { continue };
            let response = serde_json::from_value(response.clone()).map_err(|error| {
                ApiError::bad_request(format!("a response is invalid: {error}"))
            })?;
            match question::answer(&question, &response) {
                Some(answer) => begun.answers.push((question.id, answer)),
                None => begun.may_ask = false,
            }
        }
        Ok(begun)
    }

    /// The run of another team counts as missing.
    async fn read(&self, id: &str) -> Result<Recording, ApiError> {
        let summary = self.client.caller.find_own(id).await?;
        if summary.team != self.team.name() {
            return Err(ApiError::no_such_run());
        }
        self.client.caller.read(id).await
    }

    /// Follows the run until it ends, or has a question that this call cannot get an answer to.
    async fn finish(&self, begun: Begun) -> Result<CallToolResponse, ApiError> {
        let Begun { run: id, answers, may_ask } = begun;
        let caller = &self.client.caller;
        for (question, answer) in answers {
            caller.answer(&id, &question, answer, false).await?;
        }
        let mut last_seen = 0;
        loop {
            let reported_stop = self.follow(&id, &mut last_seen).await?;
            let run = self.read(&id).await?;
            // An interruption, or a failure of the store, is reported but is not in the store.
            let unstored_stop =
                reported_stop.as_ref().filter(|stop| stop.kind != StopKind::Waiting);
            let stop = unstored_stop.or(run.stop());
            let questions = run.questions();
            if let Some(stop) = stop
                && (stop.kind != StopKind::Waiting || questions.is_empty())
            {
                return Ok(tool::result(&run, stop)?.into());
            }
            let Some(question) = questions.first() else { continue };

            let mut answer = None;
            if may_ask && let Some(request) = self.elicitation(&run, question)? {
                if !self.context.protocol_version().is_none_or(|version| version.has_initialize()) {
                    let request = InputRequest::Elicitation(ElicitRequest::new(request));
                    let requests = [(question.id.clone(), request)].into();
                    return Ok(InputRequiredResult::new(Some(requests), Some(id)).into());
                }
                answer =
                    self.ask(request).await.and_then(|reply| question::answer(question, &reply));
            }
            let Some(answer) = answer else {
                return Ok(tool::waiting(&run, self.how_to_answer(&run, question)?).into());
            };
            caller.answer(&id, &question.id, answer, false).await?;
        }
    }

    /// Reports the run's progress up to its next question, or up to its stop, which this returns.
    async fn follow(&self, id: &str, last_seen: &mut usize) -> Result<Option<Stop>, ApiError> {
        let mut events = pin!(self.client.caller.follow(id, *last_seen).await?);
        while let Some(numbered) = events.try_next().await? {
            *last_seen = numbered.number;
            let message = match &*numbered.event {
                Event::Question(_) => break,
                Event::RunFinished { stop, .. } => return Ok(Some(stop.clone())),
                Event::SpeakerSelected { turn, speakers, .. } => {
                    format!("Turn {turn}: {}", speakers.join(", "))
                }
                Event::ToolCall { source, name, .. } => format!("{source} calls {name}"),
                _ => continue,
            };
            if let Some(token) = self.context.meta.get_progress_token() {
                let progress = ProgressNotificationParam::new(token, numbered.number as f64);
                // A client that has gone may come back for the result.
                _ = self.context.peer.notify_progress(progress.with_message(message)).await;
            }
        }
        Ok(None)
    }

    /// Returns the request that puts a question to the person, if the client can show it.
    fn elicitation(
        &self,
        run: &Recording,
        question: &Question,
    ) -> Result<Option<ElicitRequestParams>, ApiError> {
        let capability = self.context.client_capabilities().and_then(|all| all.elicitation);
        let Some(capability) = capability else { return Ok(None) };
        Ok(question::elicitation(question, question::prompt(run, question)?, &capability))
    }

    async fn ask(&self, request: ElicitRequestParams) -> Option<ElicitResult> {
        let reply =
            self.context.peer.create_elicitation_with_timeout(request, Some(ANSWER_TIMEOUT));
        self.closed.run_until_cancelled(reply).await?.ok()
    }

    fn how_to_answer(&self, run: &Recording, question: &Question) -> Result<String, ApiError> {
        let id = run.id();
        let prompt = question::prompt(run, question)?;
        if question::is_for_model(question) {
            return Ok(format!(
                "{prompt}\n\nTo go on, call this tool again with `run` set to \"{id}\" and an `answer`."
            ));
        }
        let place = match &self.client.page {
            Some(page) => format!("at {page}/#run/{id}"),
            None => format!("with the command `folkmoot resume {id}`"),
        };
        Ok(format!(
            "{prompt}\n\nOnly a person can answer this, {place}. When they have, call this tool again \
             with only `run` set to \"{id}\"."
        ))
    }
}
