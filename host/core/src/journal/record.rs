//! What the journal holds.
//!
//! This is the stored format. Add to it freely, but never remove a stored name or change one: a
//! Rust name that differs from it has `#[serde(rename)]`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Checkpoint, Completion, FileHashes, ForkOrigin, Key, TeamFingerprint, TurnRecord};
use crate::types::{
    Answer, Changes, Content, HookAction, Level, ModelReply, Point, Question, Requester, Stop,
    ToolOutput, Usage,
};

/// A record at its key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Where in the run it belongs. Several records may share a key.
    pub key: Key,
    /// What happened.
    pub record: Record,
}

impl Entry {
    pub(crate) fn new(key: &Key, record: Record) -> Self {
        Self { key: key.clone(), record }
    }

    pub(crate) fn is_finish(&self) -> bool {
        matches!(self.record, Record::Finished { .. })
    }
}

/// Something that happened in a run and cannot be computed again.
///
/// Fields that an [`Event`](crate::types::Event) also has mean the same here. A store should keep a
/// record as its JSON, so that it also keeps the kinds and fields that later releases add.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "`Event` documents the fields that it shares")]
pub enum Record {
    /// The run begins.
    Started(Header),
    /// The task.
    Task { content: Content },
    /// The state that the session's earlier runs left, so that a later run need not read them.
    Snapshot {
        /// Each member's own state.
        state: BTreeMap<String, Changes>,
        /// All their changes of the shared state.
        shared: Changes,
        /// How many messages they had.
        messages: usize,
    },
    /// A new owner resumes the run.
    Resumed {
        /// The team as it is from here on, if it has changed.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        changed: Option<TeamFingerprint>,
    },
    /// The user has sent a message, which joins the chat before the turn at this key.
    UserMessage {
        /// How many turns were finished.
        turn: u32,
        content: Content,
    },
    /// The selectors have chosen who speaks.
    Selected {
        turn: u32,
        speakers: Vec<String>,
        by: String,
        reason: Option<String>,
        fallback: bool,
    },
    /// The selectors have ended the chat, and changed some state in doing so.
    Completed(Completion),
    /// A model call is to be sent again.
    Retried { source: Option<String>, attempt: u32, delay_ms: u64, reason: String },
    /// A model answered.
    Replied(ReplyRecord),
    /// A provider would not answer a request because of what was in it.
    Rejected(RejectedRequest),
    /// A tool may have run from here on.
    ToolStarted(ToolStart),
    /// A tool has stopped to wait for a person before it did anything, and is to be called again.
    ToolPaused,
    /// A tool's result. A refused call's result is stored in one write with its start.
    ToolFinished { source: String, id: String, name: String, output: ToolOutput, duration_ms: u64 },
    /// A person is asked.
    Asked { question: Question },
    /// The question at this key is answered.
    Answered { id: String, answer: Answer },
    /// What an agent or selector saw of the outside world, such as the clock.
    Observed { value: Value },
    /// A hook did something other than proceed.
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
    /// Files of the workspace have changed, and the [`WorkspaceStore`](super::WorkspaceStore) has them.
    #[serde(rename = "deposited")]
    FilesUploaded { files: FileHashes },
    /// The run's own folder is about to change for the first time in a turn.
    FolderSaved {
        /// It is 0 if the change is that attachments are written.
        turn: u32,
        /// The name that [`FolderVersions`](super::FolderVersions) gave it, unless it was not kept.
        version: Option<String>,
    },
    /// A log line.
    Logged { source: Option<String>, level: Level, text: String },
    /// A turn is over. The next turn needs only this and the turns before it.
    Committed(TurnRecord),
    /// An inner team's chat ends, and the turn around it goes on.
    #[serde(rename = "adjourned")]
    InnerChatEnded { stop: Stop, checkpoint: Checkpoint },
    /// The run ends, or waits for a person.
    Finished { stop: Stop, usage: Usage, turns: u32 },
}

impl Record {
    /// A reply that came from a model, and not from a hook.
    pub fn paid_reply(&self) -> Option<&ReplyRecord> {
        match self {
            Self::Replied(replied) if !replied.is_from_hook() => Some(replied),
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
    pub fingerprint: TeamFingerprint,
    /// The folder in which code runs, if the team runs any.
    pub workspace: Option<String>,
    /// That workspace's name in the [`WorkspaceStore`](super::WorkspaceStore), if it is kept there.
    #[serde(rename = "depot", default, skip_serializing_if = "Option::is_none")]
    pub workspace_key: Option<String>,
    /// The earlier run of its session whose private folder it shares.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub private_of: Option<String>,
    /// Whom it is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The session that it is part of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// The run before it in that session.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub follows: Option<String>,
    /// Where it came from, if it is a fork.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forked: Option<Box<ForkOrigin>>,
    /// Whether it was a trial of an evaluation.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub evaluation: bool,
    /// What it was told to set in the shared state before its first turn.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub state: Changes,
    /// The values that it or its session was given for the variables of the instructions.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: BTreeMap<String, String>,
}

impl Header {
    /// The journals that a fork has copied from its source's session.
    pub(crate) fn inherited_journals(&self) -> &[Vec<Entry>] {
        self.forked.as_ref().map_or(&[], |origin| &origin.earlier)
    }

    /// The run in whose own workspace this run's private folder is.
    pub fn private_folder_owner(&self) -> &str {
        self.workspace_key.as_ref().or(self.private_of.as_ref()).unwrap_or(&self.run)
    }
}

/// A model's answer to one request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReplyRecord {
    /// The member that asked, or `None` for a selector.
    pub source: Option<String>,
    /// The selector that asked. With neither this nor a `source`, it was the model selector.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selector: Option<String>,
    /// The model, or `hook` if a hook answered in its place.
    pub model: String,
    /// The request's hash, which shows whether a resumed run sends the same request.
    pub request: String,
    /// The reply, as the hooks left it.
    pub reply: ModelReply,
    /// How long it took, retries included.
    pub duration_ms: u64,
    /// The tokens to which the request was shrunk, because the provider found it too long.
    #[serde(rename = "fitted", default, skip_serializing_if = "Option::is_none")]
    pub shrunk_to: Option<u64>,
    /// How the model changed the request to suit its server. Its later requests start from that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adjusted: Option<Box<AdjustmentRecord>>,
    /// Why a hook blocked the reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocked: Option<String>,
}

impl ReplyRecord {
    /// The value of `model` when a hook answered in the model's place.
    pub(crate) const HOOK: &str = "hook";

    pub(crate) fn is_from_hook(&self) -> bool {
        self.model == Self::HOOK
    }

    pub(crate) fn requester(&self) -> Requester {
        if let Some(member) = &self.source {
            return Requester::Member(member.as_str().into());
        }
        Requester::Selector(self.selector.as_deref().unwrap_or(Requester::MODEL_SELECTOR).into())
    }
}

/// A request that a provider would not answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RejectedRequest {
    /// As [`ReplyRecord::request`].
    pub request: String,
    /// As [`ReplyRecord::shrunk_to`].
    #[serde(rename = "fitted", default, skip_serializing_if = "Option::is_none")]
    pub shrunk_to: Option<u64>,
    /// As [`ReplyRecord::adjusted`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adjusted: Option<Box<AdjustmentRecord>>,
}

/// How a model changed a request to suit its server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AdjustmentRecord {
    /// The model's [`identity`](crate::model::Model::identity).
    pub(crate) model: String,
    /// What it gave to [`ModelProgress::adjust`](crate::model::ModelProgress::adjust).
    pub(crate) adjustments: Value,
}

/// The start of a tool call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolStart {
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
