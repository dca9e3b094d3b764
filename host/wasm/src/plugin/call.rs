//! One call of a plugin: a fresh instance, run under its limits while the host answers it.

use std::{pin::pin, sync::Arc};

use bytesize::ByteSize;
use folkmoot_core::{Context, Level, Selection, ToolContext, Turn, TurnError};
use futures_util::future::BoxFuture;
use serde_json::json;
use tokio::{
    sync::mpsc,
    time::{Instant, sleep},
};
use wasmtime::{Store, Trap, component::Instance};
use wasmtime_wasi::I32Exit;

use super::Plugin;
use crate::guest::{Ambient, Briefing, Guest, Request};

/// The most lines that one call may log.
const LOG_LIMIT: u32 = 200;

/// What a call is for, and so what the guest may ask of the run.
pub(super) enum Subject<'a> {
    /// There is no run.
    Nothing,
    Tool(&'a ToolContext<'a>),
    Selection(&'a mut Selection),
    Turn(&'a mut Turn),
}

impl Plugin {
    /// Gives what `invoke` gave. A trap or a limit is a [`TurnError::Failed`] that names it.
    pub(super) async fn call<Export, T>(
        &self,
        mut subject: Subject<'_>,
        briefing: Briefing,
        export: &Export,
        invoke: impl for<'a> FnOnce(
            &'a Export,
            &'a mut Store<Guest>,
            Instance,
        ) -> BoxFuture<'a, wasmtime::Result<T>>,
    ) -> Result<T, TurnError> {
        let (runtime, limits) = (&self.0.runtime, &self.0.limits);
        let ambient = subject.context().map(|context| Ambient::new(context.seed()));
        let (host, mut requests) = mpsc::channel(1);
        let mut store = Guest::store(&runtime.engine, limits, briefing, ambient.as_ref(), host)
            .map_err(TurnError::failed)?;
        let mut server = Server { plugin: self, subject, ambient, calls: 0, lines: 0 };

        let result = {
            let _ticking = runtime.ticker.wake();
            let mut guest = pin!(async {
                let instance = self.0.linked.instantiate_async(&mut store).await?;
                invoke(export, &mut store, instance).await
            });
            let mut timer = pin!(sleep(limits.timeout));
            loop {
                tokio::select! {
                    biased;
                    () = &mut timer => break None,
                    result = &mut guest => break Some(result),
                    Some(request) = requests.recv() => {
                        let (deadline, paused) = (timer.deadline(), Instant::now());
                        if server.serve(request).await? {
                            timer.as_mut().reset(deadline + paused.elapsed());
                        }
                    }
                }
            }
        };
        server.save_readings().await?;
        match result {
            Some(result) => {
                result.map_err(|error| TurnError::Failed(self.explain(&error, store.data())))
            }
            None => Err(TurnError::Failed(self.limit(
                "time",
                humantime::format_duration(limits.timeout),
                "timeout",
            ))),
        }
    }

    fn explain(&self, error: &wasmtime::Error, guest: &Guest) -> String {
        let limits = &self.0.limits;
        let cause = match (error.downcast_ref(), error.downcast_ref()) {
            (Some(Trap::OutOfFuel), _) => return self.limit("fuel", limits.fuel, "fuel"),
            _ if guest.memory.exceeded => {
                return self.limit("memory", ByteSize(limits.memory), "memory");
            }
            (Some(Trap::UnreachableCodeReached), _) => "it crashed".into(),
            (_, Some(I32Exit(status))) => format!("it exited with status {status}"),
            _ => error.root_cause().to_string(),
        };
        match guest.stderr.text().trim() {
            "" => cause,
            last_words => format!("{cause}:\n{last_words}"),
        }
    }

    fn limit(&self, what: &str, amount: impl std::fmt::Display, key: &str) -> String {
        format!("it reached its {what} limit of {amount} (`{key}` under [plugins.{}])", self.name())
    }
}

/// Answers one instance's requests.
struct Server<'a, 'b> {
    plugin: &'a Plugin,
    subject: Subject<'b>,
    ambient: Option<Arc<Ambient>>,
    calls: u32,
    lines: u32,
}

impl Server<'_, '_> {
    /// Says whether the time taken was the host's rather than the guest's. A request that the
    /// subject cannot answer is dropped, which traps the guest.
    async fn serve(&mut self, request: Request) -> Result<bool, TurnError> {
        let is_call = matches!(request, Request::Ask(..) | Request::CallTool(..));
        if is_call {
            let limit = self.plugin.0.limits.max_calls;
            if self.calls >= limit {
                return Err(TurnError::Failed(self.plugin.limit("call", limit, "max_calls")));
            }
            self.calls += 1;
            self.save_readings().await?;
        }
        match (request, &mut self.subject) {
            (Request::Log(level, text, reply), _) => {
                let was_stored = self.log(level, &text).await;
                _ = reply.send(());
                return Ok(was_stored);
            }
            (Request::Explain(reason, reply), Subject::Selection(selection)) => {
                selection.explain(&reason);
                _ = reply.send(());
            }
            (Request::GetState(key, reply), subject) => {
                _ = subject
                    .context()
                    .map(|context| reply.send(context.state(&key).map(ToString::to_string)));
            }
            (Request::SetState(key, value, reply), subject) => {
                if let Some(context) = subject.context() {
                    _ = reply.send(context.set_state(&key, value)?);
                }
            }
            (Request::Ask(request, reply), Subject::Turn(turn)) => {
                _ = reply.send(match turn.ask(request).await {
                    Err(TurnError::Failed(reason)) => Err(reason),
                    answer => Ok(answer?),
                });
            }
            (Request::CallTool(name, arguments, reply), Subject::Turn(turn)) => {
                _ = reply.send(turn.call_tool(&name, arguments).await?);
            }
            (Request::Explain(..) | Request::Ask(..) | Request::CallTool(..), _) => {}
        }
        Ok(is_call)
    }

    async fn log(&mut self, level: Level, text: &str) -> bool {
        self.lines = self.lines.saturating_add(1);
        let (level, text) = match self.lines.checked_sub(LOG_LIMIT) {
            None | Some(0) => (level, text),
            Some(1) => (Level::Warn, "the rest of this call's log is left out"),
            Some(_) => return false,
        };
        match &mut self.subject {
            Subject::Nothing => {}
            Subject::Tool(context) => context.log(level, text).await,
            Subject::Selection(selection) => selection.context().log(level, text).await,
            Subject::Turn(turn) => turn.context().log(level, text).await,
        }
        true
    }

    /// Journals the clock readings so far, ahead of whatever the guest does because of them.
    async fn save_readings(&mut self) -> Result<(), TurnError> {
        let readings =
            self.ambient.as_ref().map(|ambient| ambient.take_readings()).unwrap_or_default();
        match self.subject.context() {
            Some(context) if !readings.is_empty() => {
                context.observe(json!({ "clock": readings })).await
            }
            _ => Ok(()),
        }
    }
}

impl Subject<'_> {
    fn context(&mut self) -> Option<&mut Context> {
        match self {
            Self::Nothing | Self::Tool(_) => None,
            Self::Selection(selection) => Some(selection.context()),
            Self::Turn(turn) => Some(turn.context()),
        }
    }
}
