use crate::Chat;

/// What a hook is asked about.
#[non_exhaustive]
pub struct Moment {
    /// When.
    pub point: Point,
    /// Whose turn or call it is. `None` is the selector.
    pub member: Option<String>,
    /// The tool, at a tool call.
    pub tool: Option<String>,
    /// What can be rewritten, as earlier hooks have left it.
    pub texts: Vec<String>,
    /// The chat so far. A hook can read it, and keeps no state.
    pub chat: Chat,
}

/// When a hook is asked, and what its [`Moment::texts`] are then.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    Answer(String),
    /// As [`Verdict::Block`], and then the run ends.
    End(String),
}
