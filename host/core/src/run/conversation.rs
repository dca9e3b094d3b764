//! What a run takes over from the earlier runs of its conversation.
//!
//! A team whose models see only the latest messages reads only the latest runs. Every few runs
//! therefore store a snapshot of the state that the runs before them have left.

use super::{Minutes, Nest, Owner, unfinished::Unfinished};
use crate::{
    Team,
    journal::{Entry, Header, Key, Past, Record, Store, StoreError},
    message::USER,
    state::State,
};

/// A snapshot is stored once this many runs have gone without one.
const RUNS_BETWEEN_SNAPSHOTS: usize = 16;
/// Runs of earlier revisions were told nothing of a turn that was cut short.
const REVISION_THAT_KEEPS_CALLS: u32 = 1;

/// All that some runs leave to the next.
struct Carried {
    chat: Nest,
    /// Its changes are all those since the conversation began.
    shared: State,
}

impl Carried {
    /// `earlier` starts with the conversation's first run, or else with one that has a snapshot.
    fn of(earlier: &[Past], next: &Header, initial: &State) -> Result<Self, StoreError> {
        let mut carried = Self { chat: Nest::default(), shared: initial.fork() };
        if let Some(Record::Snapshot { state, shared, messages }) =
            earlier.first().and_then(Past::snapshot)
        {
            carried.chat = Nest::of_snapshot(state, *messages);
            carried.shared.apply(shared.clone());
        } else if earlier.first().map_or(next, |oldest| &oldest.header).follows.is_some() {
            return Err(StoreError::damaged(&next.run, "the start of its conversation is missing"));
        }
        let followers = earlier.iter().skip(1).map(|past| &past.header).chain([next]);
        for (past, follower) in earlier.iter().zip(followers) {
            let unfinished = if follower.provenance.revision >= REVISION_THAT_KEEPS_CALLS {
                Unfinished::of(past)
            } else {
                Unfinished::default()
            };
            carried = carried.after(past, &unfinished)?;
        }
        Ok(carried)
    }

    fn after(mut self, past: &Past, unfinished: &Unfinished<'_>) -> Result<Self, StoreError> {
        let Some(task) = unfinished.task(past) else { return Ok(self) };
        let mut minutes = Minutes::after(self.chat, task, &self.shared);
        minutes.restore_with(past, |turn, message| unfinished.withhold(turn, message))?;
        unfinished.add_to(&mut minutes);
        self.shared.apply(std::mem::take(&mut minutes.shared.changes));
        Ok(Self { chat: minutes.into_private_nest().rested(), shared: self.shared })
    }

    /// Whether it holds all that any of the team's models can see.
    fn is_enough_for(&self, team: &Team) -> bool {
        let Some(windows) = &team.0.windows else { return false };
        let transcript = self.chat.transcript();
        // A swarm goes on with whoever spoke last.
        let has_speaker = transcript.iter().any(|message| message.source() != USER);
        has_speaker
            && windows.iter().all(|(member, view)| {
                let owner = member.clone().map(Owner::Member);
                let state = owner.and_then(|owner| self.chat.state_of(&owner));
                view.sees_only(transcript, state)
            })
    }
}

impl Minutes {
    /// The chat of a run as it opens, after the earlier runs of its conversation.
    pub(super) fn of_run(earlier: &[Past], run: &Past, shared: &State) -> Result<Self, StoreError> {
        let carried = Carried::of(earlier, &run.header, shared)?;
        Ok(Self::after(carried.chat, run.task.clone(), &carried.shared))
    }
}

/// Reads the runs before a new one, as far back as its team can see. They come oldest first.
pub(super) async fn read_earlier(
    store: &dyn Store,
    team: &Team,
    new: &Header,
) -> Result<Vec<Past>, StoreError> {
    let mut runs = new.earlier_runs();
    // Doubled after each check, so that all the checks together cost no more than two.
    let mut next_check = 1;
    while let Some(oldest) = runs.read_one_more(store).await? {
        if team.0.windows.is_none() || oldest.snapshot().is_none() || runs.len() < next_check {
            continue;
        }
        next_check = runs.len() * 2;
        let earlier = runs.oldest_first();
        let has_files = !team.writes_files() || has_local_workspace(earlier);
        if has_files && Carried::of(earlier, new, &team.0.state)?.is_enough_for(team) {
            break;
        }
    }
    Ok(runs.into())
}

/// The files of a workspace in a bucket are known only from the records of all its runs.
fn has_local_workspace(earlier: &[Past]) -> bool {
    let latest = earlier.iter().rfind(|past| past.header.workspace.is_some());
    latest.is_some_and(|past| past.header.depot.is_none())
}

/// The snapshot that a new run is to store, if one is due.
pub(super) fn snapshot(
    team: &Team,
    earlier: &[Past],
    new: &Header,
) -> Result<Option<Entry>, StoreError> {
    let without = earlier.iter().rev().take_while(|past| past.snapshot().is_none()).count();
    if team.0.windows.is_none() || without < RUNS_BETWEEN_SNAPSHOTS {
        return Ok(None);
    }
    let Carried { chat, shared } = Carried::of(earlier, new, &team.0.state)?;
    let record = Record::Snapshot {
        state: chat.states(),
        shared: shared.changes,
        messages: chat.transcript().skipped() + chat.transcript().len(),
    };
    Ok(Some(Entry { key: Key::default(), record }))
}
