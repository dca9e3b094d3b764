//! What a tool can know of the call that it is answering.

use std::{
    path::Path,
    sync::{Mutex, PoisonError},
};

use serde_json::Value;

use super::{Caller, Outside, ToolOutput, ToolSpec};
use crate::{
    Level, ToolCall,
    journal::{Key, storable},
    message::USER,
    text::shorten,
};

/// The circumstances of one tool call.
pub struct ToolContext<'a>(Origin<'a>);

enum Origin<'a> {
    Run { caller: &'a Caller, key: &'a Key, is_from_code: bool, calls: Mutex<CodeCalls> },
    Outside(&'a Outside<'a>),
}

/// The calls that a tool's code makes, one at a time.
#[derive(Default)]
struct CodeCalls {
    count: u32,
    /// The key and the tool of one that has no result yet.
    unfinished: Option<(Key, String)>,
}

impl<'a> ToolContext<'a> {
    pub(super) fn in_run(caller: &'a Caller, key: &'a Key, is_from_code: bool) -> Self {
        Self(Origin::Run { caller, key, is_from_code, calls: Mutex::default() })
    }

    pub(super) fn outside(outside: &'a Outside<'a>) -> Self {
        Self(Origin::Outside(outside))
    }

    /// The call that code was making when it was stopped.
    pub(super) fn into_unfinished(self) -> Option<(Key, String)> {
        let Origin::Run { calls, .. } = self.0 else { return None };
        calls.into_inner().unwrap_or_else(PoisonError::into_inner).unfinished
    }

    /// The member that calls, or `user` outside a run.
    pub fn caller(&self) -> &str {
        match &self.0 {
            Origin::Run { caller, .. } => caller.seat.member.name(),
            Origin::Outside(_) => USER,
        }
    }

    /// Unique to this call of this run, and the same if the call is made again.
    pub fn idempotency_key(&self) -> String {
        match &self.0 {
            Origin::Run { caller, key, .. } => {
                format!("{}-{}", caller.recorder.run(), key.call_id())
            }
            Origin::Outside(outside) => outside.idempotency_key.into(),
        }
    }

    /// The run's folder. It may not exist yet.
    pub fn workspace(&self) -> &Path {
        match &self.0 {
            Origin::Run { caller, .. } => caller.recorder.workspace(),
            Origin::Outside(outside) => outside.workspace,
        }
    }

    /// Writes a line to the run's log.
    pub async fn log(&self, level: Level, text: &str) {
        match &self.0 {
            Origin::Run { caller, key, .. } => {
                caller.recorder.log(key, Some(self.caller()), level, text).await
            }
            Origin::Outside(outside) => (outside.log)(level, text),
        }
    }

    /// Whether code is making this call, and so holds an execution slot already.
    #[doc(hidden)]
    pub fn is_from_code(&self) -> bool {
        matches!(self.0, Origin::Run { is_from_code: true, .. })
    }

    /// The member's tools that code may call.
    #[doc(hidden)]
    pub fn tools_for_code(&self) -> impl Iterator<Item = &ToolSpec> {
        let caller = if let Origin::Run { caller, .. } = &self.0 { Some(caller) } else { None };
        caller.into_iter().flat_map(|caller| caller.seat.toolbox.for_code())
    }

    /// Calls one of those on behalf of code.
    #[doc(hidden)]
    pub async fn call_from_code(&self, name: &str, arguments: Value) -> ToolOutput {
        let Origin::Run { caller, key, calls, .. } = &self.0 else {
            return ToolOutput::error("There are no tools.");
        };
        let secrets = caller.recorder.secrets();
        let call = ToolCall::new(secrets.scrub(name), secrets.scrub_json(storable(arguments)));
        let is_allowed = self.tools_for_code().any(|tool| tool.name() == name);
        let refusal =
            (!is_allowed).then(|| format!("Code cannot call `{}`.", shorten(&call.name, 100)));
        let calls = || calls.lock().unwrap_or_else(PoisonError::into_inner);
        let own_key = key.child(calls().count);
        calls().count += 1;
        calls().unfinished = Some((own_key.clone(), call.name.clone()));
        // A store that is failing ends the run when the code's own result is written.
        let output = caller.call(&own_key, &call, refusal, Some(key)).await;
        calls().unfinished = None;
        output.unwrap_or_else(|error| ToolOutput::error(error.to_string()))
    }
}
