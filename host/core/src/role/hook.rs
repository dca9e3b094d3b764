//! The hook role, which is asked before and after each turn, model call and tool call.

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use auto_impl::auto_impl;

use crate::types::{Level, MemberInfo, Point, Transcript, Verdict};

/// Observes, rewrites or stops what a team does. A team's hooks are asked in order.
///
/// ```
/// # use async_trait::async_trait;
/// # use folkmoot_core::{role::*, types::*};
/// struct NoDrops;
///
/// #[async_trait]
/// impl Hook for NoDrops {
///     fn name(&self) -> &str {
///         "no-drops"
///     }
///
///     fn watches(&self, point: Point) -> bool {
///         point == Point::BeforeTool
///     }
///
///     async fn intercept(&self, moment: &Moment) -> Result<Verdict, HookError> {
///         if moment.tool() == Some("run_sql") && moment.texts()[0].contains("DROP") {
///             return Ok(Verdict::Block("no table may be dropped".into()));
///         }
///         Ok(Verdict::Proceed)
///     }
/// }
/// ```
#[async_trait]
#[auto_impl(Arc)]
pub trait Hook: Send + Sync {
    /// Its name in events.
    fn name(&self) -> &str;

    /// Whether it is to be asked at this point. While any hook watches [`Point::AfterModel`] or
    /// [`Point::AfterTurn`], replies are not streamed.
    fn watches(&self, _point: Point) -> bool {
        true
    }

    /// Returns its verdict. An error or a panic blocks, so that a broken guard lets nothing through.
    async fn intercept(&self, moment: &Moment) -> Result<Verdict, HookError>;
}

/// Why a hook could not give a verdict.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct HookError(String);

impl HookError {
    /// An error with this cause.
    pub fn new(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }
}

/// What a hook is asked about.
///
/// It can be cloned and sent to another task. Once the hook has answered, it has an empty
/// transcript and logs nothing.
#[derive(Clone, Debug)]
pub struct Moment {
    pub(crate) run: Arc<str>,
    pub(crate) user: Option<String>,
    pub(crate) session: Option<String>,
    pub(crate) point: Point,
    pub(crate) member: Option<Arc<str>>,
    pub(crate) tool: Option<Arc<str>>,
    pub(crate) texts: Arc<[String]>,
    pub(crate) members: Arc<[MemberInfo]>,
    pub(crate) host: Weak<dyn MomentHost>,
}

/// What the engine does for a [`Moment`].
#[async_trait]
pub(crate) trait MomentHost: Send + Sync {
    fn transcript(&self) -> &Transcript;
    async fn log(&self, level: Level, text: &str);
}

impl Moment {
    /// The id of the run.
    pub fn run_id(&self) -> &str {
        &self.run
    }

    /// The run's user, if it has one. No model can change this.
    pub fn user(&self) -> Option<&str> {
        self.user.as_deref()
    }

    /// The id of the run's session, if it has one. Two users may choose the same id.
    pub fn session(&self) -> Option<&str> {
        self.session.as_deref()
    }

    /// When the hook is asked.
    pub fn point(&self) -> Point {
        self.point
    }

    /// Whose turn or call it is. `None` is a selector.
    pub fn member(&self) -> Option<&str> {
        self.member.as_deref()
    }

    /// The tool, at a tool call.
    pub fn tool(&self) -> Option<&str> {
        self.tool.as_deref()
    }

    /// What can be rewritten, as earlier hooks have left it. [`Point`] says what the texts are.
    pub fn texts(&self) -> &[String] {
        &self.texts
    }

    /// The chat so far.
    pub fn transcript(&self) -> Transcript {
        self.host.upgrade().map(|host| host.transcript().clone()).unwrap_or_default()
    }

    /// The team's members, in order.
    pub fn members(&self) -> impl Iterator<Item = &MemberInfo> {
        self.members.iter()
    }

    /// Writes a line to the run's log.
    pub async fn log(&self, level: Level, text: &str) {
        if let Some(host) = self.host.upgrade() {
            host.log(level, text).await;
        }
    }
}
