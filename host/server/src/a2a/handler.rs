//! A2A's methods, on runs. The journal is the only store of tasks.

use std::sync::Arc;

use a2a::*;
use a2a_server::{RequestHandler, ServiceParams};
use async_stream::try_stream;
use async_trait::async_trait;
use axum::http::StatusCode;
use folkmoot_host::{Attachments, Event, Recording, Team};
use futures_util::{TryStreamExt as _, stream::BoxStream};
use serde_json::json;

use super::task::{self, task};
use crate::{App, Fault, desk::follow};

type Result<T> = std::result::Result<T, A2AError>;
type Updates = BoxStream<'static, Result<StreamResponse>>;

#[derive(Clone)]
pub(super) struct Handler {
    pub(super) app: Arc<App>,
    pub(super) team: Team,
}

impl From<Fault> for A2AError {
    fn from(Fault { status, message }: Fault) -> Self {
        match status {
            StatusCode::UNPROCESSABLE_ENTITY | StatusCode::CONFLICT => {
                Self::invalid_params(message)
            }
            _ => Self::internal(message),
        }
    }
}

impl Handler {
    async fn run(&self, id: &str) -> Result<Recording> {
        match self.app.recording_alone(id).await {
            Ok(run) if run.team() == self.team.name() => Ok(run),
            Err(fault) if fault.status != StatusCode::NOT_FOUND => Err(fault.into()),
            _ => Err(A2AError::task_not_found(id)),
        }
    }

    /// With at most so many of its latest messages. One whose run was interrupted has failed.
    async fn task(&self, id: &str, history: Option<i32>) -> Result<Task> {
        let run = self.run(id).await?;
        let interruption = self.app.desk.host.interruption(&run).await.map_err(Fault::from)?;
        let stop = match &interruption {
            Some(Event::RunFinished { stop, .. }) => Some(stop),
            _ => run.stop(),
        };
        Ok(task(&run, stop, history)?)
    }

    /// Starts a run, or answers one that waits, and gives its id.
    async fn receive(&self, request: SendMessageRequest) -> Result<String> {
        let push = request.configuration.and_then(|asked| asked.task_push_notification_config);
        if push.is_some() {
            return Err(A2AError::push_notification_not_supported());
        }
        let Message { message_id, context_id, task_id, parts, metadata, .. } = request.message;
        let (mut words, mut files) = (Vec::new(), Attachments::new());
        for (index, part) in parts.into_iter().enumerate() {
            match part.content {
                PartContent::Text(text) => words.push(text),
                PartContent::Data(data) => words.push(data.to_string()),
                PartContent::Raw(bytes) if task_id.is_none() => {
                    files = files
                        .with(&part.filename.unwrap_or_else(|| format!("file-{index}")), bytes)
                        .map_err(Fault::from)?;
                }
                // No URL is fetched on a caller's word, and an answer is only words.
                _ => return Err(A2AError::content_type_not_supported()),
            }
        }
        let words = words.join("\n");
        if let Some(id) = task_id {
            let run = self.run(&id).await?;
            if context_id.is_some_and(|context| context != task::context(&run)) {
                return Err(A2AError::invalid_params("the task belongs to another context"));
            }
            let questions = run.questions();
            let question = questions
                .first()
                .ok_or_else(|| A2AError::unsupported_operation("the task waits for no input"))?;
            let accepts_changes = metadata
                .is_some_and(|metadata| metadata.get("accept_changes") == Some(&json!(true)));
            self.app
                .answer(&id, &question.id, task::answer(question, &words), accepts_changes)
                .await?;
            return Ok(id);
        }
        if words.trim().is_empty() || message_id.is_empty() {
            return Err(A2AError::invalid_params("a message needs an id and some text"));
        }
        let key = json!([self.team.name(), context_id, message_id, words]).to_string();
        let options = files.onto(&words, &self.team).map_err(Fault::from)?.idempotency_key(key);
        Ok(self
            .app
            .desk
            .start(&self.team, options.session(context_id.unwrap_or_else(new_context_id)))
            .await?
            .0)
    }

    /// The task as it is, each message from there on, and how it ends.
    fn updates(&self, id: String) -> Updates {
        let handler = self.clone();
        Box::pin(try_stream! {
            let run = handler.run(&id).await?;
            let (task_id, context_id) = (id.clone(), task::context(&run));
            let status = |status| StreamResponse::StatusUpdate(TaskStatusUpdateEvent { task_id: task_id.clone(), context_id: context_id.clone(), status, metadata: None });
            let working = |message| TaskStatus { state: TaskState::Working, message, timestamp: None };
            yield StreamResponse::Task(Task { status: working(None), artifacts: None, ..task(&run, None, None)? });

            let told = run.events().map_err(Fault::from)?.len() - usize::from(run.stop().is_some());
            for await told in follow(Arc::clone(&handler.app.desk), id.clone(), told) {
                let told = told?;
                if let Some(message) = task::message(&run, told.count, &told.event) {
                    yield status(working(Some(message)));
                }
            }
            let end = handler.task(&id, Some(0)).await?;
            for artifact in end.artifacts.into_iter().flatten() {
                let (task_id, context_id) = (task_id.clone(), context_id.clone());
                yield StreamResponse::ArtifactUpdate(TaskArtifactUpdateEvent { task_id, context_id, artifact, append: None, last_chunk: Some(true), metadata: None });
            }
            yield status(end.status);
        })
    }
}

#[async_trait]
impl RequestHandler for Handler {
    async fn send_message(
        &self,
        _: &ServiceParams,
        request: SendMessageRequest,
    ) -> Result<SendMessageResponse> {
        let settings = request.configuration.as_ref();
        let history = settings.and_then(|settings| settings.history_length);
        let waits = settings.and_then(|settings| settings.return_immediately) != Some(true);
        let id = self.receive(request).await?;
        if waits {
            follow(Arc::clone(&self.app.desk), id.clone(), 0)
                .map_ok(drop)
                .try_collect::<()>()
                .await?;
        }
        Ok(SendMessageResponse::Task(self.task(&id, history).await?))
    }

    async fn send_streaming_message(
        &self,
        _: &ServiceParams,
        request: SendMessageRequest,
    ) -> Result<Updates> {
        Ok(self.updates(self.receive(request).await?))
    }

    async fn get_task(&self, _: &ServiceParams, request: GetTaskRequest) -> Result<Task> {
        self.task(&request.id, request.history_length).await
    }

    async fn cancel_task(
        &self,
        _: &ServiceParams,
        CancelTaskRequest { id, .. }: CancelTaskRequest,
    ) -> Result<Task> {
        self.app.desk.cancel(self.run(&id).await?).await?;
        let task = self.task(&id, None).await?;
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
        if self.task(&request.id, Some(0)).await?.status.state.is_terminal() {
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
