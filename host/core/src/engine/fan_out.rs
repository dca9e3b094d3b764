//! Runs a subagent once for each task of a list, in one tool call.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::{ChatScope, inner_chat, join::join_steps};
use crate::{
    journal::{ChatState, Key},
    role::TurnError,
    team::Subagent,
    types::{Content, Message, State, ToolOutput},
};

/// One call of a subagent that takes a list. Each task has a new chat, which is not remembered.
pub(super) struct FanOut<'a> {
    pub(super) scope: &'a Arc<ChatScope>,
    pub(super) subagent: &'a Subagent,
    /// The chats are under this key.
    pub(super) key: Key,
    /// The shared state from which every chat starts.
    pub(super) shared: &'a State,
}

impl FanOut<'_> {
    /// Runs at most `at_once` chats at a time. Those that were interrupted continue where they were.
    pub(super) async fn run(
        &self,
        tasks: &[Value],
        at_once: usize,
    ) -> Result<ToolOutput, TurnError> {
        let team = &self.subagent.team;
        // Chats that share the workspace would overwrite each other's files and variables.
        let must_take_turns =
            team.uses_workspace() || team.0.models.iter().any(|model| model.replies_in_order());
        let at_once = if must_take_turns { 1 } else { at_once };
        let slots = Semaphore::new(at_once.min(tasks.len()));
        let chats =
            tasks.iter().enumerate().map(|(index, task)| self.run_task(index, task, &slots));
        let outputs = join_steps(chats).await?;
        Ok(combine(outputs.into_iter().flatten()))
    }

    /// Returns `None` if the task was not begun, because another one has made the run fail.
    async fn run_task(
        &self,
        index: usize,
        task: &Value,
        slots: &Semaphore,
    ) -> Result<Option<ToolOutput>, TurnError> {
        let Ok(_slot) = slots.acquire().await else { return Ok(None) };
        let key = self.key.fanned_out(index).team(self.subagent.spec.name());
        let task = Content::from(task.as_str().unwrap_or_default());
        let state = ChatState::for_task(key, None, task, self.shared);
        let ended = inner_chat::run_nested(self.scope, &self.subagent.team, state).await;
        if let Err(TurnError::Model { .. } | TurnError::Malformed { .. } | TurnError::Store(_)) =
            ended
        {
            slots.close();
        }
        let (state, stop) = ended?;
        let mut output = inner_chat::subagent_output(self.subagent, &state, &stop);
        output.is_error |= state.own_messages().last().is_some_and(Message::is_failed_turn);
        output.shared = state.shared.changes;
        Ok(Some(output))
    }
}

/// A JSON list with an entry for each task. It is an error only if every task has failed.
fn combine(outputs: impl Iterator<Item = ToolOutput>) -> ToolOutput {
    let mut combined = ToolOutput::error("");
    let mut entries = Vec::new();
    let mut images = Vec::new();
    for (number, output) in (1_u32..).zip(outputs) {
        let field = if output.is_error { "error" } else { "answer" };
        entries.push(json!({ "task": number, field: output.content.text() }));
        images.extend_from_slice(output.content.images());
        combined.is_error &= output.is_error;
        combined.shared.extend(output.shared);
    }
    combined.content = Content::from(Value::from(entries).to_string()).with_images(images);
    combined
}
