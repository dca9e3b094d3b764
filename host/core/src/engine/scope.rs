//! What the steps of one chat share, and their link to the chats around it.

use std::{collections::BTreeSet, iter, sync::Arc};

use parking_lot::{Mutex, MutexGuard};

use super::Recorder;
use crate::{
    journal::Checkpoint,
    role::Hook,
    team::{StopInput, Team},
    types::{Point, Stop, TeamPath, Usage},
};

/// The part of a [`Chat`](super::Chat) that its steps share while they run in parallel.
///
/// An inner chat's scope links to the outer one's, so that hooks and budgets cover inner teams.
pub(crate) struct ChatScope {
    pub(super) recorder: Arc<Recorder>,
    pub(super) team: Team,
    /// The members and subagents that lead to this chat. It is empty for the run's own.
    pub(super) within: TeamPath,
    /// The team's own hooks, and then those of the teams around it, so the outermost team's run
    /// last.
    pub(super) hooks: Vec<Arc<dyn Hook>>,
    outer: Option<Arc<ChatScope>>,
    counter: Mutex<UsageCounter>,
    /// The stop conditions that had held when the current turn began.
    met: Mutex<Vec<(usize, Stop)>>,
}

/// What a chat and the chats inside it have done, for its stop conditions.
#[derive(Default)]
pub(super) struct UsageCounter {
    pub(super) usage: Usage,
    /// The tools that have run without error.
    pub(super) tools_run: BTreeSet<String>,
    /// The tools of which a call has failed or was refused.
    pub(super) tools_failed: BTreeSet<String>,
}

impl ChatScope {
    pub(crate) fn outermost(recorder: Arc<Recorder>) -> Self {
        let team = recorder.team.clone();
        Self {
            hooks: team.0.hooks.clone(),
            recorder,
            team,
            within: TeamPath::default(),
            outer: None,
            counter: Mutex::default(),
            met: Mutex::default(),
        }
    }

    pub(super) fn inner(self: &Arc<Self>, team: &Team, within: TeamPath) -> Self {
        Self {
            recorder: Arc::clone(&self.recorder),
            team: team.clone(),
            within,
            hooks: [&team.0.hooks[..], &self.hooks].concat(),
            outer: Some(Arc::clone(self)),
            counter: Mutex::default(),
            met: Mutex::default(),
        }
    }

    pub(super) fn is_inner(&self) -> bool {
        self.outer.is_some()
    }

    pub(super) fn has_hook_at(&self, point: Point) -> bool {
        self.hooks.iter().any(|hook| hook.watches(point))
    }

    pub(super) fn declares_repeatable(&self, tool: &str) -> bool {
        self.ancestors().any(|scope| scope.team.0.repeatable.iter().any(|name| name == tool))
    }

    pub(super) fn counter(&self) -> MutexGuard<'_, UsageCounter> {
        self.counter.lock()
    }

    pub(super) fn count_usage(&self, usage: Usage) {
        for scope in self.ancestors() {
            scope.counter().usage += usage;
        }
    }

    pub(super) fn count_tool_call(&self, tool: &str, has_failed: bool) {
        // In revision 0 only a successful call could stop a chat. Its runs keep to that.
        if has_failed && self.recorder.history.revision() == 0 {
            return;
        }
        for scope in self.ancestors() {
            let mut counter = scope.counter();
            let tools = if has_failed { &mut counter.tools_failed } else { &mut counter.tools_run };
            tools.insert(tool.into());
        }
    }

    /// Counts what a restored chat had done.
    pub(super) fn count_checkpoint(&self, checkpoint: &Checkpoint) {
        self.count_usage(checkpoint.usage);
        for tool in &checkpoint.tools_run {
            self.count_tool_call(tool, false);
        }
        for tool in &checkpoint.tools_failed {
            self.count_tool_call(tool, true);
        }
    }

    /// Notes which stop conditions have held, so that inner chats can check this chat's budgets
    /// during the turn.
    pub(super) fn begin_turn(&self, checkpoint: &Checkpoint) {
        self.met.lock().clone_from(&checkpoint.met);
    }

    /// The stop of an outer team whose budget has been spent.
    pub(super) fn outer_budget_stop(&self) -> Option<Stop> {
        self.ancestors().skip(1).find_map(|scope| {
            let condition = scope.team.0.stop.as_ref()?;
            let input = StopInput { usage: scope.counter().usage, ..StopInput::default() };
            let mut met = scope.met.lock().clone();
            condition.evaluate(&input, &mut met);
            condition.stop(&met)
        })
    }

    /// This scope, and then each around it.
    fn ancestors(&self) -> impl Iterator<Item = &Self> {
        iter::successors(Some(self), |scope| scope.outer.as_deref())
    }
}
