//! Reduces a run to what its agents said and did, so that two runs can be compared.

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

/// Returns each run's step at the first place where they differ. Both are `None` if there is no such place.
pub(super) fn first_difference(a: &[Event], b: &[Event]) -> [Option<Step>; 2] {
    let a = steps(a);
    let b = steps(b);
    let shared = a.iter().zip(&b).take_while(|(a, b)| a == b).count();
    [a.get(shared).cloned(), b.get(shared).cloned()]
}

fn steps(events: &[Event]) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut current_turn = 0;
    for event in events {
        if let Event::SpeakerSelected { turn, within, .. } = event
            && within.is_empty()
        {
            current_turn = *turn;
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
