//! What the steps of one chat share, and their way out to the chats around it.

use std::{
    collections::BTreeSet,
    iter,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use super::Recorder;
use crate::{Hook, Point, Stop, Team, Usage, message::Within, stop::Facts};

pub(crate) struct Room {
    pub(crate) recorder: Arc<Recorder>,
    pub(crate) team: Team,
    pub(crate) within: Within,
    /// The team's own, and then those of the teams around it, which so have the last word.
    pub(crate) hooks: Vec<Arc<dyn Hook>>,
    outer: Option<Arc<Room>>,
    meter: Mutex<Meter>,
}

/// What a chat has done, with the chats inside it.
#[derive(Clone, Default)]
pub(super) struct Meter {
    pub(super) usage: Usage,
    /// The tools that have run without error.
    pub(super) tools_run: BTreeSet<String>,
    /// Those of which a call has failed or was refused.
    pub(super) tools_failed: BTreeSet<String>,
    /// The stop conditions that had held by its last turn.
    pub(super) met: Vec<(usize, Stop)>,
}

impl Room {
    pub(super) fn outermost(recorder: Arc<Recorder>) -> Self {
        let team = recorder.team().clone();
        let (within, meter) = Default::default();
        Self { hooks: team.0.hooks.clone(), recorder, team, within, outer: None, meter }
    }

    pub(super) fn inner(self: &Arc<Self>, team: &Team, within: Within) -> Self {
        Self {
            recorder: Arc::clone(&self.recorder),
            team: team.clone(),
            within,
            hooks: [&team.0.hooks[..], &self.hooks].concat(),
            outer: Some(Arc::clone(self)),
            meter: Mutex::default(),
        }
    }

    pub(crate) fn watches(&self, point: Point) -> bool {
        self.hooks.iter().any(|hook| hook.watches(point))
    }

    pub(crate) fn declares_repeatable(&self, tool: &str) -> bool {
        self.outwards().any(|room| room.team.0.repeatable.iter().any(|name| name == tool))
    }

    pub(crate) fn spend(&self, usage: Usage) {
        self.outwards().for_each(|room| room.meter().usage += usage);
    }

    pub(crate) fn note_tool(&self, name: &str) {
        self.outwards().for_each(|room| _ = room.meter().tools_run.insert(name.into()));
    }

    pub(crate) fn note_failure(&self, tool: &str) {
        // Revision 0 read AutoGen's condition on a call as one on its success. Its runs keep to that.
        if self.recorder.past.header.provenance.revision > 0 {
            self.outwards().for_each(|room| _ = room.meter().tools_failed.insert(tool.into()));
        }
    }

    /// The stop of a team around this one, if the tokens spent so far bring it about.
    pub(super) fn outer_budget(&self) -> Option<Stop> {
        self.outwards().skip(1).find_map(|room| {
            let condition = room.team.0.stop.as_ref()?;
            let Meter { usage, mut met, .. } = room.meter().clone();
            condition.observe(&Facts { usage, ..Facts::default() }, &mut met);
            condition.verdict(&met)
        })
    }

    pub(super) fn is_inner(&self) -> bool {
        self.outer.is_some()
    }

    pub(super) fn meter(&self) -> MutexGuard<'_, Meter> {
        self.meter.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn outwards(&self) -> impl Iterator<Item = &Self> {
        iter::successors(Some(self), |room| room.outer.as_deref())
    }
}
