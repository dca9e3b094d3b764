//! Sends one message to a remote agent, and waits for its answer.

use std::time::Duration;

use a2a::{
    CancelTaskRequest, GetTaskRequest, Message, Part, Role, SendMessageConfiguration,
    SendMessageRequest, SendMessageResponse, Task, TaskState, jsonrpc::methods,
};
use folkmoot_core::types::Content;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::{
    answer, background,
    card::Card,
    transport::{BoxError, Endpoint, PeerSettings},
};

/// The interval between two polls of a task starts at the minimum, and doubles up to the maximum.
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(10);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(500);
/// Values for a request's `history_length`.
const NO_HISTORY: Option<i32> = Some(0);
const WHOLE_HISTORY: Option<i32> = None;
const CANCELLED: &str = "the exchange was cancelled";

/// A message to or from a remote agent. It is both the arguments and the result of the tools, so
/// models see the names of its fields, and the journal stores them.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct PeerMessage {
    pub(crate) message: String,
    /// The id of the A2A context, in which the agent remembers earlier messages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) context: Option<String>,
    /// The id of a task that is waiting for input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) task: Option<String>,
}

/// Sends a message, and waits until the task ends or asks for input. Returns a [`PeerMessage`] as
/// JSON. Dropping the future cancels the task. `message_id` lets the agent ignore a repeat.
pub(crate) async fn send(
    peer: &PeerSettings,
    card: &Card,
    outgoing: PeerMessage,
    message_id: String,
) -> Result<Content, BoxError> {
    let interface = card.json_rpc_interface().ok_or("its card offers no JSON-RPC")?;
    let endpoint = Endpoint::new(peer, &interface.url)?;
    let tenant = interface.tenant.clone();
    let work = move |cancel| Exchange { endpoint, tenant, cancel }.run(outgoing, message_id);
    background::run(work).await?
}

struct Exchange {
    endpoint: Endpoint,
    tenant: Option<String>,
    /// Cancelled when nobody is waiting for the answer any more.
    cancel: CancellationToken,
}

impl Exchange {
    async fn run(self, mut outgoing: PeerMessage, id: String) -> Result<Content, BoxError> {
        // The task may have ended since it asked its question. It would then reject every message,
        // so a new task is started.
        if let Some(task) = &outgoing.task
            && self
                .get_task(task, NO_HISTORY)
                .await
                .is_ok_and(|task| task.status.state.is_terminal())
        {
            outgoing.task = None;
        }
        if self.cancel.is_cancelled() {
            return Err(CANCELLED.into());
        }
        let response = match outgoing.task.clone() {
            Some(task) => {
                match self.cancel.run_until_cancelled(self.send_message(outgoing, id)).await {
                    Some(response) => response?,
                    None => return self.cancel_task(&task, CANCELLED.into()).await,
                }
            }
            // This request is not interrupted, since a new task can be cancelled only once its id
            // is known.
            None => self.send_message(outgoing, id).await?,
        };
        match response {
            SendMessageResponse::Message(message) => {
                let context = message.context_id.clone();
                Ok(tool_result(&answer::of_message(message), context, None))
            }
            SendMessageResponse::Task(task) => self.read_answer(self.wait_for(task).await?).await,
        }
    }

    async fn wait_for(&self, mut task: Task) -> Result<Task, BoxError> {
        let id = task.id.clone();
        let mut interval = MIN_POLL_INTERVAL;
        while matches!(task.status.state, TaskState::Submitted | TaskState::Working) {
            let poll = async {
                tokio::time::sleep(interval).await;
                self.get_task(&id, NO_HISTORY).await
            };
            match self.cancel.run_until_cancelled(poll).await {
                Some(Ok(latest)) => task = latest,
                Some(Err(error)) => return self.cancel_task(&id, error).await,
                None => return self.cancel_task(&id, CANCELLED.into()).await,
            }
            interval = MAX_POLL_INTERVAL.min(interval * 2);
        }
        Ok(task)
    }

    async fn read_answer(&self, mut task: Task) -> Result<Content, BoxError> {
        let state = task.status.state.clone();
        // An agent may send its answer or its question while it works, and then stop with no final
        // message. If there is a result, the earlier messages are only progress reports.
        let needs_history = task.status.message.is_none()
            && match state {
                TaskState::Completed => task.artifacts.is_none(),
                TaskState::InputRequired => true,
                _ => false,
            };
        task.history = None;
        if needs_history {
            let with_history = self.get_task(&task.id, WHOLE_HISTORY).await.map_err(|error| {
                format!("its task is {state:?}, but its messages cannot be read: {error}")
            })?;
            task.history = with_history.history;
        }
        let id = task.id.clone();
        let context = Some(task.context_id.clone());
        let answer = answer::of_task(task);
        match state {
            TaskState::Completed => Ok(tool_result(&answer, context, None)),
            TaskState::InputRequired => Ok(tool_result(&answer, context, Some(id))),
            _ => Err(format!("its task ended as {state:?}. {}", answer.text()).into()),
        }
    }

    async fn send_message(
        &self,
        outgoing: PeerMessage,
        id: String,
    ) -> Result<SendMessageResponse, BoxError> {
        let PeerMessage { message, context, task } = outgoing;
        let configuration = SendMessageConfiguration {
            accepted_output_modes: None,
            task_push_notification_config: None,
            history_length: NO_HISTORY,
            // If the reply to an answer came at once, it might still show the task's question.
            return_immediately: Some(task.is_none()),
        };
        let message = Message {
            message_id: id,
            context_id: context,
            task_id: task,
            ..Message::new(Role::User, vec![Part::text(message)])
        };
        let request = SendMessageRequest {
            message,
            configuration: Some(configuration),
            metadata: None,
            tenant: self.tenant.clone(),
        };
        self.endpoint.call(methods::SEND_MESSAGE, &request).await
    }

    async fn get_task(&self, id: &str, history_length: Option<i32>) -> Result<Task, BoxError> {
        let request = GetTaskRequest { id: id.into(), history_length, tenant: self.tenant.clone() };
        self.endpoint.call(methods::GET_TASK, &request).await
    }

    /// Asks the agent to cancel a task, and returns `reason` as the error.
    async fn cancel_task<T>(&self, id: &str, reason: BoxError) -> Result<T, BoxError> {
        let tenant = self.tenant.clone();
        let request = CancelTaskRequest { id: id.into(), metadata: None, tenant };
        let call = self.endpoint.call::<Task>(methods::CANCEL_TASK, &request);
        _ = tokio::time::timeout(background::GRACE_PERIOD, call).await;
        Err(reason)
    }
}

fn tool_result(answer: &Content, context: Option<String>, task: Option<String>) -> Content {
    let reply = PeerMessage { message: answer.text().into(), context, task };
    Content::from(json!(reply).to_string()).with_images(answer.images().iter().cloned())
}
