//! What a run takes over from the earlier runs of its session.
//!
//! A team whose models see only the latest messages reads only the latest runs. So every few runs
//! store a snapshot of the state that the runs before them have left.

use std::mem;

use super::unfinished::UnfinishedTurn;
use crate::{
    journal::{
        ChatState, EarlierRuns, Entry, Header, History, Key, Record, SavedChat, SessionHistory,
        StateOwner, Store, StoreError,
    },
    team::{BoundedView, Team},
    types::{Changes, State, USER},
};

/// A snapshot is stored once this many runs have gone without one.
const RUNS_BETWEEN_SNAPSHOTS: usize = 16;
/// Runs of earlier revisions were told nothing of a turn that was cut short.
const REVISION_THAT_KEEPS_CALLS: u32 = 1;

/// The chat of a run before its first turn.
pub(super) fn initial_chat(
    team: &Team,
    earlier: &[History],
    run: &History,
) -> Result<ChatState, StoreError> {
    let mut session = SessionState::restore(team, earlier, &run.header)?;
    session.shared.apply(run.header.state.clone());
    Ok(ChatState::for_run(session.chat, run.task.clone(), &session.shared))
}

/// The shared state after a stored run's last finished turn.
///
/// # Errors
///
/// If the journal is damaged, or was read without the earlier runs of its session.
pub fn shared_state(team: &Team, history: &SessionHistory) -> Result<Changes, StoreError> {
    let mut chat = initial_chat(team, &history.earlier, &history.run)?;
    chat.restore(history.run.records())?;
    Ok(chat.shared.values())
}

/// Gives a new run the state that it is to start with, if that fits beside its session's.
pub(super) fn set_state(
    new: &mut Header,
    team: &Team,
    given: Changes,
    earlier: &[History],
) -> Result<(), StoreError> {
    if given.is_empty() {
        return Ok(());
    }
    let mut shared = SessionState::restore(team, earlier, new)?.shared.fork();
    for (key, value) in given {
        shared
            .set(&key, value, &team.0.secrets)
            .map_err(|error| StoreError::InvalidStart(format!("the run cannot start: {error}")))?;
    }
    new.state = shared.changes;
    Ok(())
}

/// Reads the runs before a new one, as far back as its team can see. They come oldest first.
pub(super) async fn read_earlier(
    store: &dyn Store,
    team: &Team,
    new: &Header,
) -> Result<Vec<History>, StoreError> {
    let mut runs = EarlierRuns::before(new);
    // This doubles after each check, so that all the checks together cost no more than two.
    let mut next_check = 1;
    while let Some(oldest) = runs.read_one_more(store).await? {
        let Some(views) = &team.0.bounded_views else { continue };
        if oldest.snapshot().is_none() || runs.len() < next_check {
            continue;
        }
        next_check = runs.len() * 2;
        let earlier = runs.oldest_first();
        let has_files = !team.writes_files() || has_local_workspace(earlier);
        if has_files && SessionState::restore(team, earlier, new)?.fills(views) {
            break;
        }
    }
    Ok(runs.into())
}

/// The files of a workspace in a bucket are known only from the records of all its runs.
fn has_local_workspace(earlier: &[History]) -> bool {
    let latest = earlier.iter().rfind(|run| run.header.workspace.is_some());
    latest.is_some_and(|run| run.header.workspace_key.is_none())
}

/// The snapshot that a new run is to store, if one is due.
pub(super) fn snapshot(
    team: &Team,
    earlier: &[History],
    new: &Header,
) -> Result<Option<Entry>, StoreError> {
    let runs_without = earlier.iter().rev().take_while(|run| run.snapshot().is_none()).count();
    if team.0.bounded_views.is_none() || runs_without < RUNS_BETWEEN_SNAPSHOTS {
        return Ok(None);
    }
    let SessionState { chat, shared } = SessionState::restore(team, earlier, new)?;
    let record = Record::Snapshot {
        state: chat.states(),
        shared: shared.changes,
        messages: chat.transcript().skipped() + chat.transcript().len(),
    };
    Ok(Some(Entry::new(&Key::ROOT, record)))
}

/// All that a session's earlier runs leave to the next.
struct SessionState {
    chat: SavedChat,
    /// Its `changes` are all those since the session began.
    shared: State,
}

impl SessionState {
    /// `earlier` must start with the session's first run, or else with one that has a snapshot.
    fn restore(team: &Team, earlier: &[History], next: &Header) -> Result<Self, StoreError> {
        let mut session = Self { chat: SavedChat::default(), shared: team.0.initial_state.fork() };
        if let Some(Record::Snapshot { state, shared, messages }) =
            earlier.first().and_then(History::snapshot)
        {
            session.chat = SavedChat::from_snapshot(state, *messages);
            session.shared.apply(shared.clone());
        } else if earlier.first().map_or(next, |oldest| &oldest.header).follows.is_some() {
            return Err(StoreError::damaged(&next.run, "the start of its conversation is missing"));
        }
        let successors = earlier.iter().skip(1).map(|run| &run.header).chain([next]);
        for (run, successor) in earlier.iter().zip(successors) {
            let unfinished = if successor.fingerprint.revision >= REVISION_THAT_KEEPS_CALLS {
                UnfinishedTurn::of(run)
            } else {
                UnfinishedTurn::default()
            };
            session.add_run(run, &unfinished)?;
        }
        Ok(session)
    }

    fn add_run(
        &mut self,
        run: &History,
        unfinished: &UnfinishedTurn<'_>,
    ) -> Result<(), StoreError> {
        self.shared.apply(run.header.state.clone());
        let Some(task) = unfinished.task(run) else { return Ok(()) };
        let mut chat = ChatState::for_run(mem::take(&mut self.chat), task, &self.shared);
        chat.restore_edited(run.records(), |turn, message| unfinished.withhold(turn, message))?;
        unfinished.add_to(&mut chat);
        self.shared.apply(mem::take(&mut chat.shared.changes));
        self.chat = chat.save().for_next_run();
        Ok(())
    }

    /// Whether its transcript holds every message that these views can show.
    fn fills(&self, views: &[BoundedView]) -> bool {
        let transcript = self.chat.transcript();
        // A swarm goes on with whoever spoke last.
        let has_speaker = transcript.iter().any(|message| message.source() != USER);
        let is_filled = |BoundedView { member, view }: &BoundedView| {
            let owner = member.clone().map(StateOwner::Member);
            view.is_filled_by(transcript, owner.and_then(|owner| self.chat.state_of(&owner)))
        };
        has_speaker && views.iter().all(is_filled)
    }
}
