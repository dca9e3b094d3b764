//! The state that a chat's committed turns add up to.

mod apply;

use std::{
    collections::{BTreeMap, HashMap},
    fmt, mem,
    sync::Arc,
};

use super::{Checkpoint, Key};
use crate::types::{
    Changes, Content, Ending, LastSpeaker, Message, State, Stop, TeamPath, Transcript,
    has_only_stop_words,
};

/// One chat, from its start to its stop. [`apply`](Self::apply) moves it on by a turn.
pub(crate) struct ChatState {
    /// Its turns are under this key.
    pub(crate) key: Key,
    pub(crate) within: TeamPath,
    pub(crate) transcript: Transcript,
    pub(crate) team: TeamState,
    /// Its `changes` are all those since this chat started.
    pub(crate) shared: State,
    pub(crate) turns: u32,
    pub(crate) checkpoint: Checkpoint,
    /// Why the chat is complete, if a [`Completion`](super::Completion) says so.
    pub(crate) completion: Option<String>,
    plan: Option<Plan>,
    /// The index of its first own message in the transcript.
    first_own: usize,
    /// The index of the first message that its `messages` stop condition counts.
    first_counted: usize,
    /// For each message that the user has sent, how many turns were finished by then.
    user_message_turns: Vec<u32>,
    /// How many messages new plans have removed from the transcript.
    discarded: usize,
    /// How many of its messages were [directions](crate::types::Ending::is_direction).
    directions: usize,
}

/// A planner's work on one request, from its first plan to its answer.
struct Plan {
    lead: Arc<str>,
    /// The index of the plan's message in the transcript.
    start: usize,
}

/// What a team carries from one turn to the next, and from one chat to its next.
#[derive(Clone, Default)]
pub(crate) struct TeamState {
    /// By [`StateOwner`], as text.
    states: HashMap<String, State>,
    /// By member.
    saved_chats: HashMap<Arc<str>, SavedChats>,
    /// Each member's latest message.
    latest_messages: HashMap<Arc<str>, Message>,
    pub(crate) last_speakers: Arc<[LastSpeaker]>,
    /// Whether the last turn ended in a handoff by one of the team's own members.
    pub(crate) has_handoff: bool,
}

/// What a team remembers between two of its chats.
#[derive(Clone, Default)]
pub(crate) struct SavedChat {
    team: TeamState,
    /// Empty if the team shares the transcript of the chat around it.
    transcript: Transcript,
    /// How many messages it had seen when its chat stopped.
    messages_seen: usize,
}

/// The saved chats of one member's inner team or subagents, by name.
pub(crate) type SavedChats = BTreeMap<String, Arc<SavedChat>>;

/// Whose private state this is. As text, it is a key of a turn's record.
pub(crate) enum StateOwner {
    Member(Arc<str>),
    /// By its index among the team's selectors.
    Selector(usize),
}

impl ChatState {
    /// Starts a chat about a new task, after the messages of the team's earlier chats.
    pub(crate) fn for_task(
        key: Key,
        saved: Option<&SavedChat>,
        task: Content,
        shared: &State,
    ) -> Self {
        let mut transcript = saved.map(|saved| saved.transcript.clone()).unwrap_or_default();
        transcript.push_task(task);
        Self::for_transcript(key, saved, transcript, shared)
    }

    /// The outermost chat of a run. It takes the earlier transcript by value, to avoid a copy.
    pub(crate) fn for_run(mut saved: SavedChat, task: Content, shared: &State) -> Self {
        let mut transcript = mem::take(&mut saved.transcript);
        transcript.push_task(task);
        Self::for_transcript(Key::ROOT, Some(&saved), transcript, shared)
    }

    /// A chat that continues a transcript.
    pub(crate) fn for_transcript(
        key: Key,
        saved: Option<&SavedChat>,
        transcript: Transcript,
        shared: &State,
    ) -> Self {
        let messages_seen = saved.map_or(0, |saved| saved.messages_seen);
        Self {
            within: key.within().into(),
            key,
            team: saved.map(|saved| saved.team.clone()).unwrap_or_default(),
            shared: shared.fork(),
            turns: 0,
            checkpoint: Checkpoint::default(),
            completion: None,
            plan: None,
            discarded: 0,
            directions: 0,
            first_own: transcript.len(),
            first_counted: messages_seen.max(transcript.task_index()),
            user_message_turns: Vec::new(),
            transcript,
        }
    }

