//! How to start a run, and how to resume one.

use std::{
    fmt, io,
    path::{Path, PathBuf},
};

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::start::run_id;
use crate::{
    engine::{PrepareWorkspace, RunCallbacks},
    team::Variables,
    types::{Answer, Changes, Content},
};

/// The options that hold the embedder's code, and that a run's task takes over.
#[derive(Default)]
pub(super) struct TaskOptions {
    pub(super) callbacks: RunCallbacks,
    pub(super) prepare_workspace: Option<PrepareWorkspace>,
    /// The next turn waits for this.
    pub(super) gate: Option<BoxFuture<'static, ()>>,
}

/// Defines the setters that starts, resumes and forks share, on a type with a field `for_task`.
/// They are not in a trait, because every caller would have to import that.
macro_rules! task_setters {
    () => {
        /// Stores the run at once, and holds its next turn until `gate` is done, as a queue needs.
        /// That time does not count toward a timeout.
        pub fn after(mut self, gate: impl Future<Output = ()> + Send + 'static) -> Self {
            self.for_task.gate = Some(Box::pin(gate));
            self
        }

        /// Puts the run's questions to this person.
        pub fn person(mut self, person: impl $crate::role::Person + 'static) -> Self {
            self.for_task.callbacks.person = Some(Box::new(person));
            self
        }

        /// As [`person`](Self::person), but waits for an answer only while parallel speakers or
        /// calls are at work. The run then stops as waiting, and holds nothing meanwhile.
        pub fn person_while_busy(mut self, person: impl $crate::role::Person + 'static) -> Self {
            self.for_task.callbacks.active_steps = Some(Default::default());
            self.person(person)
        }

        /// Calls `inspector` with the asking member (`None` for the selector) and the exact body of
        /// each request to a model.
        pub fn inspect_requests(
            mut self,
            inspector: impl Fn(Option<&str>, &str) + Send + Sync + 'static,
        ) -> Self {
            self.for_task.callbacks.inspector = Some(Box::new(inspector));
            self
        }
    };
}
pub(super) use task_setters;

/// A task, and how to run it. Any text converts into one.
///
/// ```
/// # use folkmoot_core::run::RunOptions;
/// let follow_up = RunOptions::new("And in March?").session("sales").user("ann");
/// ```
#[must_use]
pub struct RunOptions {
    pub(super) task: Content,
    pub(super) idempotency_key: Option<String>,
    pub(super) workspace: Option<PathBuf>,
    pub(super) session: Option<String>,
    pub(super) user: Option<String>,
    pub(super) is_evaluation: bool,
    pub(super) state: Changes,
    pub(super) variables: Variables,
    pub(super) for_task: TaskOptions,
}

impl RunOptions {
    /// Runs this task in the usual way.
    pub fn new(task: impl Into<Content>) -> Self {
        Self {
            task: task.into(),
            idempotency_key: None,
            workspace: None,
            session: None,
            user: None,
            is_evaluation: false,
            state: Changes::new(),
            variables: Variables::new(),
            for_task: TaskOptions::default(),
        }
    }

    /// Runs code in this folder, rather than in one that is made for the run or its session.
    pub fn workspace(mut self, folder: impl Into<PathBuf>) -> Self {
        self.workspace = Some(folder.into());
        self
    }

    /// Continues the session with this id, for the same team name and user. The run fails at once
    /// if another run of that session is going.
    pub fn session(mut self, id: impl Into<String>) -> Self {
        self.session = Some(id.into());
        self
    }

    /// Says whom the run is for. One user's sessions and memories are kept from another's.
    pub fn user(mut self, id: impl Into<String>) -> Self {
        self.user = Some(id.into());
        self
    }

    /// Sets a key of the shared state before the first turn, over what the team or the session has
    /// there. Null removes the key.
    pub fn state(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.state.insert(key.into(), value.into());
        self
    }

    /// Gives a value to one of [the team's variables](crate::team::TeamBuilder::variable). The later
    /// runs of its session keep it.
    ///
    /// The run does not start if the team has no such variable, or lacks the value of another, and
    /// [`Run::stored`](super::Run::stored) says so.
    pub fn variable(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// Marks the run as a trial of an evaluation, which lists of runs leave out unless asked.
    pub fn evaluation(mut self) -> Self {
        self.is_evaluation = true;
        self
    }

    /// Makes the run's id a hash of this key. If a run has it already, this one does not start,
    /// and [`Run::stored`](super::Run::stored) says so.
    pub fn idempotency_key(mut self, key: impl Into<String>) -> Self {
        self.idempotency_key = Some(key.into());
        self
    }

    /// The id that the run will have, if an [idempotency key](Self::idempotency_key) decides it.
    pub fn run_id(&self) -> Option<String> {
        self.idempotency_key.as_ref().map(|key| run_id(key.as_bytes()))
    }

    /// Calls `prepare` with the workspace before the first turn, so that it can put files there.
    pub fn prepare_workspace(
        mut self,
        prepare: impl FnOnce(&Path) -> io::Result<()> + Send + 'static,
    ) -> Self {
        self.for_task.prepare_workspace = Some(Box::new(prepare));
        self
    }

    task_setters!();
}

impl<T: Into<Content>> From<T> for RunOptions {
    fn from(task: T) -> Self {
        Self::new(task)
    }
}

impl fmt::Debug for RunOptions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("RunOptions")
            .field("task", &self.task)
            .field("workspace", &self.workspace)
            .field("session", &self.session)
            .field("user", &self.user)
            .finish_non_exhaustive()
    }
}

/// How to resume a stored run.
#[derive(Default)]
#[must_use]
pub struct ResumeOptions {
    pub(super) answers: Vec<(String, Answer)>,
    pub(super) accepts_changes: bool,
    pub(super) must_be_interrupted: bool,
    pub(super) for_task: TaskOptions,
}

impl ResumeOptions {
    /// Resumes with the same team, and no new answers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Answers the open [`Question`](crate::types::Question) that has this id.
    pub fn answer(mut self, question: impl Into<String>, answer: Answer) -> Self {
        self.answers.push((question.into(), answer));
        self
    }

    /// Resumes even if the team has changed. Finished turns stand; a step of the unfinished one is
    /// taken again if it now differs.
    pub fn accept_changes(mut self, accept: bool) -> Self {
        self.accepts_changes = accept;
        self
    }

    /// Leaves the run alone if it has stopped by the time it is claimed, as when someone has just
    /// cancelled it. [`Run::stored`](super::Run::stored) then fails.
    pub fn only_if_interrupted(mut self) -> Self {
        self.must_be_interrupted = true;
        self
    }

    task_setters!();
}

impl fmt::Debug for ResumeOptions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("ResumeOptions")
            .field("answers", &self.answers)
            .field("accepts_changes", &self.accepts_changes)
            .finish_non_exhaustive()
    }
}
