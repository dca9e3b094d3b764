//! Makes a busy process yield now and then, which is when its time limit or a cancellation stops it.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use wasmtime::{CallHook, CallHookHandler, Result, Store, StoreContextMut};

use super::ProcessState;

/// This is about a millisecond of computing.
const FUEL_BETWEEN_YIELDS: u64 = 5_000_000;
const TIME_BETWEEN_YIELDS: Duration = Duration::from_millis(5);

pub(super) fn install(store: &mut Store<ProcessState>) -> Result<()> {
    store.call_hook_async(BeforeHostCalls);
    store.fuel_async_yield_interval(Some(FUEL_BETWEEN_YIELDS))
}

/// The host's work takes no fuel, so a loop of slow calls would otherwise run long past its limit.
struct BeforeHostCalls;

#[async_trait]
impl CallHookHandler<ProcessState> for BeforeHostCalls {
    async fn handle_call_event(
        &self,
        mut store: StoreContextMut<'_, ProcessState>,
        event: CallHook,
    ) -> Result<()> {
        let last_yield = &mut store.data_mut().last_yield;
        if matches!(event, CallHook::CallingHost) && last_yield.elapsed() > TIME_BETWEEN_YIELDS {
            tokio::task::yield_now().await;
            *last_yield = Instant::now();
        }
        Ok(())
    }
}
