//! Runs the tool calls of one reply side by side.

use futures_util::future::try_join_all;
use tokio::sync::Semaphore;

use super::Turn;
use crate::{
    ToolCall, ToolOutput,
    journal::{Key, StoreError},
};

pub(super) struct Results {
    /// In the order of the calls.
    pub(super) outputs: Vec<ToolOutput>,
    /// Whether the breaker refused every call.
    pub(super) all_tripped: bool,
}

impl Turn {
    pub(super) async fn run_calls(
        &mut self,
        step: &Key,
        calls: &[ToolCall],
    ) -> Result<Results, StoreError> {
        let Self { seat, breaker, caller, .. } = self;
        let name = |index: usize| seat.toolbox.display_name(&calls[index].name);
        let admit = |index| breaker.admit(name(index), &calls[index].arguments).err();
        let refusals: Vec<_> = (0..calls.len()).map(admit).collect();
        let all_tripped = refusals.iter().all(Option::is_some);

        let (caller, slots) =
            (&*caller, &Semaphore::new(seat.member.limits.parallel.min(calls.len())));
        let run = |(index, refusal): (usize, _)| async move {
            let _slot = slots.acquire().await;
            caller.call(&step.child(index), &calls[index], refusal, None).await
        };
        let outputs = try_join_all(refusals.into_iter().enumerate().map(run)).await?;

        breaker.learn(
            outputs.iter().enumerate().map(|(index, output)| (name(index), output.is_error)),
        );
        Ok(Results { outputs, all_tripped })
    }
}
