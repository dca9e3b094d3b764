//! One message to a remote agent, and its answer.

use std::{sync::mpsc, time::Duration};

use a2a::{
    AgentCard, AgentInterface, CancelTaskRequest, GetTaskRequest, Message, Part, PartContent, Role,
    SendMessageConfiguration, SendMessageRequest, SendMessageResponse, Task, TaskState,
    jsonrpc::methods,
};
use folkmoot_core::Image;
use serde::{Deserialize, Serialize};

use crate::{Peer, transport::Endpoint};

const CARD_PATH: &str = ".well-known/agent-card.json";
/// The wait between two looks at a task doubles from the first of these to the second.
const FIRST_POLL: Duration = Duration::from_millis(10);
const SLOWEST_POLL: Duration = Duration::from_millis(500);
const CANCEL_TIMEOUT: Duration = Duration::from_secs(2);
const START_TIMEOUT: Duration = Duration::from_millis(200);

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

#[derive(Deserialize)]
struct Registry {
    agents: Vec<AgentCard>,
}

impl Peer {
    pub(crate) async fn card(&self) -> Result<AgentCard, Failure> {
        let mut url = self.url.clone();
        if !url.path().ends_with(".json") {
            url.set_path(&format!("{}/{CARD_PATH}", self.url.path().trim_end_matches('/')));
        }
        self.get(url).await
    }

    pub(crate) async fn cards(&self, skill: &str) -> Result<Vec<AgentCard>, Failure> {
        let mut url = self.url.clone();
        url.query_pairs_mut().append_pair("skill", skill);
        Ok(self.get::<Registry>(url).await?.agents)
    }

    /// Waits until the task is over, or wants input. `id` lets the agent drop a repeat.
    pub(crate) async fn send(
        &self,
        card: &AgentCard,
        letter: Letter,
        id: String,
    ) -> Result<(Letter, Vec<Image>), Failure> {
        let mut interfaces = card.supported_interfaces.iter();
        let interface = interfaces
            .find(|it| it.protocol_binding == a2a::TRANSPORT_PROTOCOL_JSONRPC)
            .ok_or("its card offers no JSON-RPC")?;
        let endpoint = Endpoint::new(self, &interface.url)?;
        let Letter { message, context, task } = letter;
        let configuration = SendMessageConfiguration {
            accepted_output_modes: None,
            task_push_notification_config: None,
            history_length: Some(0),
            // A new task can be cancelled only once its id is known. One that is being answered
            // might still show its question, if the agent replied at once.
            return_immediately: Some(task.is_none()),
        };
        let mut unfinished = Unfinished { peer: self, interface, task: task.clone() };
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
            tenant: interface.tenant.clone(),
        };
        let response = endpoint.call(methods::SEND_MESSAGE, &request).await;
        // After a failure, a task that asked a question may yet be answered.
        unfinished.task = None;
        let mut task = match response? {
            SendMessageResponse::Message(answer) => {
                return Ok(read(&answer.parts, answer.context_id, None));
            }
            SendMessageResponse::Task(task) => task,
        };

        unfinished.task = Some(task.id.clone());
        let mut pause = FIRST_POLL;
        while matches!(task.status.state, TaskState::Submitted | TaskState::Working) {
            tokio::time::sleep(pause).await;
            pause = SLOWEST_POLL.min(pause * 2);
            let tenant = interface.tenant.clone();
            let request = GetTaskRequest { id: task.id, history_length: Some(0), tenant };
            task = endpoint.call(methods::GET_TASK, &request).await?;
        }
        unfinished.task = None;
        answer(task)
    }
}

/// Cancels a remote task when nobody is waiting for it any more.
struct Unfinished<'a> {
    peer: &'a Peer,
    interface: &'a AgentInterface,
    task: Option<String>,
}

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        let (Some(id), Ok(runtime)) = (self.task.take(), tokio::runtime::Handle::try_current())
        else {
            return;
        };
        let request =
            CancelTaskRequest { id, metadata: None, tenant: self.interface.tenant.clone() };
        let Ok(endpoint) = Endpoint::new(self.peer, &self.interface.url) else { return };
        let cancel = async move {
            let call = endpoint.call::<Task>(methods::CANCEL_TASK, &request);
            _ = tokio::time::timeout(CANCEL_TIMEOUT, call).await;
        };
        // A cancelled command ends at once, and its runtime waits only for blocking tasks that have
        // started.
        let (starting, started) = mpsc::channel::<()>();
        runtime.spawn_blocking(move || {
            drop(starting);
            let own = tokio::runtime::Builder::new_current_thread().enable_all().build();
            own.map(|own| own.block_on(cancel))
        });
        _ = started.recv_timeout(START_TIMEOUT);
    }
}

fn answer(
    Task { id, context_id, status, artifacts, .. }: Task,
) -> Result<(Letter, Vec<Image>), Failure> {
    let said = status.message.map(|message| message.parts).unwrap_or_default();
    let made: Vec<_> =
        artifacts.into_iter().flatten().flat_map(|artifact| artifact.parts).collect();
    match status.state {
        TaskState::Completed => {
            Ok(read(if made.is_empty() { &said } else { &made }, Some(context_id), None))
        }
        TaskState::InputRequired => Ok(read(&said, Some(context_id), Some(id))),
        state => {
            Err(format!("its task ended as {state:?}. {}", read(&said, None, None).0.message)
                .into())
        }
    }
}

fn read(parts: &[Part], context: Option<String>, task: Option<String>) -> (Letter, Vec<Image>) {
    let mut images = Vec::new();
    let texts = parts.iter().map(|part| match &part.content {
        PartContent::Text(text) => text.clone(),
        PartContent::Data(data) => data.to_string(),
        PartContent::Url(url) => format!("[A file at {url}]"),
        PartContent::Raw(bytes) => match (Image::new(bytes), str::from_utf8(bytes)) {
            (Ok(image), _) => {
                images.push(image);
                "[An image.]".into()
            }
            (Err(_), Ok(text)) => text.into(),
            (Err(_), Err(_)) => "[A file that is neither text nor an image is left out.]".into(),
        },
    });
    (Letter { message: texts.collect::<Vec<_>>().join("\n"), context, task }, images)
}
