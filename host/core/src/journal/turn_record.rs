//! The record of a finished turn. This is part of the stored format.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Key;
use crate::types::{Changes, Content, Ending, Stop, Usage};

/// A finished turn. A live run and a restored one both change their state by applying it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TurnRecord {
    /// Counted from 1.
    pub turn: u32,
    /// One for each speaker.
    pub messages: Vec<MessageRecord>,
    /// Changes of state by owner: `@name` for a member, `select.N` for the Nth selector.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub state: BTreeMap<String, Changes>,
    /// Changes of the shared state.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub shared: Changes,
    /// The counters and stop conditions after this turn.
    pub checkpoint: Checkpoint,
}

/// One speaker's part in a turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MessageRecord {
    /// The member.
    pub source: String,
    /// What it said.
    #[serde(flatten)]
    pub body: MessageBody,
    /// The keys of the replies whose tool calls and results its model sees again in later turns.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rounds: Vec<Key>,
    /// How its turn ended.
    #[serde(default, skip_serializing_if = "Ending::is_text")]
    pub ending: Ending,
    /// The tasks that it gave to subagents, which they remember.
    #[serde(rename = "visits", default, skip_serializing_if = "Vec::is_empty")]
    pub subagent_calls: Vec<SubagentCall>,
}

impl MessageRecord {
    /// A message with no tool use behind it.
    pub(crate) fn new(source: &str, body: MessageBody) -> Self {
        Self {
            source: source.into(),
            body,
            rounds: Vec::new(),
            ending: Ending::Text,
            subagent_calls: Vec::new(),
        }
    }
}

/// The content of a message, or where else in the journal to find it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MessageBody {
    /// The content of the reply at this key.
    Reply(Key),
    /// Content that is stored nowhere else.
    Content(Content),
    /// The messages of the inner team whose turns are under this key.
    Team(Key),
}

/// One call of a subagent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SubagentCall {
    /// The subagent.
    pub name: String,
    /// Its turns are under this key.
    pub key: Key,
    /// What it was asked.
    pub task: Content,
}

/// The counters that stop conditions need, and the conditions that have held.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// Tokens so far.
    pub usage: Usage,
    /// Running time so far.
    pub elapsed_ms: u64,
    /// How many turns in a row were empty or repeated.
    pub idle_turns: u32,
    /// The stop conditions that have held, in that order. Each has its index in a depth-first walk.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub met: Vec<(usize, Stop)>,
    /// The tools that have run without error. Only an inner team stores them, for the outer ones.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub tools_run: BTreeSet<String>,
    /// The tools of which a call has failed or was refused. Only an inner team stores them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub tools_failed: BTreeSet<String>,
}

/// The selectors' decision to end a chat, with the state that they changed in making it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Completion {
    /// Why the chat is complete.
    pub reason: String,
    /// As [`TurnRecord::state`].
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub state: BTreeMap<String, Changes>,
    /// As [`TurnRecord::shared`].
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub shared: Changes,
}
