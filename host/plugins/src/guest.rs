//! One instance of a plugin, and the little that it can reach.

pub(crate) mod bindings;
pub(crate) mod convert;
mod files;
mod host_call;
mod http;
mod imports;

use std::sync::Arc;

use folkmoot_core::types::Transcript;
use folkmoot_wasm::{
    Grants, OutputCapture, RecordedWasi, Runtime,
    memory::{MemoryAccount, MemoryBudget},
    network::Network,
};
use wasmtime::{
    Engine, Store, UpdateDeadline,
    component::{HasSelf, Linker, ResourceTable},
};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

pub(crate) use host_call::{HostCall, HostChannel};

use self::{bindings::types, files::Files, http::HttpClient};
use crate::limits::Limits;

/// The most bytes that a guest may pass to the host in one call or result.
const TRANSFER_LIMIT: usize = 16 << 20;
/// The most handles that a guest may hold.
const HANDLE_LIMIT: usize = 1000;
/// The most random bytes in one call, and the most bytes in one set of HTTP headers.
const BUFFER_LIMIT: usize = 64 << 10;
/// The most bytes of a guest's stderr that are kept.
const STDERR_LIMIT: usize = 2048;

/// The data of an instance's store.
pub(crate) struct Guest {
    wasi: WasiCtx,
    wasi_http: WasiHttpCtx,
    http_client: HttpClient,
    files: Files,
    grants: Arc<Grants>,
    table: ResourceTable,
    pub(crate) memory: MemoryBudget,
    /// After a trap, this has the panic message or the traceback.
    pub(crate) stderr: OutputCapture,
    input: CallInput,
    host: HostChannel,
}

/// What is the same for every instance of one plugin.
pub(crate) struct GuestConfig {
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) limits: Limits,
    pub(crate) grants: Arc<Grants>,
    pub(crate) network: Arc<Network>,
}

/// What a guest can read without a [`HostCall`]. Each role fills in only the fields that it has.
#[derive(Default)]
pub(crate) struct CallInput {
    /// The member whose turn or tool call this is.
    pub(crate) member: String,
    pub(crate) user: Option<String>,
    pub(crate) session: Option<String>,
    pub(crate) instructions: String,
    pub(crate) tools: Vec<types::ToolDefinition>,
    pub(crate) transcript: Option<Transcript>,
    pub(crate) members: Vec<types::Member>,
    pub(crate) candidates: Vec<String>,
    pub(crate) tool: String,
    pub(crate) arguments: String,
    pub(crate) idempotency_key: String,
    pub(crate) texts: Vec<String>,
}

pub(crate) fn linker(engine: &Engine) -> wasmtime::Result<Linker<Guest>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    files::add_to_linker(&mut linker)?;
    // JavaScript components import this even when they never use it.
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    bindings::Everything::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    Ok(linker)
}

impl Guest {
    /// Creates a store with no stdin or stdout, and with only the files, environment variables and
    /// hosts that are granted.
    pub(crate) fn new_store(
        config: &GuestConfig,
        has_mounts: bool,
        input: CallInput,
        recorded: Option<&Arc<RecordedWasi>>,
        host: HostChannel,
        account: MemoryAccount,
    ) -> wasmtime::Result<Store<Self>> {
        let GuestConfig { runtime, limits, grants, network } = config;
        let stderr = OutputCapture::new(STDERR_LIMIT);
        let mut wasi = WasiCtx::builder();
        wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        wasi.stderr(stderr.clone()).max_random_size(BUFFER_LIMIT as u64);
        for (name, value) in &grants.env {
            wasi.env(name, value);
        }
        let files = Files::new(&mut wasi, grants, limits, has_mounts)?;
        if let Some(recorded) = recorded {
            recorded.install(&mut wasi);
        }
        let mut wasi_http = WasiHttpCtx::new();
        wasi_http.set_field_size_limit(BUFFER_LIMIT);
        let mut table = ResourceTable::new();
        table.set_max_capacity(HANDLE_LIMIT);

        let guest = Self {
            wasi: wasi.build(),
            wasi_http,
            http_client: HttpClient::new(Arc::clone(network), recorded.cloned(), host.clone()),
            files,
            grants: Arc::clone(grants),
            table,
            memory: MemoryBudget::new(limits.memory, Some(account)),
            stderr,
            input,
            host,
        };
        let mut store = Store::new(runtime.plugin_engine(), guest);
        store.limiter_async(|guest| &mut guest.memory);
        store.set_fuel(limits.fuel)?;
        store.set_hostcall_fuel(TRANSFER_LIMIT);
        store.set_max_component_handles(HANDLE_LIMIT);
        store.set_epoch_deadline(1);
        // Yielding through tokio lets it serve its timers and sockets before the guest continues.
        store.epoch_deadline_callback(|_| {
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        Ok(store)
    }

    /// Returns why the guest was last denied a host, or else a file. The guest itself only learns
    /// that it was denied.
    pub(crate) fn last_denial(&self) -> Option<String> {
        self.http_client.last_denial().or_else(|| self.files.guard.refusals().pop())
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for Guest {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView {
            ctx: &mut self.wasi_http,
            table: &mut self.table,
            hooks: &mut self.http_client,
        }
    }
}
