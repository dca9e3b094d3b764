//! One message to a remote agent, and its answer.

use std::time::Duration;

use a2a::{
    CancelTaskRequest, GetTaskRequest, Message, Part, Role, SendMessageConfiguration,
    SendMessageRequest, SendMessageResponse, Task, TaskState, jsonrpc::methods,
};
use folkmoot_core::types::Content;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::{Peer, answer, card::Card, graceful, transport::Endpoint};

/// The wait between two looks at a task doubles from the first of these to the second.
const FIRST_POLL: Duration = Duration::from_millis(10);
const SLOWEST_POLL: Duration = Duration::from_millis(500);
/// As a `history_length`.
const NO_HISTORY: Option<i32> = Some(0);
const WHOLE_HISTORY: Option<i32> = None;
const CANCELLED: &str = "the exchange was cancelled";

pub(crate) type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Words, with what carries their conversation on. The tools take and give this.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Letter {
    pub(crate) message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) context: Option<String>,
    /// One that waits for input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) task: Option<String>,
}

impl Peer {
    /// Waits until the task is over, or wants input, and gives a [`Letter`] as JSON. Dropping the
    /// future cancels the task. `id` lets the agent drop a repeat.
    pub(crate) async fn send(
        &self,
        card: &Card,
        letter: Letter,
        id: String,
    ) -> Result<Content, Failure> {
        let interface = card.json_rpc().ok_or("its card offers no JSON-RPC")?;
        let endpoint = Endpoint::new(self, &interface.url)?;
        let tenant = interface.tenant.clone();
        let work = move |cancel| Exchange { endpoint, tenant, cancel }.run(letter, id);
        graceful::run(work).await?
    }
}

struct Exchange {
    endpoint: Endpoint,
    tenant: Option<String>,
    /// Cancelled when nobody is waiting for the answer any more.
    cancel: CancellationToken,
}

impl Exchange {
    async fn run(self, mut letter: Letter, id: String) -> Result<Content, Failure> {
        // A task that was cancelled or has failed since its question would refuse every message.
        if let Some(task) = &letter.task
            && self.get(task, NO_HISTORY).await.is_ok_and(|task| task.status.state.is_terminal())
        {
            letter.task = None;
        }
        if self.cancel.is_cancelled() {
            return Err(CANCELLED.into());
        }
        let response = match letter.task.clone() {
            Some(task) => match self.cancel.run_until_cancelled(self.send(letter, id)).await {
                Some(response) => response?,
                None => return self.cancel_task(&task, CANCELLED.into()).await,
            },
            // This is not interrupted, since a new task can be cancelled only once its id is known.
            None => self.send(letter, id).await?,
        };
        match response {
            SendMessageResponse::Message(message) => {
                let context = message.context_id.clone();
                Ok(reply(&answer::of_message(message), context, None))
            }
            SendMessageResponse::Task(task) => self.read(self.wait_for(task).await?).await,
        }
    }

    async fn wait_for(&self, mut task: Task) -> Result<Task, Failure> {
        let id = task.id.clone();
        let mut pause = FIRST_POLL;
        while matches!(task.status.state, TaskState::Submitted | TaskState::Working) {
            let poll = async {
                tokio::time::sleep(pause).await;
                self.get(&id, NO_HISTORY).await
            };
            match self.cancel.run_until_cancelled(poll).await {
                Some(Ok(latest)) => task = latest,
                Some(Err(error)) => return self.cancel_task(&id, error).await,
                None => return self.cancel_task(&id, CANCELLED.into()).await,
            }
            pause = SLOWEST_POLL.min(pause * 2);
        }
        Ok(task)
    }

    async fn read(&self, mut task: Task) -> Result<Content, Failure> {
        let state = task.status.state.clone();
        // An agent may say its answer or its question while it works, and then end without a word.
        // Beside a result, such messages only tell of its progress.
        let needs_history = task.status.message.is_none()
            && match state {
                TaskState::Completed => task.artifacts.is_none(),
                TaskState::InputRequired => true,
                _ => false,
            };
        task.history = None;
        if needs_history {
            let whole = self.get(&task.id, WHOLE_HISTORY).await.map_err(|error| {
                format!("its task is {state:?}, but its messages cannot be read: {error}")
            })?;
            task.history = whole.history;
        }
        let id = task.id.clone();
        let context = Some(task.context_id.clone());
        let answer = answer::of_task(task);
        match state {
            TaskState::Completed => Ok(reply(&answer, context, None)),
            TaskState::InputRequired => Ok(reply(&answer, context, Some(id))),
            _ => Err(format!("its task ended as {state:?}. {}", answer.text()).into()),
        }
    }

    async fn send(&self, letter: Letter, id: String) -> Result<SendMessageResponse, Failure> {
        let Letter { message, context, task } = letter;
        let configuration = SendMessageConfiguration {
            accepted_output_modes: None,
            task_push_notification_config: None,
            history_length: NO_HISTORY,
            // A task that is being answered might still show its question, if the agent replied at
            // once.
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

    async fn get(&self, id: &str, history_length: Option<i32>) -> Result<Task, Failure> {
        let request = GetTaskRequest { id: id.into(), history_length, tenant: self.tenant.clone() };
        self.endpoint.call(methods::GET_TASK, &request).await
    }

    /// Asks the agent to cancel a task, and fails with the reason for that.
    async fn cancel_task<T>(&self, id: &str, reason: Failure) -> Result<T, Failure> {
        let tenant = self.tenant.clone();
        let request = CancelTaskRequest { id: id.into(), metadata: None, tenant };
        let call = self.endpoint.call::<Task>(methods::CANCEL_TASK, &request);
        _ = tokio::time::timeout(graceful::GRACE, call).await;
        Err(reason)
    }
}

fn reply(answer: &Content, context: Option<String>, task: Option<String>) -> Content {
    let letter = Letter { message: answer.text().into(), context, task };
    Content::from(json!(letter).to_string()).with_images(answer.images().iter().cloned())
}
