//! How to start a run, and how to go on with one.

use std::{
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use futures_util::future::BoxFuture;

use crate::{Answer, Content, Person, Question, context::contain, journal::Key};

pub(super) type Furnisher = dyn FnOnce(&Path) -> std::io::Result<()> + Send;
type Inspector = dyn Fn(Option<&str>, &str) + Send + Sync;

/// Those who take part in a run from outside, besides its reader.
#[derive(Default)]
pub(crate) struct Audience {
    pub(crate) inspector: Option<Box<Inspector>>,
    /// In a replay, the one model call whose request the inspector wants.
    pub(crate) inspected: Option<Key>,
    pub(super) person: Option<Box<dyn Person>>,
    pub(super) prelude: Mutex<Prelude>,
    unanswered: Mutex<Vec<Question>>,
}

/// What comes between a run's being stored and its next turn.
#[derive(Default)]
pub(super) struct Prelude {
    pub(super) furnish: Option<Box<Furnisher>>,
    pub(super) gate: Option<BoxFuture<'static, ()>>,
}

impl Audience {
    /// `None` if nobody is there, or they leave it for later.
    pub(super) async fn ask(&self, question: &Question) -> Result<Option<Answer>, String> {
        let Some(person) = &self.person else { return Ok(None) };
        let answer = contain(person.answer(question)).await?;
        answer.map(|answer| question.check(&answer).map(|()| answer)).transpose()
    }

    pub(super) fn prelude(&self) -> MutexGuard<'_, Prelude> {
        self.prelude.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn leave_open(&self, question: Question) {
        self.unanswered.lock().unwrap_or_else(PoisonError::into_inner).push(question);
    }

    pub(super) fn unanswered(&self) -> Vec<Question> {
        self.unanswered.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// A task, and how to run it. Any text converts into one.
#[must_use]
pub struct RunOptions {
    pub(super) task: Content,
    pub(super) key: Option<String>,
    pub(super) workspace: Option<PathBuf>,
    pub(super) session: Option<String>,
    pub(super) user: Option<String>,
    pub(super) audience: Audience,
}

impl RunOptions {
    /// Runs this task in the usual way.
    pub fn new(task: impl Into<Content>) -> Self {
        let (key, workspace, session, user, audience) = Default::default();
        Self { task: task.into(), key, workspace, session, user, audience }
    }

    /// Runs code in this folder, rather than in one of the conversation's own.
    pub fn workspace(mut self, folder: impl Into<PathBuf>) -> Self {
        self.workspace = Some(folder.into());
        self
    }

    /// Carries on the conversation of this id, team name and user. The run fails at once if
    /// another run of it is going.
    pub fn session(mut self, id: impl Into<String>) -> Self {
        self.session = Some(id.into());
        self
    }

    /// Says whom the run is for. Users share no conversations, and no memories of their own.
    pub fn user(mut self, id: impl Into<String>) -> Self {
        self.user = Some(id.into());
        self
    }

    /// Makes the run's id a hash of this key. If a run has it already, this one does not start,
    /// and [`Run::stored`](crate::Run::stored) says so.
    pub fn idempotency_key(mut self, key: impl Into<String>) -> Self {
        self.key = Some(key.into());
        self
    }

    /// Stores the run at once, and holds its first turn until `gate` is done, as a queue needs.
    /// That time does not count toward a timeout.
    pub fn after(self, gate: impl Future<Output = ()> + Send + 'static) -> Self {
        self.audience.prelude().gate = Some(Box::pin(gate));
        self
    }

    /// Calls `furnish` with the workspace, once that is the run's own.
    #[doc(hidden)]
    pub fn furnish(
        self,
        furnish: impl FnOnce(&Path) -> std::io::Result<()> + Send + 'static,
    ) -> Self {
        self.audience.prelude().furnish = Some(Box::new(furnish));
        self
    }

    /// Puts the run's questions to this person.
    pub fn person(mut self, person: impl Person + 'static) -> Self {
        self.audience.person = Some(Box::new(person));
        self
    }

    /// Calls `inspector` with the asking member (`None` for the selector) and the exact body of
    /// each request to a model.
    pub fn inspect_requests(
        mut self,
        inspector: impl Fn(Option<&str>, &str) + Send + Sync + 'static,
    ) -> Self {
        self.audience.inspector = Some(Box::new(inspector));
        self
    }
}

impl<T: Into<Content>> From<T> for RunOptions {
    fn from(task: T) -> Self {
        Self::new(task)
    }
}

/// How to go on with a stored run.
#[derive(Default)]
#[must_use]
pub struct ResumeOptions {
    pub(super) answers: Vec<(String, Answer)>,
    pub(super) accepts_changes: bool,
    pub(super) audience: Audience,
}

impl ResumeOptions {
    /// Goes on with the same team, and no new answers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Answers the open [`Question`] of this id.
    pub fn answer(mut self, question: impl Into<String>, answer: Answer) -> Self {
        self.answers.push((question.into(), answer));
        self
    }

    /// Goes on even if the team has changed. Finished turns stand; a step of the unfinished one is
    /// taken again if it now differs.
    pub fn accept_changes(mut self, accept: bool) -> Self {
        self.accepts_changes = accept;
        self
    }

    /// As [`RunOptions::after`].
    pub fn after(self, gate: impl Future<Output = ()> + Send + 'static) -> Self {
        self.audience.prelude().gate = Some(Box::pin(gate));
        self
    }

    /// As [`RunOptions::person`].
    pub fn person(mut self, person: impl Person + 'static) -> Self {
        self.audience.person = Some(Box::new(person));
        self
    }

    /// As [`RunOptions::inspect_requests`].
    pub fn inspect_requests(
        mut self,
        inspector: impl Fn(Option<&str>, &str) + Send + Sync + 'static,
    ) -> Self {
        self.audience.inspector = Some(Box::new(inspector));
        self
    }
}