    /// The key of the turn that comes next.
    pub(crate) fn turn_key(&self) -> Key {
        self.key.child(self.turns + 1)
    }

    /// The messages that were added in this chat.
    pub(crate) fn own_messages(&self) -> &[Message] {
        &self.transcript[self.first_own..]
    }

    /// Whether a planner's lead has made a plan, and has not answered since.
    pub(crate) fn has_plan(&self) -> bool {
        self.plan.is_some()
    }

    /// The stop with which this chat's lead has just left the work unfinished.
    pub(crate) fn stop_by_lead(&self) -> Option<&Stop> {
        let last = self.own_messages().last().filter(|last| last.within == self.within)?;
        if let Ending::Unfinished(stop) = &last.ending { Some(stop) } else { None }
    }

    /// The last own message that says more than a stop word, or else the last that is not blank.
    ///
    /// Agents are often told to answer first, and then to end the chat with that word alone.
    pub(crate) fn answer(&self, stop_words: &[String]) -> Option<&Content> {
        let says_more = |content: &&Content| {
            !content.images().is_empty() || !has_only_stop_words(content.text(), stop_words)
        };
        let contents = || {
            let messages = self.own_messages().iter();
            messages.filter(|message| !message.ending.is_direction()).map(Message::content)
        };
        contents().rfind(says_more).or_else(|| contents().rfind(|content| !content.is_blank()))
    }

    /// How many messages count toward its `messages` stop condition. Those that the user sends do not.
    pub(crate) fn message_count(&self) -> usize {
        let uncounted = self.directions + self.user_message_turns.len();
        (self.transcript.len() + self.discarded).saturating_sub(self.first_counted + uncounted)
    }

    pub(crate) fn state_of(&self, owner: &StateOwner) -> State {
        self.team.states.get(&owner.to_string()).map(State::fork).unwrap_or_default()
    }

    pub(crate) fn saved_chats_of(&self, member: &str) -> SavedChats {
        self.team.saved_chats.get(member).cloned().unwrap_or_default()
    }

    /// Whether a message is empty, or only repeats its speaker's previous one.
    pub(crate) fn is_idle(&self, message: &Message) -> bool {
        if message.content.is_blank() {
            return true;
        }
        let Some(previous) = self.team.latest_messages.get(&message.source) else { return false };
        previous.content.text().trim() == message.content.text().trim()
            && previous.tool_summary == message.tool_summary
    }

    /// Saves the chat of a team that has a transcript of its own.
    pub(crate) fn save(self) -> SavedChat {
        let messages_seen = self.transcript.len();
        SavedChat { team: self.team, transcript: self.transcript, messages_seen }
    }
}

impl TeamState {
    fn apply_changes(&mut self, changes_by_owner: &BTreeMap<String, Changes>) {
        for (owner, changes) in changes_by_owner {
            self.states.entry(owner.clone()).or_default().apply(changes.clone());
        }
    }
}

impl SavedChat {
    /// A saved chat that has these states, and only the count of its messages.
    pub(crate) fn from_snapshot(states: &BTreeMap<String, Changes>, messages: usize) -> Self {
        let mut saved = Self { transcript: Transcript::skipping(messages), ..Self::default() };
        saved.team.apply_changes(states);
        saved
    }

    pub(crate) fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    pub(crate) fn state_of(&self, owner: &StateOwner) -> Option<&State> {
        self.team.states.get(&owner.to_string())
    }

    pub(crate) fn states(&self) -> BTreeMap<String, Changes> {
        self.team.states.iter().map(|(owner, state)| (owner.clone(), state.values())).collect()
    }

    /// Prepares it for the session's next run. Members keep their state, and the pattern restarts.
    pub(crate) fn for_next_run(mut self) -> Self {
        let TeamState { mut states, saved_chats, .. } = self.team;
        states.retain(|owner, _| owner.starts_with('@'));
        for state in states.values_mut() {
            // Its list of changes would otherwise be copied into every later run.
            *state = state.fork();
        }
        self.team = TeamState { states, saved_chats, ..TeamState::default() };
        self
    }
}

impl fmt::Display for StateOwner {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Member(name) => write!(formatter, "@{name}"),
            Self::Selector(index) => write!(formatter, "select.{index}"),
        }
    }
}
