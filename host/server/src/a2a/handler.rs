//! Implements A2A's methods for one team. Tasks are read from the journal, and have no other store.

use std::sync::Arc;

use a2a::*;
use a2a_server::{RequestHandler, ServiceParams};
use async_stream::try_stream;
use async_trait::async_trait;
use axum::http::StatusCode;
use folkmoot_host::{Attachments, Event, Recording, Team};
use futures_util::stream::BoxStream;
use serde_json::json;

use super::task;
use crate::{app::App, caller::Caller, error::ApiError};

type Result<T> = std::result::Result<T, A2AError>;
type Updates = BoxStream<'static, Result<StreamResponse>>;

#[derive(Clone)]
pub(super) struct Handler {
    pub(super) app: Arc<App>,
    pub(super) caller: Caller,
    pub(super) team: Team,
}

#[async_trait]
impl RequestHandler for Handler {
    async fn send_message(
        &self,
        _: &ServiceParams,
        request: SendMessageRequest,
    ) -> Result<SendMessageResponse> {
        let config = request.configuration.as_ref();
        let history_length = config.and_then(|config| config.history_length);
        let waits = config.and_then(|config| config.return_immediately) != Some(true);
        let id = self.receive(request).await?;
        if waits {
            self.caller.wait(&id).await?;
        }
        Ok(SendMessageResponse::Task(self.load_task(&id, history_length).await?))
    }

    async fn send_streaming_message(
        &self,
        _: &ServiceParams,
        request: SendMessageRequest,
    ) -> Result<Updates> {
        Ok(self.updates(self.receive(request).await?))
    }

    async fn get_task(&self, _: &ServiceParams, request: GetTaskRequest) -> Result<Task> {
        self.load_task(&request.id, request.history_length).await
    }

    async fn cancel_task(
        &self,
        _: &ServiceParams,
        CancelTaskRequest { id, .. }: CancelTaskRequest,
    ) -> Result<Task> {
        self.caller.cancel(self.load_run(&id).await?.id()).await?;
        let task = self.load_task(&id, None).await?;
        if task.status.state == TaskState::Canceled {
            Ok(task)
        } else {
            Err(A2AError::task_not_cancelable(&id))
        }
    }

    async fn subscribe_to_task(
        &self,
        _: &ServiceParams,
        request: SubscribeToTaskRequest,
    ) -> Result<Updates> {
        if self.load_task(&request.id, Some(0)).await?.status.state.is_terminal() {
            return Err(A2AError::unsupported_operation("the task is over"));
        }
        Ok(self.updates(request.id))
    }

    async fn list_tasks(
        &self,
        _: &ServiceParams,
        _: ListTasksRequest,
    ) -> Result<ListTasksResponse> {
        Err(A2AError::unsupported_operation("runs are listed at /v1/runs"))
    }

    async fn create_push_config(
        &self,
        _: &ServiceParams,
        _: TaskPushNotificationConfig,
    ) -> Result<TaskPushNotificationConfig> {
        Err(A2AError::push_notification_not_supported())
    }

    async fn get_push_config(
        &self,
        _: &ServiceParams,
        _: GetTaskPushNotificationConfigRequest,
    ) -> Result<TaskPushNotificationConfig> {
        Err(A2AError::push_notification_not_supported())
    }

    async fn list_push_configs(
        &self,
        _: &ServiceParams,
        _: ListTaskPushNotificationConfigsRequest,
    ) -> Result<ListTaskPushNotificationConfigsResponse> {
        Err(A2AError::push_notification_not_supported())
    }

    async fn delete_push_config(
        &self,
        _: &ServiceParams,
        _: DeleteTaskPushNotificationConfigRequest,
    ) -> Result<()> {
        Err(A2AError::push_notification_not_supported())
    }

    async fn get_extended_agent_card(
        &self,
        _: &ServiceParams,
        _: GetExtendedAgentCardRequest,
    ) -> Result<AgentCard> {
        Err(A2AError::extended_card_not_configured())
    }
}

impl Handler {
    /// Loads a run. The run of another team counts as missing.
    async fn load_run(&self, id: &str) -> Result<Recording> {
        match self.caller.read(id).await {
            Ok(run) if run.team() == self.team.name() => Ok(run),
            Err(error) if error.status != StatusCode::NOT_FOUND => Err(error.into()),
            _ => Err(A2AError::task_not_found(id)),
        }
    }

    /// The task of an interrupted run is reported as failed.
    async fn load_task(&self, id: &str, history_length: Option<i32>) -> Result<Task> {
        let run = self.load_run(id).await?;
        let interruption = self.app.host.interruption(&run).await.map_err(ApiError::from)?;
        let stop = match &interruption {
            Some(Event::RunFinished { stop, .. }) => Some(stop),
            _ => run.stop(),
        };
        Ok(task::from_run(&run, stop, history_length)?)
    }

