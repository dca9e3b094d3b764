//! One call of a plugin: a fresh instance, run under its limits while the host answers it.

use std::{pin::pin, sync::Arc};

use bytesize::ByteSize;
use folkmoot_core::{
    role::Observations,
    role::{Context, Moment, Selection, ToolContext, Turn, TurnError},
    types::Level,
};
use futures_util::future::BoxFuture;
use tokio::sync::mpsc;
use wasmtime::{Store, Trap, component::Instance};
use wasmtime_wasi::I32Exit;

use super::Plugin;
use crate::{
    files::DiskFull,
    guest::{Ambient, Briefing, Guest, Request},
    limits::MemoryLimit,
};

/// The most lines that one call may log.
const LOG_LIMIT: u32 = 200;

/// What a call is for, and so what the guest may ask of the run.
pub(super) enum Subject<'a> {
    /// There is no run.
    Nothing,
    Tool(&'a ToolContext),
    Selection(&'a mut Selection),
    Turn(&'a mut Turn),
    Hook(&'a Moment),
}

impl Plugin {
    /// Gives what `invoke` gave. The guest's own error, a trap or a limit is a
    /// [`TurnError::Failed`] that names it, and any grant that it lacked.
    pub(super) async fn call<Export, T>(
        &self,
        mut subject: Subject<'_>,
        briefing: Briefing,
        export: &Export,
        invoke: impl for<'a> FnOnce(
            &'a Export,
            &'a mut Store<Guest>,
            Instance,
        ) -> BoxFuture<'a, wasmtime::Result<Result<T, String>>>,
    ) -> Result<T, TurnError> {
        let (runtime, limits) = (&self.0.runtime, &self.0.limits);
        let ambient = subject.context().map(|context| Ambient::new(context));
        let (host, mut requests) = mpsc::channel(1);
        let is_tool = matches!(subject, Subject::Tool(_));
        let account = runtime.memory.open();
        let mut store =
            Guest::store(&self.0, is_tool, briefing, ambient.as_ref(), host, account.clone())
                .map_err(TurnError::failed)?;
        let mut server = Server { plugin: self, subject, ambient, calls: 0, lines: 0 };

        let result = {
            let _ticking = runtime.ticker.wake();
            let mut guest = pin!(async {
                let instance = self.0.linked.instantiate_async(&mut store).await?;
                invoke(export, &mut store, instance).await
            });
            let mut deadline = account.now().saturating_add(limits.timeout);
            let mut timer = pin!(account.sleep_until(deadline));
            loop {
                tokio::select! {
                    biased;
                    () = &mut timer => break None,
                    result = &mut guest => break Some(result),
                    Some(request) = requests.recv() => {
                        let paused = account.now();
                        if account.serve(server.serve(request)).await? {
                            deadline = deadline.saturating_add(account.now() - paused);
                            timer.set(account.sleep_until(deadline));
                        }
                    }
                }
            }
        };
        server.begin_step().await?;
        let denial =
            store.data().web.denial().or_else(|| store.data().files.guard.refusals().pop());
        let failure = match result {
            Some(Ok(Ok(value))) => {
                if let Some(denial) = denial {
                    server.log(Level::Warn, &denial).await;
                }
                return Ok(value);
            }
            Some(Ok(Err(own))) => own,
            Some(Err(trap)) => self.explain(&trap, store.data()),
            None => self.limit("time", humantime::format_duration(limits.timeout), "timeout"),
        };
        let hint = denial.or_else(|| self.folder_hint(&failure).filter(|_| is_tool));
        Err(TurnError::Failed(
            hint.map_or_else(|| failure.clone(), |hint| format!("{failure}\nhint: {hint}")),
        ))
    }

    /// A guest's C library refuses a path under no mount by itself, so only its words can tell.
    fn folder_hint(&self, failure: &str) -> Option<String> {
        let says = |signs: [&str; 2]| signs.iter().any(|sign| failure.contains(sign));
        let key = match &self.0.grants.mounts[..] {
            [] if says(["No such file or directory", "pre-opened"]) => "mounts",
            mounts
                if mounts.iter().any(|mount| !mount.is_writable)
                    && says(["Operation not permitted", "Read-only file"]) =>
            {
                "writable_mounts"
            }
            _ => return None,
        };
        Some(format!(
            r#"{key} = {{ "/data" = "FOLDER" }} under [plugins.{}] would give it a folder"#,
            self.name()
        ))
    }

    fn explain(&self, error: &wasmtime::Error, guest: &Guest) -> String {
        let limits = &self.0.limits;
        if let Some(DiskFull(limit)) = error.downcast_ref() {
            return self.limit("disk", limit, "disk` and `max_files");
        }
        let cause = match (error.downcast_ref(), error.downcast_ref()) {
            (Some(Trap::OutOfFuel), _) => return self.limit("fuel", limits.fuel, "fuel"),
            _ if guest.memory.exceeded == Some(MemoryLimit::Host) => {
                return format!(
                    "the plugin reached the {}",
                    self.0.runtime.describe_total_memory()
                );
            }
            _ if guest.memory.exceeded.is_some() => {
                return self.limit("memory", ByteSize(limits.memory), "memory");
            }
            (Some(Trap::UnreachableCodeReached), _) => "the plugin crashed".into(),
            (_, Some(I32Exit(status))) => format!("the plugin exited with status {status}"),
            _ => format!("the plugin was stopped: {}", error.root_cause()),
        };
        match guest.stderr.text().trim() {
            "" => cause,
            last_words => format!("{cause}:\n{last_words}"),
        }
    }

    fn limit(&self, what: &str, amount: impl std::fmt::Display, key: &str) -> String {
        format!(
            "the plugin reached its {what} limit of {amount} (`{key}` under [plugins.{}])",
            self.name()
        )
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
            self.begin_step().await?;
        }
        match (request, &mut self.subject) {
            (Request::Log(level, text, reply), _) => {
                let was_stored = self.log(level, &text).await;
                _ = reply.send(());
                return Ok(was_stored);
            }
            (Request::Save(reply), _) => {
                self.save_observations().await?;
                _ = reply.send(());
                return Ok(true);
            }
            (Request::Explain(reason, reply), Subject::Selection(selection)) => {
                selection.explain(&reason);
                _ = reply.send(());
            }
            (Request::GetState(key, reply), subject) => {
                _ = subject
                    .context()
                    .map(|context| reply.send(context.state(&key).map(|value| value.to_string())));
            }
            (Request::SetState(key, value, reply), subject) => {
                if let Some(context) = subject.context() {
                    _ = reply.send(context.set_state(&key, value)?);
                }
            }
            (Request::GetShared(key, reply), Subject::Tool(context)) => {
                _ = reply.send(context.shared(&key).map(|value| value.to_string()));
            }
            (Request::SetShared(key, value, reply), Subject::Tool(context)) => {
                _ = reply.send(context.set_shared(&key, value)?);
            }
            (Request::GetShared(key, reply), subject) => {
                _ = subject
                    .context()
                    .map(|context| reply.send(context.shared(&key).map(|value| value.to_string())));
            }
            (Request::SetShared(key, value, reply), subject) => {
                if let Some(context) = subject.context() {
                    _ = reply.send(context.set_shared(&key, value)?);
                }
            }
            (Request::Ask(request, reply), Subject::Turn(turn)) => {
                _ = reply.send(match turn.ask(request).await {
                    Err(TurnError::Failed(reason)) => Err(reason),
                    answer => Ok(answer?),
                });
            }
            (Request::Ask(request, reply), Subject::Selection(selection)) => {
                _ = reply.send(match selection.ask(request).await {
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
            Subject::Hook(moment) => moment.log(level, text).await,
            Subject::Selection(selection) => selection.context().log(level, text).await,
            Subject::Turn(turn) => turn.context().log(level, text).await,
        }
        true
    }

    /// Journals what the guest has seen so far, ahead of whatever it does because of it.
    async fn save_observations(&mut self) -> Result<(), TurnError> {
        let seen = self.ambient.as_ref().and_then(|ambient| ambient.take_observations());
        if let (Some(context), Some(seen)) = (self.subject.context(), seen) {
            Observations::of(context).record(seen).await?;
        }
        Ok(())
    }

    /// Closes the record of what it saw before a step, or before its end, and opens the next.
    async fn begin_step(&mut self) -> Result<(), TurnError> {
        self.save_observations().await?;
        if let (Some(context), Some(ambient)) = (self.subject.context(), &self.ambient) {
            Observations::of(context).next_section();
            ambient.rewind(context);
        }
        Ok(())
    }
}

impl Subject<'_> {
    fn context(&mut self) -> Option<&mut Context> {
        match self {
            Self::Nothing | Self::Tool(_) | Self::Hook(_) => None,
            Self::Selection(selection) => Some(selection.context_mut()),
            Self::Turn(turn) => Some(turn.context_mut()),
        }
    }
}
