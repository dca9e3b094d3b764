//! When a hook is asked, and what it can answer.

use serde::{Deserialize, Serialize};

use super::Content;

/// When a hook is asked, and what its [texts](crate::role::Moment::texts) are then.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Point {
    /// There are none.
    BeforeTurn,
    /// The turn's message.
    AfterTurn,
    /// The instructions, then each message of the request.
    BeforeModel,
    /// The reply's text, then the arguments of each of its calls, as JSON.
    AfterModel,
    /// The arguments, as JSON.
    BeforeTool,
    /// The result.
    AfterTool,
}

/// A hook's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// The next hook is asked.
    Proceed,
    /// The next hook is asked about these texts instead. There must be as many as there were.
    Rewrite(Vec<String>),
    /// A tool call fails with this reason, and a model call or a turn ends the turn with it.
    Block(String),
    /// This is the tool's result, the model's reply or the turn's message.
    Answer(Content),
    /// As [`Verdict::Block`], and then the run ends.
    End(String),
}

/// What a hook did, in [`Event::Hook`](super::Event::Hook).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HookAction {
    /// See [`Verdict::Rewrite`].
    Rewrite,
    /// See [`Verdict::Block`]. A hook that fails blocks too.
    Block,
    /// See [`Verdict::Answer`].
    Answer,
    /// See [`Verdict::End`].
    End,
}
