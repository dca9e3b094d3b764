//! One call of a plugin: a fresh instance, which runs under its limits while the host answers it.

use std::pin::pin;

use folkmoot_core::{role::TurnError, types::Level};
use futures_util::future::BoxFuture;
use wasmtime::{Store, component::Instance};

use super::{
    Plugin, backtrace, failure,
    host_calls::{CallContext, GuestClock, HostCallHandler},
};
use crate::guest::{CallInput, Guest, HostChannel};

impl Plugin {
    /// Runs `invoke` on a fresh instance, and returns its result.
    ///
    /// The plugin's own error, a trap or a limit becomes a [`TurnError::Failed`], whose message
    /// also names any grant that the plugin lacked.
    pub(super) async fn call<Export, T>(
        &self,
        context: CallContext<'_>,
        input: CallInput,
        export: &Export,
        invoke: impl for<'a> FnOnce(
            &'a Export,
            &'a mut Store<Guest>,
            Instance,
        ) -> BoxFuture<'a, wasmtime::Result<Result<T, String>>>,
    ) -> Result<T, TurnError> {
        let config = &self.0.config;
        let is_tool = matches!(context, CallContext::Tool(_));
        let mut handler = HostCallHandler::new(self, context);
        let (host, mut host_calls) = HostChannel::open();
        let account = config.runtime.open_memory_account();
        let mut store =
            Guest::new_store(config, is_tool, input, handler.recorded(), host, account.clone())
                .map_err(TurnError::failed)?;

        // This is `None` if the time ran out.
        let result = {
            let _ticking = config.runtime.keep_ticking();
            let mut guest = pin!(async {
                let instance = self.0.linked.instantiate_async(&mut store).await?;
                invoke(export, &mut store, instance).await
            });
            let mut deadline = account.now().saturating_add(config.limits.timeout);
            let mut timer = pin!(account.sleep_until(deadline));
            loop {
                tokio::select! {
                    biased;
                    () = &mut timer => break None,
                    result = &mut guest => break Some(result),
                    Some(call) = host_calls.recv() => {
                        let started = account.now();
                        if account.run_nested(handler.handle(call)).await? == GuestClock::Paused {
                            deadline = deadline.saturating_add(account.now() - started);
                            timer.set(account.sleep_until(deadline));
                        }
                    }
                }
            }
        };
        handler.end_section().await?;

        let denial = store.data().last_denial();
        let mut message = match result {
            Some(Ok(Ok(value))) => {
                if let Some(denial) = denial {
                    handler.log(Level::Warn, &denial).await;
                }
                return Ok(value);
            }
            Some(Ok(Err(plugin_error))) => plugin_error,
            Some(Err(trap)) => {
                let message = failure::trap(self, &trap, store.data());
                // The instance's memory is given back before the slow search for its lines.
                drop(store);
                if let Some((level, text)) =
                    backtrace::describe(&trap, self.0.source_lines.as_ref()).await
                {
                    handler.log_beyond_limit(level, &text).await;
                }
                message
            }
            None => failure::timeout(self),
        };
        let hint = match denial {
            None if is_tool => failure::mount_hint(self, &message),
            denial => denial,
        };
        if let Some(hint) = hint {
            message += &format!("\nhint: {hint}");
        }
        Err(TurnError::Failed(message))
    }
}
