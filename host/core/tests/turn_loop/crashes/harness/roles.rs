//! The tool and the person of a run under test.

use std::{mem, sync::Mutex};

use folkmoot_core::{
    role::{Person, Tool, ToolContext},
    types::{Answer, ModelReply, Question, QuestionKind, ToolOutput, ToolSpec},
};
use serde_json::{Value, json};

use super::async_trait;

/// A tool with side effects: it notes each call's idempotency key, and changes the shared state.
pub(super) struct Effect {
    spec: ToolSpec,
    is_repeatable: bool,
    call_keys: Mutex<Vec<String>>,
}

impl Effect {
    pub(super) fn new(is_repeatable: bool) -> Self {
        let spec = ToolSpec::new("effect", "", json!({ "properties": { "n": {} } }));
        Self { spec, is_repeatable, call_keys: Mutex::default() }
    }

    pub(super) fn take_call_keys(&self) -> Vec<String> {
        mem::take(&mut self.call_keys.lock().expect("no panic"))
    }
}

#[async_trait]
impl Tool for Effect {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn is_repeatable(&self) -> bool {
        self.is_repeatable
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        self.call_keys.lock().expect("no panic").push(context.idempotency_key());
        let before = context.shared(context.caller());
        context.set_shared(context.caller(), arguments["n"].clone()).expect("a small value");
        // This lets the other call of the same reply start before this one finishes.
        tokio::task::yield_now().await;
        ToolOutput::ok(format!("{before:?} then {}", arguments["n"]))
    }
}

/// The reply with which a member calls [`Effect`] twice in its `n`th turn.
pub(crate) fn effect_calls(n: u32) -> ModelReply {
    ModelReply::default().call("effect", json!({ "n": n })).call("effect", json!({ "n": n + 100 }))
}

/// A person who answers at once, and always gives the same answer to the same question.
pub(super) struct AlwaysAnswers;

#[async_trait]
impl Person for AlwaysAnswers {
    async fn answer(&self, question: &Question) -> Option<Answer> {
        Some(match &question.kind {
            QuestionKind::Approval { .. } | QuestionKind::SignIn { .. } => Answer::Approve,
            QuestionKind::Speaker { candidates, .. } => {
                Answer::Text(candidates.last()?.as_str().into())
            }
            _ => Answer::Text(question.id.as_str().into()),
        })
    }
}
