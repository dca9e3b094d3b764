//! Runs a [`Tool`] within a run, and answers what it asks of its context.

use std::{
    mem,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use async_trait::async_trait;
use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;

use super::{
    tool_question::ToolQuestions,
    tool_runner::{PendingCall, ToolRunner},
};
use crate::{
    journal::{Key, Record},
    role::{
        RoleCall, Tool, ToolCallInfo, ToolContext, ToolHost, ToolQuestion, TurnError, catch_panic,
    },
    types::{Answer, Level, State, ToolCall, ToolOutput, secrets::Secrets, text::shorten},
};

pub(super) async fn call(
    runner: &Arc<ToolRunner>,
    tool: &dyn Tool,
    pending: &PendingCall<'_>,
    arguments: Value,
) -> Result<ToolOutput, TurnError> {
    let recorder = &runner.scope.recorder;
    let host = Arc::new(RunningTool {
        runner: Arc::clone(runner),
        key: pending.key.clone(),
        shared: Mutex::new(pending.shared.fork()),
        inner_calls: AtomicU32::new(0),
        unfinished: Mutex::default(),
        questions: ToolQuestions::new(pending.key.clone(), pending.parent.is_some()),
    });
    let call = RoleCall::default();
    let context =
        ToolContext::new(info(runner, pending), call.refer_to::<dyn ToolHost>(host.clone()));
    let result = call.run(catch_panic(tool.call(arguments, &context))).await?;
    if tool.writes_files() {
        // The result lists these files, so they must be stored first.
        let append = |record| recorder.append(pending.key, record);
        recorder.workspace.upload(&recorder.secrets, append).await?;
    }

    let mut output =
        result.unwrap_or_else(|panic| ToolOutput::error(format!("The tool failed: {panic}")));
    if pending.parent.is_none() {
        output.content = output.content.decode_data_url();
    }
    output.shared.clear();
    if !output.is_error {
        output.shared = mem::take(&mut host.shared.lock().changes);
    }
    host.close_unfinished_call(&mut output).await?;
    Ok(output)
}

fn info(runner: &ToolRunner, pending: &PendingCall<'_>) -> ToolCallInfo {
    let recorder = &runner.scope.recorder;
    let run = recorder.run_id();
    ToolCallInfo {
        caller: Arc::clone(&runner.member.config.name),
        within: Arc::clone(&runner.scope.within),
        run: Some(run.into()),
        team: Some(recorder.team.name().into()),
        user: recorder.history.header.user.clone(),
        session: recorder.history.header.session.clone(),
        idempotency_key: format!("{run}-{}", pending.key.child(pending.hash()).id(run)),
        workspace: recorder.workspace.folder.clone(),
        private_folder: Some(recorder.workspace.private_folder.clone()),
        is_from_code: pending.parent.is_some(),
        tools_for_code: Arc::clone(&runner.member.tools_for_code),
    }
}

/// The engine's side of a [`ToolContext`] while its tool runs.
struct RunningTool {
    runner: Arc<ToolRunner>,
    key: Key,
    shared: Mutex<State>,
    /// How many calls its code has made.
    inner_calls: AtomicU32,
    /// The key and the tool of such a call that has no result yet.
    unfinished: Mutex<Option<(Key, String)>>,
    questions: ToolQuestions,
}

impl RunningTool {
    /// Records an error for the call that a script was making when it was stopped.
    async fn close_unfinished_call(&self, output: &mut ToolOutput) -> Result<(), TurnError> {
        let Some((key, name)) = self.unfinished.lock().take() else { return Ok(()) };
        let recorder = &self.runner.scope.recorder;
        let note = format!("The call of `{name}` was interrupted, and may have taken effect.");
        output.content = format!("{}\n[{note}]", output.content).into();
        let record = Record::ToolFinished {
            source: self.runner.member.config.name().into(),
            id: key.id(recorder.run_id()),
            name,
            output: ToolOutput::error(note),
            duration_ms: 0,
        };
        Ok(recorder.append(&key, record).await?)
    }
}

#[async_trait]
impl ToolHost for RunningTool {
    fn shared(&self) -> MutexGuard<'_, State> {
        self.shared.lock()
    }

    fn secrets(&self) -> &Secrets {
        &self.runner.scope.recorder.secrets
    }

    fn long_result(&self, id: Option<&str>) -> Option<Arc<str>> {
        self.runner.long_result(id)
    }

    async fn log(&self, level: Level, text: &str) {
        let member = self.runner.member.config.name();
        self.runner.scope.recorder.log(&self.key, Some(member), level, text).await;
    }

    async fn ask(&self, question: ToolQuestion) -> Result<Answer, TurnError> {
        let member = self.runner.member.config.name();
        self.questions.ask(&self.runner.scope.recorder, member, question).await
    }

    async fn call_from_code(&self, call: ToolCall) -> Result<ToolOutput, TurnError> {
        let is_allowed = self.runner.member.tools_for_code.iter().any(|it| it.name() == call.name);
        let call = self.runner.make_storable(call);
        let refusal =
            (!is_allowed).then(|| format!("Code cannot call `{}`.", shorten(&call.name, 100)));
        let key = self.key.child(self.inner_calls.fetch_add(1, Ordering::Relaxed));
        let shared = self.shared.lock().fork();
        let pending = PendingCall {
            key: &key,
            call: &call,
            parent: Some(&self.key),
            shared: &shared,
            refusal: refusal.as_deref(),
        };

        *self.unfinished.lock() = Some((key.clone(), call.name.clone()));
        let output = self.runner.call(pending).await?;
        *self.unfinished.lock() = None;
        self.shared.lock().apply(output.shared.clone());
        Ok(output)
    }
}
