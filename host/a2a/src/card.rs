//! The parts of an agent's card that Folkmoot reads. Other fields are ignored, so they cannot make
//! a card invalid. An empty field may be missing or null, as protobuf's JSON allows.

use serde::{Deserialize, Deserializer};

use crate::transport::{BoxError, PeerSettings};

const CARD_PATH: &str = ".well-known/agent-card.json";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Card {
    #[serde(default, deserialize_with = "or_empty")]
    pub(crate) name: String,
    #[serde(default, deserialize_with = "or_empty")]
    pub(crate) description: String,
    #[serde(default, deserialize_with = "or_empty")]
    pub(crate) skills: Vec<Skill>,
    supported_interfaces: Vec<Interface>,
}

#[derive(Deserialize)]
pub(crate) struct Skill {
    #[serde(default, deserialize_with = "or_empty")]
    pub(crate) name: String,
    #[serde(default, deserialize_with = "or_empty")]
    pub(crate) description: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Interface {
    pub(crate) url: String,
    pub(crate) tenant: Option<String>,
    protocol_binding: Option<String>,
}

#[derive(Deserialize)]
struct Registry {
    agents: Vec<Card>,
}

impl Card {
    /// Fetches the card of the agent at the peer's URL.
    pub(crate) async fn fetch(peer: &PeerSettings) -> Result<Self, BoxError> {
        let mut url = peer.url.clone();
        if !url.path().ends_with(".json") {
            url.set_path(&format!("{}/{CARD_PATH}", peer.url.path().trim_end_matches('/')));
        }
        peer.get(url).await
    }

    /// Searches the registry at the peer's URL. An empty `skill` matches every agent.
    pub(crate) async fn search(peer: &PeerSettings, skill: &str) -> Result<Vec<Self>, BoxError> {
        let mut url = peer.url.clone();
        url.query_pairs_mut().append_pair("skill", skill);
        Ok(peer.get::<Registry>(url).await?.agents)
    }

    pub(crate) fn json_rpc_interface(&self) -> Option<&Interface> {
        let binding = Some(a2a::TRANSPORT_PROTOCOL_JSONRPC);
        let mut interfaces = self.supported_interfaces.iter();
        interfaces.find(|interface| interface.protocol_binding.as_deref() == binding)
    }
}

fn or_empty<'de, D, T>(field: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::<T>::deserialize(field)?.unwrap_or_default())
}
