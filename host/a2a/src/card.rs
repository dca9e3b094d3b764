//! What is read of an agent's card. Nothing else in it can be a reason to refuse it, and an empty
//! field may be missing or null, as protobuf's JSON allows.

use serde::{Deserialize, Deserializer};

use crate::{Peer, exchange::Failure};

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
    pub(crate) fn json_rpc(&self) -> Option<&Interface> {
        let binding = Some(a2a::TRANSPORT_PROTOCOL_JSONRPC);
        self.supported_interfaces.iter().find(|it| it.protocol_binding.as_deref() == binding)
    }
}

impl Peer {
    pub(crate) async fn card(&self) -> Result<Card, Failure> {
        let mut url = self.url.clone();
        if !url.path().ends_with(".json") {
            url.set_path(&format!("{}/{CARD_PATH}", self.url.path().trim_end_matches('/')));
        }
        self.get(url).await
    }

    pub(crate) async fn cards(&self, skill: &str) -> Result<Vec<Card>, Failure> {
        let mut url = self.url.clone();
        url.query_pairs_mut().append_pair("skill", skill);
        Ok(self.get::<Registry>(url).await?.agents)
    }
}

fn or_empty<'de, D, T>(field: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::<T>::deserialize(field)?.unwrap_or_default())
}
