//! One instance of a plugin: what it can reach, which is almost nothing.

mod ambient;
pub(crate) mod bindings;
pub(crate) mod convert;
mod exchange;
mod imports;
mod seen;
mod web;

use std::sync::Arc;

use folkmoot_core::{
    model::ModelRequest,
    types::{Content, Level, ToolOutput, Transcript},
};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use wasmtime::{
    Engine, Store, UpdateDeadline,
    component::{HasSelf, Linker, ResourceTable},
};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

pub(crate) use ambient::Ambient;

use crate::{
    Grants,
    capture::Capture,
    files::component::{self, Files},
    limits::MemoryBudget,
    plugin::Compiled,
    runtime::Account,
};
use bindings::types;
use web::Web;

/// The most bytes that a guest may hand over in one call or result.
const TRANSFER_LIMIT: usize = 16 << 20;
/// The most handles that it may hold.
const HANDLE_LIMIT: usize = 1000;
/// The most random bytes in one call, and the most bytes in one set of HTTP headers.
const BUFFER_LIMIT: usize = 64 << 10;

/// The data of a plugin's store.
pub(crate) struct Guest {
    wasi: WasiCtx,
    http: WasiHttpCtx,
    pub(crate) web: Web,
    pub(crate) files: Files,
    grants: Arc<Grants>,
    table: ResourceTable,
    pub(crate) memory: MemoryBudget,
    /// Where a panic or a traceback says why it trapped.
    pub(crate) stderr: Capture,
    briefing: Briefing,
    host: mpsc::Sender<Request>,
}

/// What a guest can read without asking the run. A role leaves empty what it does not have.
#[derive(Default)]
pub(crate) struct Briefing {
    /// The member that speaks or calls.
    pub(crate) member: String,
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

/// What a guest needs the run for. It waits for each answer.
pub(crate) enum Request {
    Log(Level, String, oneshot::Sender<()>),
    /// To store what it has seen so far.
    Save(oneshot::Sender<()>),
    Explain(String, oneshot::Sender<()>),
    GetState(String, oneshot::Sender<Option<String>>),
    SetState(String, Value, oneshot::Sender<()>),
    GetShared(String, oneshot::Sender<Option<String>>),
    SetShared(String, Value, oneshot::Sender<()>),
    Ask(ModelRequest, oneshot::Sender<Result<Content, String>>),
    CallTool(String, Value, oneshot::Sender<ToolOutput>),
}

pub(crate) fn linker(engine: &Engine) -> wasmtime::Result<Linker<Guest>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    component::add_to_linker(&mut linker)?;
    // JavaScript components import this even when they never use it.
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    bindings::Everything::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    Ok(linker)
}

impl Guest {
    /// A store with no standard streams, and only the files, environment and hosts that are granted.
    pub(crate) fn store(
        Compiled { runtime, limits, grants, network, .. }: &Compiled,
        has_folders: bool,
        briefing: Briefing,
        ambient: Option<&Arc<Ambient>>,
        host: mpsc::Sender<Request>,
        account: Account,
    ) -> wasmtime::Result<Store<Self>> {
        let stderr = Capture::new(2048);
        let mut wasi = WasiCtx::builder();
        wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        wasi.stderr(stderr.clone()).max_random_size(BUFFER_LIMIT as u64);
        grants.env.iter().for_each(|(name, value)| _ = wasi.env(name, value));
        let files = Files::new(&mut wasi, grants, limits, has_folders)?;
        if let Some(ambient) = ambient {
            ambient.install(&mut wasi);
        }
        let mut http = WasiHttpCtx::new();
        http.set_field_size_limit(BUFFER_LIMIT);
        let mut table = ResourceTable::new();
        table.set_max_capacity(HANDLE_LIMIT);

        let memory = MemoryBudget::new(limits.memory, Some(account));
        let guest = Self {
            wasi: wasi.build(),
            http,
            web: Web::new(Arc::clone(network), ambient.cloned(), host.clone()),
            files,
            grants: Arc::clone(grants),
            table,
            memory,
            stderr,
            briefing,
            host,
        };
        let mut store = Store::new(&runtime.engine, guest);
        store.limiter_async(|guest| &mut guest.memory);
        store.set_fuel(limits.fuel)?;
        store.set_hostcall_fuel(TRANSFER_LIMIT);
        store.set_max_component_handles(HANDLE_LIMIT);
        store.set_epoch_deadline(1);
        // Tokio's own yield lets its timers and sockets be served before the guest goes on.
        store.epoch_deadline_callback(|_| {
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        Ok(store)
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for Guest {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { ctx: &mut self.http, table: &mut self.table, hooks: &mut self.web }
    }
}
