//! What the journal holds. This is the stored format: add to it, and never rename or remove.

mod provenance;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use provenance::Provenance;

use super::Key;
use crate::{
    Answer, Content, HookAction, Level, ModelReply, Point, Question, Stop, ToolOutput, Usage,
    model::{Adjusted, HOOK},
};

/// A record at its key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// With the record's type, this identifies a result. Logs and retries may share one.
    pub key: Key,
    /// What happened.
    pub record: Record,
}

impl Entry {
    pub(crate) fn is_finish(&self) -> bool {
        matches!(self.record, Record::Finished { .. })
    }
}

/// Something that happened in a run and cannot be worked out again.
///
/// Fields that an [`Event`](crate::Event) also has mean the same here.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[expect(missing_docs, reason = "`Event` documents the fields that it shares")]
pub enum Record {
    /// The run begins.
    Started(Header),
    /// The task.
    Task { content: Content },
    /// What the earlier runs of its conversation have left, so that a later one need not read them.
    Snapshot {
        /// Each member's own state.
        state: BTreeMap<String, Changes>,
        /// All their changes of the shared state.
        shared: Changes,
        /// How many messages they had.
        messages: usize,
    },
    /// A new owner goes on with the run.
    Resumed {
        /// The team as it is from here on, if it has changed.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        changed: Option<Provenance>,
    },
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
    Replied(Replied),
    /// A provider would not answer a request because of what was in it.
    Rejected {
        /// As [`Replied::request`].
        request: String,
        /// As [`Replied::fitted`].
        #[serde(default, skip_serializing_if = "Option::is_none")]
        fitted: Option<u64>,
        /// As [`Replied::adjusted`].
        #[serde(default, skip_serializing_if = "Option::is_none")]
        adjusted: Option<Box<Adjusted>>,
    },
    /// A tool may have run from here on.
    ToolStarted(ToolStarted),
    /// A tool's result. That of a refused call is stored in one piece with its start.
    ToolFinished { source: String, id: String, name: String, output: ToolOutput, duration_ms: u64 },
    /// A person is asked.
    Asked { question: Question },
    /// The question at this key is answered.
    Answered { id: String, answer: Answer },
    /// What an agent or selector saw of the outside world, such as the clock.
    Observed { value: Value },
    /// A hook stepped in.
    Hooked {
        source: Option<String>,
        hook: String,
        point: Point,
        action: HookAction,
        reason: Option<String>,
        /// The message that it gave a turn. What it did to a call is in that call's record.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        content: Option<Content>,
    },
    /// Files of the workspace have changed, and a [`Depot`](crate::Depot) has them.
    Deposited { files: Files },
    /// A log line.
    Logged { source: Option<String>, level: Level, text: String },
    /// A turn is over. With the turns before it, this is all that the next one needs.
    Committed(Committed),
    /// An inner team ends, and the turn around it goes on.
    Adjourned { stop: Stop, checkpoint: Checkpoint },
    /// The run ends, or is parked.
    Finished { stop: Stop, usage: Usage, turns: u32 },
}

impl Record {
    /// A reply that came from a model, and not from a hook.
    pub(crate) fn paid_reply(&self) -> Option<&Replied> {
        match self {
            Self::Replied(replied) if replied.model != HOOK => Some(replied),
            _ => None,
        }
    }
}

/// What is known of a run when it begins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// Its id.
    pub run: String,
    /// The team's name.
    pub team: String,
    /// The team's models.
    pub models: Vec<String>,
    /// In hexadecimal. The random numbers of agents and selectors derive from it.
    pub seed: String,
    /// Which team it was.
    #[serde(flatten)]
    pub provenance: Provenance,
    /// The folder in which code runs, if the team runs any.
    pub workspace: Option<String>,
    /// The name under which a [`Depot`](crate::Depot) keeps that folder's files, if one does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub depot: Option<String>,
    /// Whom it is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The conversation that it is part of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// The run before it in that conversation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub follows: Option<String>,
}

