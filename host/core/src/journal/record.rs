//! What the journal holds. This is the stored format: add to it, and never rename or remove.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Key;
use crate::{Content, HookAction, Level, ModelReply, Point, Stop, ToolOutput, Usage};

/// A record at its key.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// With the record's type, this identifies a result. Logs and retries may share one.
    pub key: Key,
    /// What happened.
    pub record: Record,
}

/// Something that happened in a run and cannot be worked out again.
///
/// Fields that an [`Event`](crate::Event) also has mean the same here.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[expect(missing_docs, reason = "`Event` documents the fields that it shares")]
pub enum Record {
    /// The run begins.
    Started {
        run: String,
        team: String,
        models: Vec<String>,
        /// In hexadecimal. The random numbers of agents and selectors derive from it.
        seed: String,
        /// How to load the team again, if it came from a file. It holds no secret.
        origin: Value,
        workspace: Option<String>,
    },
    /// The task.
    Task { content: Content },
    /// The selectors' decision.
    Selected {
        turn: u32,
        speakers: Vec<String>,
        by: String,
        reason: Option<String>,
        fallback: bool,
    },
    /// A model call is to be sent again.
    Retried { source: Option<String>, attempt: u32, delay_ms: u64, reason: String },
    /// A model answered.
    Replied {
        source: Option<String>,
        model: String,
        /// The request's hash, by which a run that takes another path is noticed.
        request: String,
        reply: ModelReply,
        duration_ms: u64,
    },
    /// A tool may have run from here on.
    ToolStarted {
        source: String,
        id: String,
        name: String,
        arguments: Value,
        parent: Option<String>,
        attempt: u32,
    },
    /// A tool's result. That of a refused call is stored in one piece with its start.
    ToolFinished { source: String, id: String, name: String, output: ToolOutput, duration_ms: u64 },
    /// What an agent or selector saw of the outside world, such as the clock.
    Observed { value: Value },
    /// A hook stepped in. What it changed is in the records that follow.
    Hooked {
        source: Option<String>,
        hook: String,
        point: Point,
        action: HookAction,
        reason: Option<String>,
    },
    /// A log line.
    Logged { source: Option<String>, level: Level, text: String },
    /// A turn is over. With the turns before it, this is all that the next one needs.
    Committed {
        turn: u32,
        messages: Vec<Said>,
        /// Changes of state by owner: `@name` for a member, `select.N` for the Nth selector.
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        state: BTreeMap<String, Changes>,
        checkpoint: Checkpoint,
    },
    /// The run ends.
    Finished { stop: Stop, usage: Usage, turns: u32 },
}

/// New values by key. Null removes a key.
pub type Changes = BTreeMap<String, Value>;

/// A member's message, as committed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Said {
    /// The member.
    pub source: String,
    /// What it said.
    #[serde(flatten)]
    pub words: Words,
    /// The replies whose tool calls and results the member's model sees again in later turns.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rounds: Vec<Key>,
}

/// The content of a message, stored once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Words {
    /// The same as that of the reply at this key.
    Reply(Key),
    /// The member's own.
    Content(Content),
}

/// How near a run is to stopping.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// Tokens so far.
    pub usage: Usage,
    /// Running time so far.
    pub elapsed_ms: u64,
    /// Turns in a row that went nowhere.
    pub idle_turns: u32,
    /// The stop conditions that have held, in that order, each by its place in a depth-first walk.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub met: Vec<(usize, Stop)>,
}

/// Whether a record that held this could be written and not read back, since parsers bound depth.
pub(crate) fn is_too_deep(value: &Value) -> bool {
    fn exceeds(value: &Value, depth: u8) -> bool {
        match value {
            Value::Array(items) => depth == 0 || items.iter().any(|item| exceeds(item, depth - 1)),
            Value::Object(fields) => {
                depth == 0 || fields.values().any(|item| exceeds(item, depth - 1))
            }
            _ => false,
        }
    }
    exceeds(value, 64)
}

/// The value, or its text if it is too deep.
pub(crate) fn storable(value: Value) -> Value {
    if is_too_deep(&value) { value.to_string().into() } else { value }
}
