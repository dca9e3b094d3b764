//! All that changes in a chat. A live turn and one that is read back change it by the same code.

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
    sync::Arc,
};

use crate::{
    Content, Message, StopCondition, Transcript,
    journal::{Changes, Checkpoint, Key},
    message::{USER, Within},
    state::State,
};

/// One chat, from its opening to its stop.
pub(crate) struct Minutes {
    /// Its turns are under this key.
    pub(crate) key: Key,
    pub(crate) within: Within,
    pub(crate) transcript: Transcript,
    pub(crate) standing: Standing,
    /// Its changes are all those since the opening.
    pub(crate) shared: State,
    pub(crate) turns: u32,
    pub(crate) checkpoint: Checkpoint,
    /// Where its own messages start.
    opened_at: usize,
    /// Where those start that its `messages` condition counts.
    counted_from: usize,
}

/// What a team carries from one turn to the next, and from one chat to its next.
#[derive(Clone, Default)]
pub(crate) struct Standing {
    /// By the name that [`Owner`] gives.
    states: HashMap<String, State>,
    /// By member.
    nests: HashMap<Arc<str>, Nests>,
    /// Each member's previous message.
    previous: HashMap<Arc<str>, Message>,
    pub(crate) last_turn: Arc<[Part]>,
    /// Whether the last turn ended in a handoff by one of its own members.
    pub(crate) has_handoff: bool,
}

/// One member's part in a turn.
pub(crate) struct Part {
    pub(crate) member: Arc<str>,
    /// Its turns in a row.
    pub(crate) streak: u32,
    /// An inner team may have said nothing.
    pub(crate) last_message: Option<Message>,
}

/// A member's inner teams, by name.
pub(crate) type Nests = BTreeMap<String, Arc<Nest>>;

/// A team between two of its chats.
#[derive(Clone, Default)]
pub(crate) struct Nest {
    standing: Standing,
    /// Empty, unless it has a transcript of its own.
    transcript: Transcript,
    /// How many messages it had heard by then.
    heard: usize,
}

/// What one member's turn leaves behind.
pub(crate) struct Contribution {
    pub(crate) member: Arc<str>,
    pub(crate) messages: Vec<Message>,
    pub(crate) nests: Nests,
}

/// Whose state and steps these are.
pub(crate) enum Owner {
    Member(Arc<str>),
    Selector(usize),
}

impl Minutes {
    /// A chat about a new task, after whatever the team has been told before.
    pub(crate) fn of_task(key: Key, earlier: Option<&Nest>, task: Content, shared: &State) -> Self {
        let mut transcript = earlier.map(|nest| nest.transcript.clone()).unwrap_or_default();
        transcript.push_task(task);
        Self::of_chat(key, earlier, transcript, shared)
    }

    /// The outermost chat of a run. It takes the earlier transcript over, and so does not copy it.
    pub(super) fn after(mut earlier: Nest, task: Content, shared: &State) -> Self {
        let mut transcript = std::mem::take(&mut earlier.transcript);
        transcript.push_task(task);
        Self::of_chat(Key::default(), Some(&earlier), transcript, shared)
    }

    /// A chat that goes on from a transcript.
    pub(crate) fn of_chat(
        key: Key,
        earlier: Option<&Nest>,
        transcript: Transcript,
        shared: &State,
    ) -> Self {
        Self {
            within: key.within().into(),
            key,
            standing: earlier.map(|nest| nest.standing.clone()).unwrap_or_default(),
            shared: shared.fork(),
            turns: 0,
            checkpoint: Checkpoint::default(),
            opened_at: transcript.len(),
            counted_from: earlier.map_or(0, |nest| nest.heard).max(transcript.task_index()),
            transcript,
        }
    }

    /// The key of the turn that comes next.
    pub(crate) fn turn_key(&self) -> Key {
        self.key.child(self.turns + 1)
    }

    /// The messages of its own members.
    pub(crate) fn said(&self) -> &[Message] {
        &self.transcript[self.opened_at..]
    }

    /// The last of those that says more than a stop word, or else the last that is not blank.
    /// Agents are often told to answer first, and then to end the chat with that word alone.
    pub(crate) fn answer(&self, stop_words: &[String]) -> Option<&Content> {
        let says_more = |content: &&Content| {
            !content.images().is_empty() || !StopCondition::has_only(content.text(), stop_words)
        };
        let contents = || self.said().iter().map(Message::content);
        contents().rfind(says_more).or_else(|| contents().rfind(|content| !content.is_blank()))
    }

