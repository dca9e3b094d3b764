//! What a tool can know of the call that it is answering.

use std::{
    path::Path,
    sync::{Mutex, MutexGuard, PoisonError},
};

use serde_json::Value;

use super::{Call, Caller, Outside, ToolOutput, ToolSpec};
use crate::{
    Level, ToolCall, TurnError,
    journal::{Changes, Key, storable},
    message::USER,
    run::Recorder,
    secrets::Secrets,
    state::State,
    text::shorten,
};

/// The circumstances of one tool call.
pub struct ToolContext<'a> {
    origin: Origin<'a>,
    effects: Mutex<Effects>,
}

enum Origin<'a> {
    Run(&'a Caller, &'a Call<'a>),
    Outside(&'a Outside<'a>),
}

/// What the tool has done so far.
#[derive(Default)]
struct Effects {
    shared: State,
    /// The calls that its code has made, one at a time.
    calls: u32,
    /// The key and the tool of one that has no result yet.
    unfinished: Option<(Key, String)>,
}

impl<'a> ToolContext<'a> {
    pub(super) fn in_run(caller: &'a Caller, call: &'a Call<'a>) -> Self {
        let effects = Effects { shared: call.shared.fork(), ..Effects::default() };
        Self { origin: Origin::Run(caller, call), effects: Mutex::new(effects) }
    }

    pub(super) fn outside(outside: &'a Outside<'a>) -> Self {
        Self { origin: Origin::Outside(outside), effects: Mutex::default() }
    }

    /// Its changes of the shared state, and the call that its code was making when it was stopped.
    pub(super) fn into_effects(self) -> (Changes, Option<(Key, String)>) {
        let effects = self.effects.into_inner().unwrap_or_else(PoisonError::into_inner);
        (effects.shared.changes, effects.unfinished)
    }

    /// The member that calls, or `user` outside a run.
    pub fn caller(&self) -> &str {
        match &self.origin {
            Origin::Run(caller, _) => caller.seat.member.name(),
            Origin::Outside(_) => USER,
        }
    }

    /// The name of the run's outermost team.
    pub fn team(&self) -> Option<&str> {
        self.recorder().map(|recorder| recorder.team().name())
    }

    /// Whom the run is for, if that was said.
    pub fn user(&self) -> Option<&str> {
        self.recorder()?.past.header.user.as_deref()
    }

    /// Unique to this call of this run, and the same if the call is made again.
    pub fn idempotency_key(&self) -> String {
        match &self.origin {
            Origin::Run(caller, call) => {
                let run = caller.room.recorder.run();
                format!("{run}-{}", call.key.child(call.fingerprint()).id(run))
            }
            Origin::Outside(outside) => outside.idempotency_key.into(),
        }
    }

    /// The run's folder. It may not exist yet.
    pub fn workspace(&self) -> &Path {
        match &self.origin {
            Origin::Run(caller, _) => &caller.room.recorder.workspace.folder,
            Origin::Outside(outside) => outside.workspace,
        }
    }

    /// A value of the state that the whole run shares.
    pub fn shared(&self, key: &str) -> Option<Value> {
        self.effects().shared.get(key).cloned()
    }

    /// Sets one; null removes it. It is stored with the call's result, and dropped if the call fails.
    ///
    /// # Errors
    ///
    /// If the shared state would pass 1 MiB, or is nested more than 64 deep.
    pub fn set_shared(&self, key: &str, value: Value) -> Result<(), TurnError> {
        let none = Secrets::default();
        self.effects().shared.set(key, value, self.recorder().map_or(&none, Recorder::secrets))
    }

    /// Writes a line to the run's log.
    pub async fn log(&self, level: Level, text: &str) {
        match &self.origin {
            Origin::Run(caller, call) => {
                caller.room.recorder.log(call.key, Some(self.caller()), level, text).await
            }
            Origin::Outside(outside) => (outside.log)(level, text),
        }
    }

    /// Whether code is making this call, and so holds an execution slot already.
    #[doc(hidden)]
    pub fn is_from_code(&self) -> bool {
        matches!(self.origin, Origin::Run(_, Call { parent: Some(_), .. }))
    }

    /// The member's tools that code may call. A script is one step, so it cannot wait for a person.
    #[doc(hidden)]
    pub fn tools_for_code(&self) -> impl Iterator<Item = &ToolSpec> {
        let seat =
            if let Origin::Run(caller, _) = &self.origin { Some(&*caller.seat) } else { None };
        seat.into_iter().flat_map(|seat| {
            seat.toolbox.plain().filter(|tool| !seat.member.needs_approval(tool.name()))
        })
    }

    /// Calls one of those on behalf of code.
    #[doc(hidden)]
    pub async fn call_from_code(&self, name: &str, arguments: Value) -> ToolOutput {
        let Origin::Run(caller, Call { key: parent, .. }) = &self.origin else {
            return ToolOutput::error("There are no tools.");
        };
        let secrets = caller.room.recorder.secrets();
        let call = &ToolCall::new(secrets.scrub(name), secrets.scrub_json(storable(arguments)));
        let is_allowed = self.tools_for_code().any(|tool| tool.name() == name);
        let refusal =
            (!is_allowed).then(|| format!("Code cannot call `{}`.", shorten(&call.name, 100)));
        let key = &parent.child(self.effects().calls);
        self.effects().calls += 1;
        self.effects().unfinished = Some((key.clone(), call.name.clone()));
        // A store that is failing ends the run when the code's own result is written.
        let output = caller
            .call(Call { key, call, parent: Some(parent), shared: &self.state() }, refusal)
            .await;
        let output = output.unwrap_or_else(|error| ToolOutput::error(error.to_string()));
        self.effects().unfinished = None;
        self.effects().shared.apply(output.shared.clone());
        output
    }

    /// The shared state as the tool sees it now.
    pub(super) fn state(&self) -> State {
        self.effects().shared.fork()
    }

    fn recorder(&self) -> Option<&Recorder> {
        if let Origin::Run(caller, _) = &self.origin { Some(&caller.room.recorder) } else { None }
    }

    fn effects(&self) -> MutexGuard<'_, Effects> {
        self.effects.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
