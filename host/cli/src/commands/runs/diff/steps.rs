//! Reduces a run to what its agents said and did, so that two runs can be compared.

use folkmoot_core::types::USER;
use folkmoot_host::{Content, Event};
use serde::Serialize;

/// A message, a tool call or a tool's result, without the ids and times that always differ.
#[derive(Clone, PartialEq, Serialize)]
pub(super) struct Step {
    /// The turn of the outermost team.
    pub(super) turn: u32,
    /// Who did what, such as `PM calls add`.
    pub(super) action: String,
    pub(super) text: String,
    /// The same text with other images is another step.
    #[serde(skip)]
    content: Content,
}

/// Returns each run's first step that the other did not take. Both are `None` if there is none.
///
/// The order within a turn is ignored, because parallel calls and speakers finish in any order.
pub(super) fn first_difference(a: &[Event], b: &[Event]) -> [Option<Step>; 2] {
    let a = steps(a);
    let b = steps(b);
    let same_turn = |one: &Step, other: &Step| one.turn == other.turn;
    let mut a_turns = a.chunk_by(same_turn);
    let mut b_turns = b.chunk_by(same_turn);
    loop {
        let a_turn = a_turns.next().unwrap_or_default();
        let b_turn = b_turns.next().unwrap_or_default();
        let parting = [first_unmatched(a_turn, b_turn), first_unmatched(b_turn, a_turn)];
        if a_turn.is_empty() || parting.iter().any(Option::is_some) {
            return parting;
        }
    }
}

/// Each of `others` matches at most one of `steps`.
fn first_unmatched(steps: &[Step], others: &[Step]) -> Option<Step> {
    let mut unmatched = Vec::from_iter(others);
    for step in steps {
        let Some(index) = unmatched.iter().position(|other| *other == step) else {
            return Some(step.clone());
        };
        unmatched.remove(index);
    }
    None
}

fn steps(events: &[Event]) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut current_turn = 0;
    for event in events {
        match event {
            Event::SpeakerSelected { turn, within, .. } if within.is_empty() => {
                current_turn = *turn
            }
            // After the task, a message from the user belongs to the turn that it precedes.
            Event::Message { source, turn, within, .. }
                if source == USER && within.is_empty() && !steps.is_empty() =>
            {
                current_turn = turn + 1;
            }
            _ => {}
        }
        if let Some((action, content)) = describe(event) {
            steps.push(Step { turn: current_turn, action, text: content.text().into(), content });
        }
    }
    steps
}

fn describe(event: &Event) -> Option<(String, Content)> {
    Some(match event {
        Event::Message { source, content, handoff: Some(to), .. } => {
            (format!("{source} hands off to {to}"), content.clone())
        }
        Event::Message { source, content, .. } => (source.clone(), content.clone()),
        // A later attempt only repeats a call that a crash had cut short.
        Event::ToolCall { source, name, arguments, attempt: ..=1, .. } => {
            let mut arguments = arguments.clone();
            arguments.sort_all_objects();
            (format!("{source} calls {name}"), arguments.to_string().into())
        }
        Event::ToolResult { name, content, is_error: true, .. } => {
            (format!("{name} fails"), content.clone())
        }
        Event::ToolResult { name, content, .. } => (format!("{name} returns"), content.clone()),
        _ => return None,
    })
}
