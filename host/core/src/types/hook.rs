//! When a hook is asked, and what it can answer.

use serde::{Deserialize, Deserializer, Serialize};

use super::Content;

/// When a hook is asked, and what its [texts](crate::role::Moment::texts) are then.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Point {
    /// Before a member's turn. There are no texts.
    BeforeTurn,
    /// After a member's turn. The text is its message.
    AfterTurn,
    /// Before a model call. The texts are the instructions, then each message of the request.
    BeforeModel,
    /// After a model call. The texts are the reply's, then each call's arguments as JSON.
    AfterModel,
    /// Before a tool call. The text is the arguments as JSON.
    BeforeTool,
    /// After a tool call. The text is the result.
    AfterTool,
}

/// A hook's answer.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// The next hook is asked.
    Proceed,
    /// The next hook is asked about these texts instead. There must be as many as there were.
    Rewrite(Vec<String>),
    /// A tool call fails with this reason, and a model call or a turn ends the turn with it.
    Block(String),
    /// This is the tool's result, the model's reply or the turn's message.
    #[serde(deserialize_with = "text")]
    Answer(Content),
    /// As [`Verdict::Block`], and then the run ends.
    End(String),
}

/// A verdict from another language has no images, since nothing would have checked them.
fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Content, D::Error> {
    String::deserialize(deserializer).map(Content::from)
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