    pub(super) fn message_count(&self) -> usize {
        self.transcript.len().saturating_sub(self.counted_from)
    }

    pub(super) fn state_of(&self, owner: &Owner) -> State {
        self.standing.states.get(&owner.to_string()).map(State::fork).unwrap_or_default()
    }

    pub(super) fn nests_of(&self, member: &str) -> Nests {
        self.standing.nests.get(member).cloned().unwrap_or_default()
    }

    /// Whether a message is empty, or only repeats its speaker's previous one.
    pub(super) fn goes_nowhere(&self, message: &Message) -> bool {
        let repeats = |previous: &Message| {
            previous.content.text().trim() == message.content.text().trim()
                && previous.findings == message.findings
        };
        message.content.is_blank()
            || self.standing.previous.get(&message.source).is_some_and(repeats)
    }

    /// Takes in one whole turn.
    pub(super) fn apply(
        &mut self,
        contributions: Vec<Contribution>,
        states: &BTreeMap<String, Changes>,
        shared: &Changes,
    ) {
        let standing = &mut self.standing;
        let (began_at, mut parts) = (self.transcript.len(), Vec::new());
        standing.has_handoff = false;
        for Contribution { member, mut messages, nests } in contributions {
            if let Some(first) = messages.first_mut() {
                first.unseen += self.transcript.len() - began_at;
            }
            let last_message = messages.last().cloned();
            standing.has_handoff |= last_message.as_ref().is_some_and(|message| {
                message.within == self.within && message.handoff().is_some()
            });
            for message in messages {
                standing.previous.insert(Arc::clone(&message.source), message.clone());
                self.transcript.push(message);
            }
            if !nests.is_empty() {
                standing.nests.insert(Arc::clone(&member), nests);
            }
            let earlier = standing.last_turn.iter().find(|part| part.member == member);
            parts.push(Part {
                streak: earlier.map_or(1, |part| part.streak + 1),
                member,
                last_message,
            });
        }
        // The user's answer to a handoff leaves the pattern where it was.
        if parts.iter().all(|part| *part.member != *USER) {
            standing.last_turn = parts.into();
        }
        for (owner, changes) in states {
            standing.states.entry(owner.clone()).or_default().apply(changes.clone());
        }
        self.shared.apply(shared.clone());
        self.turns += 1;
    }

    /// Takes back the last turn, whose messages start at `first_message`. The chat is then over.
    pub(super) fn discard_turn(&mut self, first_message: usize) {
        self.transcript.truncate(first_message);
        self.turns -= 1;
    }

    /// For a team that has a transcript of its own.
    pub(crate) fn into_private_nest(self) -> Nest {
        Nest { standing: self.standing, heard: self.transcript.len(), transcript: self.transcript }
    }

    /// For a team that shares the transcript of the one around it, in which `member` is its name.
    pub(crate) fn into_contribution(self, member: Arc<str>) -> Contribution {
        let messages = self.said().to_vec();
        let nest = Nest { transcript: Transcript::default(), ..self.into_private_nest() };
        Contribution { nests: [(member.to_string(), Arc::new(nest))].into(), member, messages }
    }
}

impl Nest {
    /// One that has these states, and of whose earlier messages only the number is known.
    pub(super) fn of_snapshot(states: &BTreeMap<String, Changes>, messages: usize) -> Self {
        let mut nest = Self { transcript: Transcript::skipping(messages), ..Self::default() };
        for (owner, values) in states {
            nest.standing.states.entry(owner.clone()).or_default().apply(values.clone());
        }
        nest
    }

    pub(super) fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    pub(super) fn state_of(&self, owner: &Owner) -> Option<&State> {
        self.standing.states.get(&owner.to_string())
    }

    pub(super) fn states(&self) -> BTreeMap<String, Changes> {
        self.standing.states.iter().map(|(owner, state)| (owner.clone(), state.values())).collect()
    }

    /// For the next run of a conversation: its members remember, and its pattern starts again.
    pub(super) fn rested(mut self) -> Self {
        let Standing { mut states, nests, .. } = self.standing;
        states.retain(|owner, _| owner.starts_with('@'));
        // Their lists of changes would otherwise be copied into every later run.
        states.values_mut().for_each(|state| *state = state.fork());
        self.standing = Standing { states, nests, ..Standing::default() };
        self
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Member(name) => write!(formatter, "@{name}"),
            Self::Selector(index) => write!(formatter, "select.{index}"),
        }
    }
}
