//! Times a warm tool call against bare wasmtime, and a start with 100 cached plugins.

mod timing;

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use folkmoot_host::Host;
use wasmtime::{
    Config, Engine, Store,
    component::{Component, Linker, Resource, ResourceTable, ResourceType, Val},
};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use timing::median;

const ARGUMENTS: &str = r#"{"digits":6,"guesses_per_hour":60}"#;

struct BareState {
    wasi: WasiCtx,
    table: ResourceTable,
}

impl WasiView for BareState {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/design-review/plugins");
    let wasm = fs::read(folder.join("guessing-odds.wasm"))?;
    let tools = Host::new()?.tools(&folder).await?;
    let arguments = ARGUMENTS.parse()?;
    let hosted = median(5001, async || {
        tools
            .call("guessing_odds", &arguments, |_, _| {})
            .await
            .is_some_and(|output| !output.is_error)
    })
    .await?;
    let bare = time_bare_call(&wasm).await.map_err(|error| anyhow::anyhow!("{error:#}"))?;
    println!("a warm call: {hosted:.1?}; bare wasmtime: {bare:.1?}");

    let scratch = tempfile::tempdir()?;
    let start = async || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_folkmoot"));
        command.args(["tools", "list", "--plugins"]).arg(scratch.path()).stdout(Stdio::null());
        median(15, async || command.status().is_ok_and(|status| status.success())).await
    };
    let empty = start().await?;
    for number in 0..100 {
        // Each copy gets an empty custom section with a different name, so it is compiled separately.
        fs::write(
            scratch.path().join(format!("p{number}.wasm")),
            [&wasm[..], &[0, 2, 1, number + 1]].concat(),
        )?;
    }
    println!("a start with 100 cached plugins: {:.1?}; with none: {empty:.1?}", start().await?);
    Ok(())
}

/// Times the same call on a fresh instance with fuel, but without Folkmoot's limits and checks.
async fn time_bare_call(wasm: &[u8]) -> wasmtime::Result<Duration> {
    let engine = Engine::new(Config::new().consume_fuel(true))?;
    let component = Component::new(&engine, wasm)?;
    let mut linker = Linker::new(&engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    let mut host = linker.instance("folkmoot:plugin/host@1.0.0")?;
    host.resource("tool-call", ResourceType::host::<()>(), |_, _| Ok(()))?;
    for (method, answer) in [
        ("name", "guessing_odds"),
        ("arguments", ARGUMENTS),
        ("caller", ""),
        ("idempotency-key", ""),
    ] {
        host.func_wrap(&format!("[method]tool-call.{method}"), move |_, (_,): (Resource<()>,)| {
            Ok((answer,))
        })?;
    }
    let linked = linker.instantiate_pre(&component)?;
    let interface = component.get_export_index(None, "folkmoot:plugin/tools@1.0.0");
    let run = component.get_export_index(interface.as_ref(), "run");

    let call = async || {
        let state = BareState { wasi: WasiCtx::builder().build(), table: ResourceTable::new() };
        let mut store = Store::new(&engine, state);
        store.set_fuel(u64::MAX).ok()?;
        let function =
            linked.instantiate_async(&mut store).await.ok()?.get_func(&mut store, run?)?;
        let handle = Resource::<()>::new_own(0).try_into_resource_any(&mut store).ok()?;
        let mut results = [Val::Bool(false)];
        function.call_async(&mut store, &[Val::Resource(handle)], &mut results).await.ok()?;
        Some(matches!(results, [Val::Result(Ok(_))]))
    };
    median(5001, async || call().await == Some(true)).await.map_err(wasmtime::Error::msg)
}
