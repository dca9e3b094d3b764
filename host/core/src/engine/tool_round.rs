//! Runs the tool calls of one reply in parallel.

use std::{collections::BTreeMap, iter};

use tokio::sync::Semaphore;

use super::{join::join_steps, tool_runner::PendingCall, turn::Speaker};
use crate::{
    journal::Key,
    role::TurnError,
    team::ToolAction,
    types::{Ending, State, ToolCall, ToolOutput},
};

const SECOND_HANDOFF: &str = "Not taken: only the first handoff counts.";

pub(super) struct RoundResults {
    /// In the order of the calls.
    pub(super) outputs: Vec<ToolOutput>,
    /// Whether every call was refused before its arguments were looked at.
    pub(super) are_all_refused: bool,
    pub(super) has_handed_off: bool,
}

/// `key` is that of the reply. Each call's key is below it.
pub(super) async fn run(
    speaker: &Speaker,
    key: &Key,
    calls: &[ToolCall],
) -> Result<RoundResults, TurnError> {
    let shared = speaker.participant.states.lock().shared.fork();
    speaker.tools.begin_round(&shared);
    let refusals = refusals(speaker, calls);
    let slots = Semaphore::new(speaker.member.config.limits.parallel.min(calls.len()));
    let round = Round { speaker, key, calls, refusals, shared, slots };

    let by_lane = join_steps(round.lanes().into_iter().map(|lane| round.run_lane(lane))).await?;
    let by_index: BTreeMap<_, _> = by_lane.into_iter().flatten().collect();
    let outputs: Vec<_> = by_index.into_values().collect();

    speaker.participant.note_long_results(&outputs);

    let toolbox = &speaker.member.toolbox;
    let outcomes = iter::zip(calls, &outputs)
        .map(|(call, output)| (toolbox.display_name(&call.name), output.is_error));
    speaker.breaker.lock().end_round(outcomes);
    let mut has_handed_off = false;
    for (call, output) in iter::zip(calls, &outputs) {
        speaker.participant.states.lock().shared.apply(output.shared.clone());
        if let Some(ToolAction::Handoff(handoff)) = toolbox.action(&call.name)
            && !output.is_error
        {
            let to = handoff.to.clone();
            speaker.draft.lock().ending = Ending::Handoff { to, tool: call.name.clone() };
            has_handed_off = true;
        }
    }
    let are_all_refused = round.refusals.iter().all(Option::is_some);
    Ok(RoundResults { outputs, are_all_refused, has_handed_off })
}

/// For each call that is not to be made, what to tell the model.
fn refusals(speaker: &Speaker, calls: &[ToolCall]) -> Vec<Option<String>> {
    let toolbox = &speaker.member.toolbox;
    let mut has_handoff = speaker.draft.lock().ending.handoff().is_some();
    let mut breaker = speaker.breaker.lock();
    let mut refusals = Vec::new();
    for call in calls {
        let is_handoff = matches!(toolbox.action(&call.name), Some(ToolAction::Handoff(_)));
        refusals.push(if is_handoff && has_handoff {
            Some(SECOND_HANDOFF.into())
        } else {
            breaker.admit(toolbox.display_name(&call.name), &call.arguments).err()
        });
        has_handoff |= is_handoff;
    }
    refusals
}

struct Round<'a> {
    speaker: &'a Speaker,
    key: &'a Key,
    calls: &'a [ToolCall],
    refusals: Vec<Option<String>>,
    /// The shared state from which every lane starts.
    shared: State,
    slots: Semaphore,
}

/// Which other calls of its reply a call must not run beside.
#[derive(PartialEq)]
enum Lane<'a> {
    Alone(usize),
    /// A subagent remembers each task, so its calls share a lane.
    Subagent(&'a str),
    Workspace,
}

impl Round<'_> {
    /// Groups the calls' indexes into lanes. Lanes run in parallel, and one lane's calls in order.
    fn lanes(&self) -> Vec<Vec<usize>> {
        let member = &self.speaker.member;
        if member.config.limits.parallel == 1 {
            return vec![(0..self.calls.len()).collect()];
        }
        let mut lanes = Vec::<(Lane, Vec<usize>)>::new();
        for (index, call) in self.calls.iter().enumerate() {
            let lane = match member.toolbox.action(&call.name) {
                Some(ToolAction::Subagent(subagent)) => Lane::Subagent(subagent.spec.name()),
                Some(ToolAction::Tool(tool)) if tool.uses_workspace() => Lane::Workspace,
                _ => Lane::Alone(index),
            };
            match lanes.iter_mut().find(|(other, _)| *other == lane) {
                Some((_, indexes)) => indexes.push(index),
                None => lanes.push((lane, vec![index])),
            }
        }
        lanes.into_iter().map(|(_, indexes)| indexes).collect()
    }

    /// Each call sees the shared state as the one before it has left it.
    async fn run_lane(&self, lane: Vec<usize>) -> Result<Vec<(usize, ToolOutput)>, TurnError> {
        let _slot = self.slots.acquire().await;
        let mut shared = self.shared.fork();
        let mut outputs = Vec::new();
        for index in lane {
            let pending = PendingCall {
                key: &self.key.child(index),
                call: &self.calls[index],
                parent: None,
                shared: &shared,
                refusal: self.refusals[index].as_deref(),
            };
            let output = self.speaker.tools.call(pending).await?;
            shared.apply(output.shared.clone());
            outputs.push((index, output));
        }
        Ok(outputs)
    }
}
