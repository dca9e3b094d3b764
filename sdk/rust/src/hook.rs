//! The argument and the result of a hook's function.

use crate::Chat;

/// The turn, model call or tool call that a hook is intercepting.
#[derive(Debug)]
#[non_exhaustive]
pub struct Moment {
    /// The point at which the hook is being called.
    pub point: Point,
    /// The member whose turn or call this is. It is `None` for a selector's model call.
    pub member: Option<String>,
    /// The tool's name, if this is a tool call.
    pub tool: Option<String>,
    /// The texts that the hook may rewrite, with the changes of earlier hooks. [`Point`] lists them.
    pub texts: Vec<String>,
    /// The chat so far. A hook can read it, but cannot keep state in it.
    pub chat: Chat,
}

/// A point at which hooks are called. It determines what [`Moment::texts`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Point {
    /// Before a turn. There are no texts.
    BeforeTurn,
    /// After a turn. The text is the turn's message.
    AfterTurn,
    /// Before a model call. The texts are the instructions, then each message of the request.
    BeforeModel,
    /// After a model call. The texts are the reply, then each tool call's arguments as JSON.
    AfterModel,
    /// Before a tool call. The text is the arguments as JSON.
    BeforeTool,
    /// After a tool call. The text is the result.
    AfterTool,
}

/// A hook's decision.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Changes nothing, and continues with the next hook.
    Proceed,
    /// Replaces the texts, and continues with the next hook. Their number must stay the same.
    Rewrite(Vec<String>),
    /// Fails a tool call with this reason. At a model call or a turn, it ends the turn instead.
    Block(String),
    /// Uses this text as the tool's result, the model's reply or the turn's message.
    Answer(String),
    /// Does the same as [`Verdict::Block`], and then ends the run.
    End(String),
}
