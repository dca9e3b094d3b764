//! Runs the tool calls of one reply side by side.

use std::{collections::BTreeMap, iter};

use tokio::sync::Semaphore;

use super::Turn;
use crate::{
    ToolCall, ToolOutput, TurnError,
    context::side_by_side,
    journal::{Ending, Key},
    tool::{Action, Call},
};

const NOT_TAKEN: &str = "Not taken: only the first handoff counts.";

pub(super) struct Results {
    /// In the order of the calls.
    pub(super) outputs: Vec<ToolOutput>,
    /// Whether every call was refused before it was looked at.
    pub(super) all_tripped: bool,
    pub(super) has_handed_off: bool,
}

impl Turn {
    pub(super) async fn run_calls(
        &mut self,
        step: &Key,
        calls: &[ToolCall],
    ) -> Result<Results, TurnError> {
        let Self { seat, breaker, caller, context, ending, .. } = self;
        caller.begin_round(&context.shared);
        let name = |index: usize| seat.toolbox.display_name(&calls[index].name);
        let action = |index: usize| seat.toolbox.action(&calls[index].name);
        let mut is_handing_off = ending.handoff().is_some();
        // The calls of one lane run in order, and each sees the state as the last has left it. A
        // subagent has one lane, since it remembers each task.
        let mut lanes = BTreeMap::<_, Vec<_>>::new();
        for (index, call) in calls.iter().enumerate() {
            let refusal = match action(index) {
                Some(Action::Handoff(_)) if std::mem::replace(&mut is_handing_off, true) => {
                    Some(NOT_TAKEN.into())
                }
                _ => breaker.admit(name(index), &call.arguments).err(),
            };
            let is_subagent = matches!(action(index), Some(Action::Subagent(_)));
            let is_same_lane = |earlier: &usize| {
                seat.member.limits.parallel == 1 || is_subagent && name(*earlier) == name(index)
            };
            let lane = (0..index).find(is_same_lane);
            lanes.entry(lane.unwrap_or(index)).or_default().push((index, refusal));
        }
        let all_tripped = lanes.values().flatten().all(|(_, refusal)| refusal.is_some());

        let slots = Semaphore::new(seat.member.limits.parallel.min(calls.len()));
        let (caller, shared, slots) = (&*caller, &context.shared, &slots);
        let run = |lane: Vec<(usize, _)>| async move {
            let (_slot, mut outputs) = (slots.acquire().await, Vec::new());
            let mut shared = shared.fork();
            for (index, refusal) in lane {
                let call = Call {
                    key: &step.child(index),
                    call: &calls[index],
                    parent: None,
                    shared: &shared,
                };
                let output = caller.call(call, refusal).await?;
                shared.apply(output.shared.clone());
                outputs.push((index, output));
            }
            Ok(outputs)
        };
        let outputs: BTreeMap<_, _> =
            side_by_side(lanes.into_values().map(run)).await?.into_iter().flatten().collect();
        let outputs: Vec<_> = outputs.into_values().collect();

        breaker.learn(
            outputs.iter().enumerate().map(|(index, output)| (name(index), output.is_error)),
        );
        let mut has_handed_off = false;
        for (index, (call, output)) in iter::zip(calls, &outputs).enumerate() {
            context.shared.apply(output.shared.clone());
            if let Some(Action::Handoff(handoff)) = action(index).filter(|_| !output.is_error) {
                (*ending, has_handed_off) =
                    (Ending::Handoff { to: handoff.to.clone(), tool: call.name.clone() }, true);
            }
        }
        Ok(Results { outputs, all_tripped, has_handed_off })
    }
}
