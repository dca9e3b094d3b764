//! What a conversation keeps of a turn that was cut short.
//!
//! Its calls may have had effects, so the next run is told of them. Whatever made a provider reject
//! a request is left out, or it would have every later request rejected too.

use std::sync::Arc;

use super::{Contribution, Minutes, Nests};
use crate::{
    Content, Message, ModelReply, ToolCall, ToolOutput,
    journal::{Changes, Ending, Entry, Key, Past, Record, ToolStarted},
    message::Round,
    tool::{OUTCOME_UNKNOWN, wire_name},
};

const WITHHELD: &str = "[This is left out, because the model's provider rejected it.]";

/// The last turn of a run, if it was begun and never committed.
#[derive(Default)]
pub(super) struct Unfinished<'a> {
    /// In the order begun.
    calls: Vec<Call<'a>>,
    /// The turn whose messages a provider rejected. Turn 0 is the task.
    rejected_turn: Option<u32>,
}

struct Call<'a> {
    key: &'a Key,
    start: &'a ToolStarted,
    output: Option<&'a ToolOutput>,
    /// Whether a provider rejected its result.
    is_rejected: bool,
}

impl<'a> Unfinished<'a> {
    pub(super) fn of(past: &'a Past) -> Self {
        let entries = past.this_turn();
        let mut unfinished = Self { calls: calls(entries), rejected_turn: None };
        for Entry { key, record } in entries {
            if matches!(record, Record::Rejected { .. }) && past.is_rejected(key) {
                unfinished.mark_rejected(past, &key.speaker());
            }
        }
        unfinished
    }

    /// A provider does not say what it objects to, so this blames the newest part of the request.
    fn mark_rejected(&mut self, past: &Past, speaker: &Key) {
        let own = past.under(speaker);
        let has_own_input = own
            .iter()
            .any(|entry| matches!(entry.record, Record::ToolStarted(_) | Record::Committed(_)));
        if !has_own_input {
            self.rejected_turn = Some(past.turns());
            return;
        }
        let last_round = own.iter().rfind(
            |entry| matches!(&entry.record, Record::Replied(last) if !last.reply.calls.is_empty()),
        );
        let newest = last_round.map_or(speaker, |entry| &entry.key);
        for call in &mut self.calls {
            call.is_rejected |= call.key.is_under(newest);
        }
    }

    /// The run's task as later runs see it. `None` if it was rejected before anything came of it.
    pub(super) fn task(&self, past: &Past) -> Option<Content> {
        match self.rejected_turn {
            Some(0) if self.calls.is_empty() => None,
            Some(0) => Some(WITHHELD.into()),
            _ => Some(past.task.clone()),
        }
    }

    /// Takes out of a committed message what a provider has rejected.
    pub(super) fn withhold(&self, turn: u32, message: &mut Message) {
        if self.rejected_turn != Some(turn) {
            return;
        }
        message.content = WITHHELD.into();
        message.findings = Content::default();
        message.opaque = None;
        // Words after the last round show that a model has accepted that round's results.
        if !message.ending.is_words()
            && let Some(last) = Arc::make_mut(&mut message.rounds).last_mut()
        {
            last.outputs.iter_mut().for_each(|output| output.content = WITHHELD.into());
        }
    }

    /// Adds a message for each agent that made calls, and the calls' changes of the shared state.
    pub(super) fn add_to(&self, minutes: &mut Minutes) {
        let mut by_agent = Vec::<Vec<&Call<'_>>>::new();
        for call in &self.calls {
            match by_agent.iter_mut().find(|calls| calls[0].has_same_caller(call)) {
                Some(calls) => calls.push(call),
                None => by_agent.push(vec![call]),
            }
        }
        // The team's own members come last, as they do in a whole turn.
        by_agent.sort_by_key(|calls| std::cmp::Reverse(calls[0].key.within().len()));
        let turn = minutes.turns + 1;
        let contributions = by_agent.iter().map(|calls| contribution(calls, turn)).collect();

        // What a script's tools set is kept only if the script itself finishes.
        let direct = self.calls.iter().filter(|call| call.start.parent.is_none());
        let shared: Changes = direct
            .filter_map(|call| call.output)
            .flat_map(|output| output.shared.clone())
            .collect();
        minutes.apply(contributions, &Default::default(), &shared);
    }
}

/// The calls that reached their tools. A finished call stands for those made inside it.
fn calls(entries: &[Entry]) -> Vec<Call<'_>> {
    let mut calls = Vec::<Call<'_>>::new();
    for Entry { key, record } in entries {
        match record {
            Record::ToolStarted(start) if !start.refused => {
                calls.retain(|earlier| !earlier.is_open_at(key));
                calls.push(Call { key, start, output: None, is_rejected: false });
            }
            Record::ToolFinished { output, .. } => {
                calls.retain(|inner| inner.key == key || !inner.key.is_under(key));
                if let Some(call) = calls.iter_mut().find(|call| call.is_open_at(key)) {
                    call.output = Some(output);
                }
            }
            _ => {}
        }
    }
    calls
}

/// The agent's own model sees the calls whole. The others learn only what was called.
fn contribution(calls: &[&Call<'_>], turn: u32) -> Contribution {
    let member: Arc<str> = calls[0].start.source.as_str().into();
    let list: Vec<_> = calls.iter().map(|call| call.summary()).collect();
    let content = format!("[This turn was cut short after these calls: {}.]", list.join(", "));
    let rounds = calls.iter().map(|call| call.round()).collect();
    let within = calls[0].key.within().into();
    let message = Message::new(Arc::clone(&member), within, turn, content.into());
    let messages = vec![message.after(rounds, Ending::Results, None)];
    Contribution { member, messages, nests: Nests::new() }
}

impl Call<'_> {
    fn is_open_at(&self, key: &Key) -> bool {
        self.key == key && self.output.is_none()
    }

    fn has_same_caller(&self, other: &Self) -> bool {
        self.start.source == other.start.source && self.key.within() == other.key.within()
    }

    fn summary(&self) -> String {
        let outcome = match self.output {
            Some(output) if output.is_error => "failed",
            Some(_) => "done",
            None => "outcome unknown",
        };
        format!("{} ({outcome})", self.start.name)
    }

    fn round(&self) -> Round {
        let mut output = self.output.cloned().unwrap_or_else(|| ToolOutput::error(OUTCOME_UNKNOWN));
        if self.is_rejected && self.output.is_some() {
            output.content = format!("The call was made. {WITHHELD}").into();
        }
        let mut call = ToolCall::new(wire_name(&self.start.name), self.start.arguments.clone());
        call.id.clone_from(&self.start.id);
        Round {
            reply: ModelReply { calls: vec![call], ..Default::default() },
            outputs: vec![output],
        }
    }
}