/// A model's answer to one request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replied {
    /// The member that asked, or `None` for a selector.
    pub source: Option<String>,
    /// The model, or `hook` if a hook answered for it.
    pub model: String,
    /// The request's hash, by which a run that takes another path is noticed.
    pub request: String,
    /// The reply, as the hooks left it.
    pub reply: ModelReply,
    /// How long it took, retries included.
    pub duration_ms: u64,
    /// The tokens to which the request was shrunk, because the provider found it too long.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fitted: Option<u64>,
    /// How the model changed the request to suit its server. Its later requests start from that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adjusted: Option<Box<Adjusted>>,
    /// Why a hook blocked the reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocked: Option<String>,
}

/// The start of a tool call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolStarted {
    /// The caller.
    pub source: String,
    /// The call's id.
    pub id: String,
    /// The tool.
    pub name: String,
    /// What the tool is given.
    pub arguments: Value,
    /// The id of the call whose code made this one.
    pub parent: Option<String>,
    /// The hash of the call as its caller made it.
    pub request: String,
    /// Counts the starts at this key, from 1.
    pub attempt: u32,
    /// Whether the tool was never reached.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub refused: bool,
}

/// A whole turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Committed {
    /// Counted from 1.
    pub turn: u32,
    /// One for each speaker.
    pub messages: Vec<Said>,
    /// Changes of state by owner: `@name` for a member, `select.N` for the Nth selector.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub state: BTreeMap<String, Changes>,
    /// Changes of the shared state.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub shared: Changes,
    /// Where the chat stands after it.
    pub checkpoint: Checkpoint,
}

/// New values by key. Null removes a key.
pub type Changes = BTreeMap<String, Value>;

/// What a depot calls each file's content, by its path. Null removes a path.
pub type Files = BTreeMap<String, Option<String>>;

/// A member's part in a turn, as committed.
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
    /// How it ended.
    #[serde(default, skip_serializing_if = "Ending::is_words")]
    pub ending: Ending,
    /// The tasks that it gave to subagents, which they remember.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub visits: Vec<Visit>,
}

impl Said {
    pub(crate) fn new(source: &str, words: Words) -> Self {
        let (rounds, ending, visits) = Default::default();
        Self { source: source.into(), words, rounds, ending, visits }
    }
}

/// The content of a message, stored once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Words {
    /// The same as that of the reply at this key.
    Reply(Key),
    /// The member's own.
    Content(Content),
    /// The messages of the inner team whose turns are under this key.
    Team(Key),
}

/// What a turn ended on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// An answer.
    #[default]
    Words,
    /// The results of its last round of calls.
    Results,
    /// A handoff.
    Handoff {
        /// The receiver.
        to: String,
        /// The tool, as it was called.
        tool: String,
    },
}

impl Ending {
    pub(crate) fn is_words(&self) -> bool {
        *self == Self::Words
    }

    pub(crate) fn handoff(&self) -> Option<&str> {
        if let Self::Handoff { to, .. } = self { Some(to) } else { None }
    }
}

/// One call of a subagent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Visit {
    /// The subagent.
    pub name: String,
    /// Its turns are under this key.
    pub key: Key,
    /// What it was asked.
    pub task: Content,
}

/// How near a chat is to stopping.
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
    /// In an inner team, the tools that have run without error, for the outer teams' conditions.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub tools_run: BTreeSet<String>,
    /// The same, of the tools of which a call has failed or was refused.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub tools_failed: BTreeSet<String>,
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

#[cfg(test)]
mod tests {
    use super::*;

    /// A field that was renamed would be refused, or dropped in silence.
    #[test]
    fn every_stored_name_is_read_and_written_back_the_same() -> serde_json::Result<()> {
        for stored in include_str!("record/every_kind.jsonl").lines() {
            let record: Record = serde_json::from_str(stored)?;
            assert_eq!(serde_json::to_string(&record)?, stored);
        }
        Ok(())
    }
}
