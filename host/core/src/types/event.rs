//! The events that a run emits.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Answer, Content, HookAction, Point, Question, Stop, Usage};

/// One thing that happened in a run. `folkmoot run --json` prints these, one a line.
///
/// Where `source` is optional, `None` means a selector rather than a member. `within`
/// lists the members and subagents that lead to an inner team, outermost first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// Always first.
    #[non_exhaustive]
    RunStarted {
        /// The run's id.
        run: String,
        /// The team's name.
        team: String,
        /// The models that the team uses, as `provider/name`, or `scripted`.
        models: Vec<String>,
        /// The folder in which code runs, if the team runs any. It is made when first needed.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        workspace: Option<String>,
    },
    /// A turn begins.
    #[non_exhaustive]
    SpeakerSelected {
        /// Counted from 1.
        turn: u32,
        /// The speakers. If there are several, they speak in parallel.
        speakers: Vec<String>,
        /// The selector that chose: the pattern, `model`, `random`, `human`, or a plugin's name.
        /// If only one member could speak, it is `transitions`, or `rules` for a limit on repeats.
        by: String,
        /// Why, if the selector said.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
        /// Whether a selector failed, so that the choice fell to the next one.
        fallback: bool,
        /// The inner teams that it happened in.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        within: Vec<String>,
    },
    /// A fragment of a reply that is still arriving. Never stored.
    #[non_exhaustive]
    TextDelta {
        /// The speaker.
        source: String,
        /// The fragment.
        text: String,
        /// How many bytes of the reply came before it. A reader can tell from this that a reply
        /// has begun again, or that it has missed a part.
        #[serde(default)]
        offset: usize,
        /// Whether the reply so far is known to be the start of the run's answer, unless the call fails.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_answer: bool,
        /// The inner teams that it happened in.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        within: Vec<String>,
    },
    /// A model call failed and will be sent again. Discard its fragments.
    #[non_exhaustive]
    ModelRetry {
        /// Who made the call.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        source: Option<String>,
        /// The attempt that failed, counted from 1.
        attempt: u32,
        /// The wait before the next.
        delay_ms: u64,
        /// What went wrong.
        reason: String,
        /// The inner teams that it happened in.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        within: Vec<String>,
    },
    /// A model call finished.
    #[non_exhaustive]
    ModelReply {
        /// Who made the call.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        source: Option<String>,
        /// The model, as in [`Event::RunStarted`].
        model: String,
        /// What the model said beside its tool calls. This is in no message.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        remark: Option<Content>,
        /// The tokens of this call.
        usage: Usage,
        /// How long it took, retries included.
        duration_ms: u64,
        /// Its key in the journal. `folkmoot runs show --request` takes this.
        step: String,
        /// The inner teams that it happened in.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        within: Vec<String>,
    },
    /// A member calls a tool.
    #[non_exhaustive]
    ToolCall {
        /// The caller.
        source: String,
        /// Unique in the run.
        id: String,
        /// The tool.
        name: String,
        /// An object, or the model's own text if that was not JSON.
        arguments: Value,
        /// The id of the call whose code made this one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        parent: Option<String>,
        /// Counted from 1. A resumed run may make a call again, under the same id.
        attempt: u32,
        /// Whether the tool is not reached, because the call is bad, or a hook or a person steps in.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        refused: bool,
        /// The inner teams that it happened in.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        within: Vec<String>,
    },
    /// A tool call ended, or was refused.
    #[non_exhaustive]
    ToolResult {
        /// The caller.
        source: String,
        /// The id of its [`Event::ToolCall`].
        id: String,
        /// The tool.
        name: String,
        /// The result, or the reason for the failure.
        #[serde(flatten, with = "super::content::in_event")]
        content: Content,
        /// Whether it failed.
        is_error: bool,
        /// The paths in the workspace that it made or changed.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        files: Vec<String>,
        /// How long it took.
        duration_ms: u64,
    },
    /// A person is asked something.
    Question(Question),
    /// A person has answered.
    #[non_exhaustive]
    Answer {
        /// The id of the question.
        id: String,
        /// The answer.
        #[serde(flatten)]
        answer: Answer,
    },
    /// A line from a plugin, or a warning about a member, a selector or a tool.
    #[non_exhaustive]
    Log {
        /// The member in whose turn it was written.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        source: Option<String>,
        /// How much it matters.
        level: Level,
        /// The line.
        text: String,
    },
    /// A hook did something other than let things proceed.
    #[non_exhaustive]
    Hook {
        /// The member whose turn or call it was.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        source: Option<String>,
        /// The hook.
        hook: String,
        /// Where.
        point: Point,
        /// What it did.
        action: HookAction,
        /// Why it blocked, or ended the run.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    /// The task, or the message that ends a member's turn.
    #[non_exhaustive]
    Message {
        /// The speaker, or `user` for the task.
        source: String,
        /// What was said.
        #[serde(flatten, with = "super::content::in_event")]
        content: Content,
        /// The turn, in its own team. The task is turn 0.
        turn: u32,
        /// Whom the speaker handed the chat to.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        handoff: Option<String>,
        /// The inner teams that it happened in.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        within: Vec<String>,
    },
    /// Always last, however the run ends.
    #[non_exhaustive]
    RunFinished {
        /// Why it ended.
        stop: Stop,
        /// The tokens of every model call, the selector's included.
        usage: Usage,
        /// How many turns were finished.
        turns: u32,
    },
    /// An event that only a later release knows. No run sends it.
    #[serde(other)]
    Unknown,
}

/// How much an [`Event::Log`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Level {
    /// For whoever is writing the plugin.
    Debug,
    /// Worth showing.
    Info,
    /// Something went wrong, and the run goes on.
    Warn,
    /// A call failed.
    Error,
}
