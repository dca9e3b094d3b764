//! What a session keeps of a turn that was cut short.
//!
//! Its calls may have had effects, so the next run is told of them. Anything that made a provider
//! reject a request is left out, because every later request would be rejected too.

use std::sync::Arc;

use crate::{
    engine::OUTCOME_UNKNOWN,
    journal::{ChatState, Entry, History, Key, Record, ToolStart},
    types::{Content, Ending, Message, ModelReply, ToolCall, ToolOutput, ToolRound, wire_name},
};

const WITHHELD: &str = "[This is left out, because the model's provider rejected it.]";

/// The last turn of a run, if it was begun and never committed.
#[derive(Default)]
pub(super) struct UnfinishedTurn<'a> {
    /// In the order begun.
    calls: Vec<StartedCall<'a>>,
    /// The turn whose messages a provider rejected. Turn 0 is the task.
    rejected_turn: Option<u32>,
}

struct StartedCall<'a> {
    key: &'a Key,
    start: &'a ToolStart,
    output: Option<&'a ToolOutput>,
    /// Whether a provider rejected its result.
    is_rejected: bool,
}

impl<'a> UnfinishedTurn<'a> {
    pub(super) fn of(run: &'a History) -> Self {
        let entries = run.unfinished_turn();
        let mut unfinished = Self { calls: calls(entries), rejected_turn: None };
        for Entry { key, record } in entries {
            if matches!(record, Record::Rejected(_))
                && run.request(key).is_some_and(|sent| sent.is_rejected)
            {
                unfinished.mark_rejected(run, &key.speaker());
            }
        }
        unfinished
    }

    /// A provider does not say what it objects to, so this blames the newest part of the request.
    fn mark_rejected(&mut self, run: &History, speaker: &Key) {
        let own: Vec<_> = run.under(speaker).collect();
        let has_own_input = own
            .iter()
            .any(|entry| matches!(entry.record, Record::ToolStarted(_) | Record::Committed(_)));
        if !has_own_input {
            self.rejected_turn = Some(run.turns());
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
    pub(super) fn task(&self, run: &History) -> Option<Content> {
        match self.rejected_turn {
            Some(0) if self.calls.is_empty() => None,
            Some(0) => Some(WITHHELD.into()),
            _ => Some(run.task.clone()),
        }
    }

    /// Takes out of a committed message what a provider has rejected.
    pub(super) fn withhold(&self, turn: u32, message: &mut Message) {
        if self.rejected_turn != Some(turn) {
            return;
        }
        message.content = WITHHELD.into();
        message.tool_summary = Content::default();
        message.opaque = None;
        // Text after the last round shows that a model has accepted that round's results.
        if !message.ending.is_text()
            && let Some(last) = Arc::make_mut(&mut message.rounds).last_mut()
        {
            last.outputs.iter_mut().for_each(|output| output.content = WITHHELD.into());
        }
    }

    /// Adds a message for each agent that made calls, and the calls' changes of the shared state.
    pub(super) fn add_to(&self, chat: &mut ChatState) {
        let mut by_agent = Vec::<Vec<&StartedCall<'_>>>::new();
        for call in &self.calls {
            match by_agent.iter_mut().find(|calls| calls[0].has_same_caller(call)) {
                Some(calls) => calls.push(call),
                None => by_agent.push(vec![call]),
            }
        }
        // The team's own members come last, as they do in a whole turn.
        by_agent.sort_by_key(|calls| std::cmp::Reverse(calls[0].key.within().len()));
        let turn = chat.turns + 1;
        let messages = by_agent.iter().map(|calls| message(calls, turn));
        chat.add_turn(messages.map(|message| (message.source.clone(), vec![message])).collect());

        // What a script's tools set is kept only if the script itself finishes.
        let direct = self.calls.iter().filter(|call| call.start.parent.is_none());
        for output in direct.filter_map(|call| call.output) {
            chat.shared.apply(output.shared.clone());
        }
    }
}

/// The calls that reached their tools. A finished call stands for those made inside it.
fn calls(entries: &[Entry]) -> Vec<StartedCall<'_>> {
    let mut calls = Vec::<StartedCall<'_>>::new();
    for Entry { key, record } in entries {
        match record {
            Record::ToolStarted(start) if !start.refused => {
                calls.retain(|earlier| !earlier.is_open_at(key));
                calls.push(StartedCall { key, start, output: None, is_rejected: false });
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
fn message(calls: &[&StartedCall<'_>], turn: u32) -> Message {
    let member = calls[0].start.source.as_str().into();
    let list: Vec<_> = calls.iter().map(|call| call.summary()).collect();
    let content = format!("[This turn was cut short after these calls: {}.]", list.join(", "));
    let rounds = calls.iter().map(|call| call.round()).collect();
    let within = calls[0].key.within().into();
    Message::new(member, within, turn, content.into()).with_rounds(rounds, Ending::Results)
}

impl StartedCall<'_> {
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

    fn round(&self) -> ToolRound {
        let mut output = self.output.cloned().unwrap_or_else(|| ToolOutput::error(OUTCOME_UNKNOWN));
        if self.is_rejected && self.output.is_some() {
            output.content = format!("The call was made. {WITHHELD}").into();
        }
        let mut call = ToolCall::new(wire_name(&self.start.name), self.start.arguments.clone());
        call.id.clone_from(&self.start.id);
        ToolRound {
            reply: ModelReply { calls: vec![call], ..Default::default() },
            outputs: vec![output],
        }
    }
}
