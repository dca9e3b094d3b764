//! One message to a remote agent, and its answer.

use std::time::Duration;

use a2a::{
    AgentCard, GetTaskRequest, Message, Part, PartContent, Role, SendMessageRequest,
    SendMessageResponse, Task, TaskState,
};
use a2a_client::{A2AClient, jsonrpc::JsonRpcTransport};
use folkmoot_core::Image;
use reqwest::{
    Client, Url,
    header::{AUTHORIZATION, HeaderMap, HeaderValue},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::Peer;

const CARD_PATH: &str = ".well-known/agent-card.json";
/// The most bytes in a card, or in a registry's list of them.
const CARDS_LIMIT: usize = 4 << 20;
const POLL: Duration = Duration::from_millis(500);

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
        let client = A2AClient::new(JsonRpcTransport::new(
            self.client(&interface.url.parse()?)?,
            interface.url.clone(),
        ));
        let (Letter { message, context, task }, tenant) = (letter, interface.tenant.clone());
        let message = Message {
            message_id: id,
            context_id: context,
            task_id: task,
            ..Message::new(Role::User, vec![Part::text(message)])
        };
        let request = SendMessageRequest {
            message,
            configuration: None,
            metadata: None,
            tenant: tenant.clone(),
        };
        let mut task = match client.send_message(&request).await? {
            SendMessageResponse::Message(answer) => {
                return Ok(read(&answer.parts, answer.context_id, None));
            }
            SendMessageResponse::Task(task) => task,
        };
        while matches!(task.status.state, TaskState::Submitted | TaskState::Working) {
            tokio::time::sleep(POLL).await;
            task = client
                .get_task(&GetTaskRequest {
                    id: task.id,
                    history_length: Some(0),
                    tenant: tenant.clone(),
                })
                .await?;
        }
        answer(task)
    }

    async fn get<T: DeserializeOwned>(&self, url: Url) -> Result<T, Failure> {
        let mut response = self
            .client(&url)?
            .get(url)
            .send()
            .await
            .and_then(reqwest::Response::error_for_status)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            body.extend(chunk);
            if body.len() > CARDS_LIMIT {
                return Err("its card is larger than 4 MiB".into());
            }
        }
        Ok(serde_json::from_slice(&body)
            .map_err(|error| format!("it gave no card of A2A 1.0: {error}"))?)
    }

    fn client(&self, to: &Url) -> Result<Client, Failure> {
        let mut headers = HeaderMap::new();
        if let Some(token) = self.token.as_ref().filter(|_| to.origin() == self.url.origin()) {
            headers
                .insert(AUTHORIZATION, HeaderValue::try_from(format!("Bearer {}", token.trim()))?);
        }
        let client =
            Client::builder().default_headers(headers).redirect(reqwest::redirect::Policy::none());
        // Reading the system's certificates takes longer than most calls on one's own network.
        Ok(if to.scheme() == "http" { client.tls_certs_only([]) } else { client }.build()?)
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
        PartContent::Raw(bytes) => Image::new(bytes)
            .map_or("[A file is left out.]", |image| {
                images.push(image);
                "[An image.]"
            })
            .into(),
    });
    (Letter { message: texts.collect::<Vec<_>>().join("\n"), context, task }, images)
}
