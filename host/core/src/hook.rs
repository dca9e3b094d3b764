//! The hook role: a look at each turn, model call and tool call, before and after.

mod chain;

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

pub(crate) use chain::{Ruling, Site};

use crate::{Content, Level, Member, Transcript};

/// Observes, rewrites or stops what a team does. A team's hooks are asked in order.
#[async_trait]
pub trait Hook: Send + Sync {
    /// Its name in events.
    fn name(&self) -> &str;

    /// Whether it is to be asked at this point. While any hook watches [`Point::AfterModel`] or
    /// [`Point::AfterTurn`], replies are not shown as they arrive.
    fn watches(&self, _point: Point) -> bool {
        true
    }

    /// Gives its verdict. An error or a panic blocks, so that a broken guard lets nothing through.
    async fn intercept(&self, moment: &Moment<'_>) -> Result<Verdict, String>;
}

#[async_trait]
impl<H: Hook + ?Sized> Hook for Arc<H> {
    fn name(&self) -> &str {
        H::name(self)
    }

    fn watches(&self, point: Point) -> bool {
        H::watches(self, point)
    }

    async fn intercept(&self, moment: &Moment<'_>) -> Result<Verdict, String> {
        H::intercept(self, moment).await
    }
}

/// When a hook is asked, and what its [`Moment::texts`] are then.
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

/// What a hook is asked about.
pub struct Moment<'a> {
    /// When.
    pub point: Point,
    /// Whose turn or call it is. `None` is the selector.
    pub member: Option<&'a str>,
    /// The tool, at a tool call.
    pub tool: Option<&'a str>,
    /// The chat so far.
    pub transcript: &'a Transcript,
    /// What can be rewritten, as earlier hooks have left it.
    pub texts: &'a [String],
    site: &'a Site<'a>,
}

impl Moment<'_> {
    /// The team's members, in order.
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.site.room.team.members()
    }

    /// Writes a line to the run's log.
    pub async fn log(&self, level: Level, text: &str) {
        self.site.room.recorder.log(self.site.key, self.member, level, text).await;
    }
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

/// What a hook did, in [`Event::Hook`](crate::Event::Hook).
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
