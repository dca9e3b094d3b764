//! One message of a chat, and the tool use behind it.

use std::{iter, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Content, ModelReply, Stop, ToolOutput};

/// The source of the task. No member may take this name.
pub const USER: &str = "user";

/// The last line of a message whose model reached its output limit.
pub(crate) const CUT_OFF: &str = "[Cut off at the model's output limit.]";

/// Follows the member's name in the message of a turn that failed.
pub(crate) const TURN_FAILED: &str = "could not take its turn";

/// The names of the members and subagents that lead to an inner team, outermost first.
pub(crate) type TeamPath = Arc<[String]>;

/// A task, or what one member said in one turn.
#[derive(Clone, Debug)]
pub struct Message {
    pub(crate) source: Arc<str>,
    pub(crate) within: TeamPath,
    pub(crate) content: Content,
    pub(crate) turn: u32,
    /// The tool use behind the message. Only its speaker's model sees this again.
    pub(crate) rounds: Arc<[ToolRound]>,
    pub(crate) ending: Ending,
    /// The model's reasoning, if the message is that model's reply word for word.
    pub(crate) opaque: Option<Arc<Value>>,
    /// Whether it is a model's reply with no text, image or call.
    pub(crate) is_empty_reply: bool,
    /// What the receiver of a handoff is told about the tool use.
    pub(crate) tool_summary: Content,
    /// How many of the messages just before it come from parallel speakers of the same turn.
    pub(crate) parallel_before: usize,
}

impl Message {
    pub(crate) fn new(source: Arc<str>, within: TeamPath, turn: u32, content: Content) -> Self {
        Self {
            source,
            within,
            content,
            turn,
            rounds: Arc::default(),
            ending: Ending::Text,
            opaque: None,
            is_empty_reply: false,
            tool_summary: Content::default(),
            parallel_before: 0,
        }
    }

    /// Adds the tool use that led to it.
    pub(crate) fn with_rounds(self, rounds: Arc<[ToolRound]>, ending: Ending) -> Self {
        let tool_summary = match &ending {
            Ending::Handoff { tool, .. } => summarize_tool_use(&rounds, tool, &self.content).into(),
            _ => Content::default(),
        };
        Self { rounds, ending, tool_summary, ..self }
    }

    /// Marks it as being this reply, word for word.
    pub(crate) fn with_reply(self, reply: &ModelReply) -> Self {
        let opaque = reply.opaque.clone().map(Arc::new);
        Self { opaque, is_empty_reply: reply.is_empty(), ..self }
    }

    /// The speaker's name, or `user` for a task.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// What was said.
    pub fn content(&self) -> &Content {
        &self.content
    }

    /// The turn that it ended, counted from 1 in its own team and run. A task is turn 0.
    pub fn turn(&self) -> u32 {
        self.turn
    }

    /// Whom its speaker handed the chat to.
    pub fn handoff(&self) -> Option<&str> {
        self.ending.handoff()
    }

    pub(crate) fn is_cut_off(&self) -> bool {
        self.content.text().ends_with(CUT_OFF)
    }

    pub(crate) fn is_failed_turn(&self) -> bool {
        self.content.text().starts_with(&format!("[{} {TURN_FAILED}: ", self.source))
    }

    /// The team is compared too, since two inner teams may each have a member of the same name.
    pub(crate) fn is_by(&self, member: &str, within: &TeamPath) -> bool {
        *self.source == *member && self.within == *within
    }

    /// The parts that can reach a model, which are those that go into a request's hash.
    pub(crate) fn hashed_parts(&self) -> impl Serialize {
        (&self.source, &self.content, &self.rounds, &self.ending)
    }
}

/// How a member's turn ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// With an answer.
    #[default]
    #[serde(rename = "words")]
    Text,
    /// With the results of its last round of calls.
    Results,
    /// With a handoff.
    Handoff {
        /// The receiver.
        to: String,
        /// The tool, as it was called.
        tool: String,
    },
    /// With a plan by a planner's lead. It replaces that chat's earlier plan and the work on it.
    Plan,
    /// With a step that a planner's lead gives to a member.
    Assignment {
        /// The member.
        to: String,
    },
    /// With a planner's lead ending the chat, though the work is not finished.
    Unfinished(Stop),
}

impl Ending {
    pub(crate) fn is_text(&self) -> bool {
        *self == Self::Text
    }

    /// Whether the message tells members what to do. Like the task, such a message may quote a stop
    /// word, and is never the answer.
    pub(crate) fn is_direction(&self) -> bool {
        matches!(self, Self::Plan | Self::Assignment { .. })
    }

    pub(crate) fn handoff(&self) -> Option<&str> {
        if let Self::Handoff { to, .. } = self { Some(to) } else { None }
    }
}

/// A reply that called tools, with one output for each call. A model always gets both or neither.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct ToolRound {
    #[serde(serialize_with = "ModelReply::serialize_for_hash")]
    pub(crate) reply: ModelReply,
    pub(crate) outputs: Vec<ToolOutput>,
}

/// Lists the remarks and the successful calls of some rounds, one a line.
///
/// It leaves out the call of `handoff_tool`, and any remark that `message` repeats.
pub(crate) fn summarize_tool_use(
    rounds: &[ToolRound],
    handoff_tool: &str,
    message: &Content,
) -> String {
    let mut lines = Vec::new();
    for ToolRound { reply, outputs } in rounds {
        if !reply.content.is_blank() && reply.content != *message {
            lines.push(reply.content.to_string());
        }
        for (call, output) in iter::zip(&reply.calls, outputs) {
            if call.name != handoff_tool && !output.is_error {
                lines.push(format!("[{}({}) gave: {}]", call.name, call.arguments, output.content));
            }
        }
    }
    lines.join("\n")
}

/// A member that spoke in a team's last turn.
#[derive(Debug)]
pub(crate) struct LastSpeaker {
    pub(crate) member: Arc<str>,
    /// How many turns in a row it has had.
    pub(crate) streak: u32,
    /// `None` if it is an inner team that said nothing.
    pub(crate) last_message: Option<Message>,
}
