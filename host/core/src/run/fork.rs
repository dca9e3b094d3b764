//! Starts a new run from the earlier turns of a stored one.
//!
//! The fork's journal begins with copies of those turns, and it then goes on as a resumed run does.

mod files;
mod options;

use super::{
    Run, RunServices, Submission, start,
    task::{self, ClaimedRun, Placement},
};
use crate::{
    journal::{Entry, ForkOrigin, Header, History, Key, Record, SessionHistory, SessionLink},
    team::Team,
    types::text::{counted, quoted, shorten},
};

pub use options::ForkOptions;

/// Why a run cannot be forked as asked.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ForkError {
    /// The turn is 0, or later than the one that would come next.
    #[error("the run has {}, so a fork can start at turn 1 to {}", counted(*.turns, "turn"), .turns + 1)]
    NoSuchTurn {
        /// How many turns the run has finished.
        turns: u32,
    },
    /// The task is to be replaced, but turns that answer it are kept.
    #[error("only a fork at turn 1 can have another task")]
    TaskIsKept,
    /// The speaker is not in the team.
    #[error("the team has no member `{}`; it has {}", shorten(.name, 100), quoted(.members))]
    NoSuchSpeaker {
        /// The name that was given.
        name: String,
        /// The team's members.
        members: Vec<String>,
    },
    /// The run was read without the earlier runs of its session.
    #[error("the run was read without its conversation")]
    Incomplete,
    /// The run's files and variables cannot be had as they were at that turn. The text says why.
    #[error("the run's files cannot be had as they were at that turn: {0}")]
    Files(String),
}

/// Starts a fork of `source` with the team as it is now. Its id derives from `seed`.
///
/// # Errors
///
/// If the options do not fit the run or the team, or the files of that turn are gone.
pub async fn fork(
    team: &Team,
    source: &SessionHistory,
    options: ForkOptions,
    services: RunServices,
    seed: [u8; 32],
) -> Result<Run, ForkError> {
    check(team, source, &options)?;
    let ForkOptions { turn, task, message, speaker, session, mut for_task } = options;
    let secrets = &team.0.secrets;
    let kept = kept_turns(&source.run, turn);
    let origin = ForkOrigin {
        run: source.id().into(),
        turn,
        // The header and the task come first.
        kept_entries: 2 + kept.len(),
        speaker,
        earlier: source.earlier.iter().map(without_inherited).collect(),
    };
    let mut header = Header {
        user: source.header().user.clone(),
        forked: Some(origin.into()),
        state: source.header().state.clone(),
        variables: source.header().variables.clone(),
        ..start::new_header(team, &seed, source.header().seed.clone(), session)
    };
    if team.writes_files() {
        files::copy(source, turn, &mut header, &services).await?;
        if header.workspace_key.is_some() {
            // The files are in place already, and this has them uploaded.
            for_task.prepare_workspace = Some(Box::new(|_| Ok(())));
        }
    }

    let link = start::session_name(&header).map(|session| SessionLink { session, follows: None });
    let task = match task {
        Some(text) => source.task().with_text(&secrets.redact(text)),
        None => source.task().clone(),
    };
    let mut run = History::new(header, task);
    run.extend(kept);
    run.extend(message.map(|message| {
        let content = secrets.redact_content(message);
        Entry::new(&Key::ROOT.child(turn), Record::UserMessage { turn: turn - 1, content })
    }));
    let first_entries = [&run.entries()[..1], run.own_entries()].concat();
    let history = SessionHistory { run: run.into(), earlier: source.earlier.clone() };
    Ok(task::spawn(team.clone(), history.id().into(), for_task, async move {
        let workspace = services.workspace_of(&history)?;
        let journal = services.store.create(history.id(), link, history.run.entries()).await?;
        let placement = Placement::new(services, journal, Submission::New);
        Ok(ClaimedRun { history, placement, workspace, first_entries })
    }))
}

fn check(team: &Team, source: &SessionHistory, options: &ForkOptions) -> Result<(), ForkError> {
    let turns = source.run.turns();
    if !(1..=turns + 1).contains(&options.turn) {
        return Err(ForkError::NoSuchTurn { turns });
    }
    if options.task.is_some() && options.turn != 1 {
        return Err(ForkError::TaskIsKept);
    }
    if let Some(name) = &options.speaker
        && team.member(name).is_none()
    {
        let members = team.members().map(|member| member.name().into()).collect();
        return Err(ForkError::NoSuchSpeaker { name: name.clone(), members });
    }
    if !source.is_whole() {
        return Err(ForkError::Incomplete);
    }
    Ok(())
}

/// Copies the entries of the turns before `turn`.
fn kept_turns(source: &History, turn: u32) -> Vec<Entry> {
    let is_kept = |entry: &&Entry| {
        let is_earlier = entry.key.turn().is_some_and(|number| (1..turn).contains(&number));
        // An upload names objects that go when the source does.
        is_earlier && !matches!(entry.record, Record::FilesUploaded { .. })
    };
    let mut kept: Vec<_> = source.entries().iter().filter(is_kept).cloned().collect();
    // A fork after the last turn is meant to go on, so the words that ended its source count no more.
    if turn > source.turns() {
        let last_turn = Key::ROOT.child(turn - 1);
        for entry in kept.iter_mut().filter(|entry| entry.key == last_turn) {
            if let Record::Committed(last) = &mut entry.record {
                last.checkpoint.met.clear();
                last.checkpoint.idle_turns = 0;
            }
        }
    }
    kept
}

/// Copies a journal. If it is a fork's, the journals that it holds are copied beside it, not in it.
fn without_inherited(run: &History) -> Vec<Entry> {
    let mut entries = run.entries().to_vec();
    if let Record::Started(Header { forked: Some(origin), .. }) = &mut entries[0].record {
        origin.earlier.clear();
    }
    entries
}
