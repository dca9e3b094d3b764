//! What one member's tool calls share during a turn.

use std::{mem, sync::Arc};

use futures_util::FutureExt as _;
use parking_lot::Mutex;
use serde_json::Value;

use super::{
    ChatScope, fan_out::FanOut, hooks::HookRunner, inner_chat, participant::Participant,
    tool_call::ToolCallStep,
};
use crate::{
    journal::{ChatState, Key, SavedChats, SubagentCall},
    role::TurnError,
    team::{CompiledMember, Subagent},
    types::{Content, State, ToolCall, ToolOutput, Transcript, short_digest, storable},
};

const STATE_NOT_KEPT: &str = "The call ran, but its changes of the shared state were not kept: with \
                              those of the calls beside it, the state would pass the limit of \
                              1 MiB. It gave:";

/// Calls one member's tools during one turn.
pub(super) struct ToolRunner {
    pub(super) scope: Arc<ChatScope>,
    pub(super) member: Arc<CompiledMember>,
    pub(super) transcript: Transcript,
    /// The whole text of this turn's results that were cut short, each after its call's id.
    pub(super) long_results: Mutex<Vec<(String, Arc<str>)>>,
    /// What its subagents remember, including this turn's calls.
    saved_chats: Mutex<SavedChats>,
    subagent_calls: Mutex<Vec<SubagentCall>>,
    /// The shared state with the changes of this round's finished calls, which share its size limit.
    round_state: Mutex<State>,
}

/// A call that is about to be made, and its place in the run.
pub(super) struct PendingCall<'a> {
    pub(super) key: &'a Key,
    pub(super) call: &'a ToolCall,
    /// The key of the call whose code makes this one.
    pub(super) parent: Option<&'a Key>,
    pub(super) shared: &'a State,
    /// If this is set, the call is only recorded, with this as its error.
    pub(super) refusal: Option<&'a str>,
}

impl PendingCall<'_> {
    /// The hash by which a resumed run recognises this call in the journal.
    pub(super) fn hash(&self) -> String {
        short_digest(&(&self.call.name, &self.call.arguments))
    }
}

impl ToolRunner {
    pub(super) fn new(
        participant: &Participant,
        member: &Arc<CompiledMember>,
        saved_chats: SavedChats,
    ) -> Self {
        Self {
            scope: Arc::clone(&participant.scope),
            member: Arc::clone(member),
            transcript: participant.transcript.clone(),
            long_results: Mutex::default(),
            saved_chats: Mutex::new(saved_chats),
            subagent_calls: Mutex::default(),
            round_state: Mutex::default(),
        }
    }

    /// Takes a call as a step, and tells the stop conditions how it ended.
    pub(super) async fn call(
        self: &Arc<Self>,
        pending: PendingCall<'_>,
    ) -> Result<ToolOutput, TurnError> {
        let recorder = &self.scope.recorder;
        let name = self.member.toolbox.display_name(&pending.call.name);
        let key = pending.key;
        let output = recorder.step(key, ToolCallStep { runner: self, pending, name }).await?;
        self.scope.count_tool_call(name, output.is_error);
        if let Some(text) = &output.whole_text {
            self.long_results.lock().push((key.id(recorder.run_id()), Arc::clone(text)));
        }
        recorder.fail_if_ended()?;
        Ok(output)
    }

    /// Redacts the secrets and bounds the depth of a call that does not come from a model.
    pub(super) fn make_storable(&self, call: ToolCall) -> ToolCall {
        let secrets = &self.scope.recorder.secrets;
        ToolCall::new(secrets.redact(call.name), secrets.redact_json(storable(call.arguments)))
    }

    pub(super) fn hooks<'a>(&'a self, key: &'a Key, tool: &'a str) -> HookRunner<'a> {
        HookRunner {
            scope: &self.scope,
            key,
            member: Some(self.member.config.name()),
            tool: Some(tool),
            transcript: &self.transcript,
        }
    }

    /// Call this before the calls of one reply, with the state from which they all start.
    pub(super) fn begin_round(&self, shared: &State) {
        *self.round_state.lock() = shared.fork();
    }

    /// Adds a new result's changes to the round's. If they do not fit, the call fails.
    pub(super) fn merge_state(&self, output: ToolOutput) -> ToolOutput {
        if self.round_state.lock().try_apply(output.shared.clone()).is_ok() {
            return output;
        }
        let content = output.content.with_text(&format!("{STATE_NOT_KEPT}\n{}", output.content));
        ToolOutput { files: output.files, ..ToolOutput::error(content) }
    }

    /// Adds a recorded result's changes to the round's.
    pub(super) fn merge_recorded_state(&self, output: &ToolOutput) {
        self.round_state.lock().apply(output.shared.clone());
    }

    /// Runs a subagent's chat. An attempt that was interrupted continues where it was.
    pub(super) async fn call_subagent(
        &self,
        subagent: &Subagent,
        pending: &PendingCall<'_>,
        attempt: u32,
        arguments: &Value,
    ) -> Result<ToolOutput, TurnError> {
        if let Some(at_once) = subagent.fan_out {
            let key = pending.key.child(attempt);
            let fan_out = FanOut { scope: &self.scope, subagent, key, shared: pending.shared };
            let tasks = arguments["tasks"].as_array().map(Vec::as_slice).unwrap_or_default();
            // It is boxed so that it does not enlarge the future of every other tool call.
            return fan_out.run(tasks, at_once.get()).boxed().await;
        }
        let name = subagent.spec.name();
        let task = Content::from(arguments["task"].as_str().unwrap_or_default());
        let key = pending.key.child(attempt).team(name);
        let saved = self.saved_chats.lock().get(name).cloned();
        let state =
            ChatState::for_task(key.clone(), saved.as_deref(), task.clone(), pending.shared);
        let (state, stop) = inner_chat::run_nested(&self.scope, &subagent.team, state).await?;

        let mut output = inner_chat::subagent_output(subagent, &state, &stop);
        output.shared = state.shared.changes.clone();
        self.saved_chats.lock().insert(name.into(), Arc::new(state.save()));
        self.subagent_calls.lock().push(SubagentCall { name: name.into(), key, task });
        Ok(output)
    }

    /// Takes the calls of subagents that were made in this turn.
    pub(super) fn subagent_calls(&self) -> Vec<SubagentCall> {
        let mut calls = mem::take(&mut *self.subagent_calls.lock());
        // Different subagents finish in no fixed order. The sort is stable, so each subagent's
        // calls stay in order.
        calls.sort_by(|one, other| one.name.cmp(&other.name));
        calls
    }
}