    /// Starts a run, or answers the run that the message names. Returns the run's id.
    async fn receive(&self, request: SendMessageRequest) -> Result<String> {
        let push = request.configuration.and_then(|config| config.task_push_notification_config);
        if push.is_some() {
            return Err(A2AError::push_notification_not_supported());
        }
        let Message { message_id, context_id, task_id, parts, metadata, .. } = request.message;
        let mut texts = Vec::new();
        let mut files = Attachments::new();
        for (index, part) in parts.into_iter().enumerate() {
            match part.content {
                PartContent::Text(text) => texts.push(text),
                PartContent::Data(data) => texts.push(data.to_string()),
                PartContent::Raw(bytes) if task_id.is_none() => {
                    let name = part.filename.unwrap_or_else(|| format!("file-{index}"));
                    files = files.with(&name, bytes).map_err(ApiError::from)?;
                }
                // The server never fetches a caller's URL, and an answer cannot have files.
                _ => return Err(A2AError::content_type_not_supported()),
            }
        }
        let text = texts.join("\n");

        if let Some(id) = task_id {
            let accepts_changes = metadata
                .is_some_and(|metadata| metadata.get("accept_changes") == Some(&json!(true)));
            self.answer(&id, context_id, &text, accepts_changes).await?;
            return Ok(id);
        }
        if text.trim().is_empty() || message_id.is_empty() {
            return Err(A2AError::invalid_params("a message needs an id and some text"));
        }
        let mut key =
            vec![json!(self.team.name()), json!(context_id), json!(message_id), json!(text)];
        key.extend(self.caller.identity().name().map(Into::into));
        let options = files
            .onto(&text, &self.team)
            .map_err(ApiError::from)?
            .idempotency_key(json!(key).to_string())
            .session(context_id.unwrap_or_else(new_context_id));
        Ok(self.caller.start(self.team.clone(), None, options).await?.id)
    }

    /// Answers the first open question of a run.
    async fn answer(
        &self,
        id: &str,
        context_id: Option<String>,
        text: &str,
        accepts_changes: bool,
    ) -> Result<()> {
        let run = self.load_run(id).await?;
        if context_id.is_some_and(|given| given != task::context_id(&run)) {
            return Err(A2AError::invalid_params("the task belongs to another context"));
        }
        let questions = run.questions();
        let Some(question) = questions.first() else {
            return Err(A2AError::unsupported_operation("the task waits for no input"));
        };
        let answer = task::parse_answer(question, text);
        Ok(self.caller.answer(id, &question.id, answer, accepts_changes).await?)
    }

    /// Streams the task as it is now, then each new message, and then its answer and final status.
    fn updates(&self, id: String) -> Updates {
        let handler = self.clone();
        Box::pin(try_stream! {
            let run = handler.load_run(&id).await?;
            yield StreamResponse::Task(task::from_run(&run, None, None)?);

            // The last event of a stopped run is `run_finished`, which has no number.
            let event_count = run.events().map_err(ApiError::from)?.len();
            let last_sent = event_count - usize::from(run.stop().is_some());
            for await numbered in handler.caller.follow(&id, last_sent).await? {
                let numbered = numbered?;
                let message = task::message(&run, numbered.number, &numbered.event);
                if message.is_some() {
                    let status = TaskStatus { state: TaskState::Working, message, timestamp: None };
                    yield status_update(&run, status);
                }
            }

            let finished = handler.load_task(&id, Some(0)).await?;
            for artifact in finished.artifacts.unwrap_or_default() {
                yield artifact_update(&run, artifact);
            }
            yield status_update(&run, finished.status);
        })
    }
}

fn status_update(run: &Recording, status: TaskStatus) -> StreamResponse {
    StreamResponse::StatusUpdate(TaskStatusUpdateEvent {
        task_id: run.id().into(),
        context_id: task::context_id(run),
        status,
        metadata: None,
    })
}

fn artifact_update(run: &Recording, artifact: Artifact) -> StreamResponse {
    StreamResponse::ArtifactUpdate(TaskArtifactUpdateEvent {
        task_id: run.id().into(),
        context_id: task::context_id(run),
        artifact,
        append: None,
        last_chunk: Some(true),
        metadata: None,
    })
}

impl From<ApiError> for A2AError {
    fn from(ApiError { status, message, .. }: ApiError) -> Self {
        match status {
            StatusCode::UNPROCESSABLE_ENTITY | StatusCode::CONFLICT | StatusCode::FORBIDDEN => {
                Self::invalid_params(message)
            }
            _ => Self::internal(message),
        }
    }
}
