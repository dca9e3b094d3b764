//! Runs a Go plugin's initialisation inside WebAssembly, where it can reach nothing of this machine.

use wasmtime::{
    Caller, Config, Engine, Extern, Instance, Linker, Module, OptLevel, RegallocAlgorithm, Result,
    Store, StoreLimits, StoreLimitsBuilder, Trap, Val, ValType, error::Context as _, format_err,
};

use super::module::{self, Snapshot};
use crate::role::Role;

/// These are the limits of one call, unless a team raises them.
const FUEL: u64 = 20_000_000_000;
const MEMORY_LIMIT: usize = 256 << 20;
const OUTPUT_LIMIT: usize = 16 << 10;
/// Go sleeps a few times before it reports a panic. More is a wait for the clock, which is fixed.
const SLEEP_LIMIT: u32 = 100;

const WASI: &str = "wasi_snapshot_preview1";
const SUCCESS: i32 = 0;
const BAD_DESCRIPTOR: i32 = 8;
const WALL_CLOCK: i32 = 0;

/// What a plugin's initialisation left.
pub(super) struct Startup {
    pub(super) roles: Vec<Role>,
    pub(super) snapshot: Snapshot,
    /// Something that it read and that differs for each call, which makes the snapshot wrong.
    pub(super) fresh_input: Option<String>,
}

#[derive(Default)]
struct Observed {
    output: Vec<u8>,
    random_draws: u64,
    clock_readings: u64,
    sleeps: u32,
    limits: StoreLimits,
}

impl Startup {
    pub(super) fn run(compiled: &[u8]) -> anyhow::Result<Self> {
        let instrumented = module::export_globals(compiled)?;
        Self::observe(&instrumented).map_err(|error| anyhow::anyhow!("{error:#}"))
    }

    fn observe(instrumented: &[u8]) -> Result<Self> {
        // The code runs once and briefly, so the time to compile it is what counts.
        let mut config = Config::new();
        config.cranelift_opt_level(OptLevel::None).consume_fuel(true);
        config.cranelift_regalloc_algorithm(RegallocAlgorithm::SinglePass);
        config.generate_address_map(false).native_unwind_info(false).max_wasm_stack(1 << 20);
        let engine = Engine::new(&config)?;
        let module = Module::new(&engine, instrumented)?;

        let limits = StoreLimitsBuilder::new().memory_size(MEMORY_LIMIT).build();
        let mut store = Store::new(&engine, Observed { limits, ..Observed::default() });
        store.limiter(|observed| &mut observed.limits);
        store.set_fuel(FUEL)?;
        let instance = linker(&module)?.instantiate(&mut store, &module)?;
        let initialize = instance.get_typed_func::<(), ()>(&mut store, module::INITIALIZE)?;
        initialize.call(&mut store, ()).map_err(|error| failure(&error, store.data()))?;

        let roles = Role::named_in(&ask(&mut store, instance, "folkmoot-roles")?);
        let fresh_input = fresh_input(&mut store, instance)?;
        Ok(Self { roles, snapshot: take_snapshot(&mut store, instance)?, fresh_input })
    }
}

fn failure(error: &wasmtime::Error, observed: &Observed) -> wasmtime::Error {
    let cause = match error.downcast_ref() {
        Some(Trap::OutOfFuel) => "it did not finish".into(),
        _ => error.root_cause().to_string(),
    };
    let output = String::from_utf8_lossy(&observed.output);
    format_err!("it failed as it was initialised: {}", format!("{cause}\n{output}").trim_end())
}

fn fresh_input(store: &mut Store<Observed>, instance: Instance) -> Result<Option<String>> {
    let first_use = ask(store, instance, "folkmoot-first-use")?;
    if !first_use.is_empty() {
        return Ok(Some(first_use));
    }
    // Go's runtime draws one seed, which the SDK replaces in each call.
    if store.data().random_draws > 1 {
        return Ok(Some("random numbers".into()));
    }
    // It also reads the clock once for each garbage collection, only for its statistics.
    let collections = instance.get_typed_func::<(), u32>(&mut *store, "folkmoot-collections")?;
    let collections = collections.call(&mut *store, ())?;
    Ok((store.data().clock_readings > collections.into()).then(|| "the clock".into()))
}

/// Calls an export of the SDK's package `link`, which returns a text's address and length.
fn ask(store: &mut Store<Observed>, instance: Instance, question: &str) -> Result<String> {
    let answer =
        instance.get_typed_func::<(), u64>(&mut *store, question)?.call(&mut *store, ())?;
    let memory = instance.get_memory(&mut *store, "memory").context("it has no memory")?;
    let text = bytes_at(memory.data(&*store), (answer >> 32) as u32, answer as u32)?;
    Ok(String::from_utf8_lossy(text).into_owned())
}

fn take_snapshot(store: &mut Store<Observed>, instance: Instance) -> Result<Snapshot> {
    instance.get_typed_func::<(), ()>(&mut *store, "folkmoot-prepare")?.call(&mut *store, ())?;
    let mut globals = Vec::new();
    while let Some(global) = instance.get_global(&mut *store, &module::global_name(globals.len())) {
        globals.push(global.get(&mut *store));
    }
    let memory = instance.get_memory(&mut *store, "memory").context("it has no memory")?;
    Ok(Snapshot { globals, memory: memory.data(&*store).to_vec() })
}

/// Defines a WASI with no arguments, variables or files. Its clocks and random numbers are fixed, so
/// that the same source always gives the same component.
fn linker(module: &Module) -> Result<Linker<Observed>> {
    let mut linker = Linker::new(module.engine());
    linker.allow_shadowing(true);
    for import in module.imports() {
        let Some(signature) = import.ty().func().cloned() else { continue };
        let is_file_call = import.module() == WASI
            && ["fd_", "path_"].iter().any(|prefix| import.name().starts_with(prefix))
            && matches!(signature.results().next(), Some(ValType::I32));
        linker.func_new(import.module(), import.name(), signature, move |_, _, results| {
            if !is_file_call {
                return Err(format_err!("it can use the network only in a call"));
            }
            results[0] = Val::I32(BAD_DESCRIPTOR);
            Ok(())
        })?;
    }

    type Guest<'a> = Caller<'a, Observed>;
    for name in ["args_sizes_get", "environ_sizes_get"] {
        linker.func_wrap(WASI, name, |mut guest: Guest, count: u32, size: u32| {
            write(&mut guest, count, &[0; 4])?;
            write(&mut guest, size, &[0; 4])
        })?;
    }
    linker.func_wrap(WASI, "sched_yield", || SUCCESS)?;
    linker.func_wrap(WASI, "proc_exit", |status: i32| -> Result<()> {
        Err(format_err!("it exited with status {status}"))
    })?;
    linker.func_wrap(WASI, "clock_time_get", |mut guest: Guest, clock: i32, _: u64, at: u32| {
        if clock == WALL_CLOCK {
            guest.data_mut().clock_readings += 1;
        }
        // Go refuses a time of 0, and no later call's clock may be behind this one.
        write(&mut guest, at, &1_u64.to_le_bytes())
    })?;
    linker.func_wrap(WASI, "random_get", |mut guest: Guest, at: u32, length: u32| {
        guest.data_mut().random_draws += 1;
        let length = (length as usize).min(MEMORY_LIMIT);
        write(&mut guest, at, &(1..=u8::MAX).cycle().take(length).collect::<Vec<_>>())
    })?;
    linker.func_wrap(
        WASI,
        "poll_oneoff",
        |mut guest: Guest, _: u32, _: u32, _: u32, at: u32| {
            guest.data_mut().sleeps += 1;
            if guest.data().sleeps > SLEEP_LIMIT {
                return Err(format_err!("it can sleep only in a call"));
            }
            write(&mut guest, at, &[0; 4])
        },
    )?;
    linker.func_wrap(WASI, "fd_write", capture_output)?;
    Ok(linker)
}

/// Go passes one buffer in each call.
fn capture_output(
    mut guest: Caller<Observed>,
    _descriptor: i32,
    buffers: u32,
    _count: u32,
    written: u32,
) -> Result<i32> {
    let (memory, observed) = memory_of(&mut guest)?.data_and_store_mut(&mut guest);
    let buffer = u64::from_le_bytes(bytes_at(memory, buffers, 8)?.try_into()?);
    let length = (buffer >> 32) as u32;
    observed.output.extend(bytes_at(memory, buffer as u32, length)?);
    observed.output.truncate(OUTPUT_LIMIT);
    write(&mut guest, written, &length.to_le_bytes())
}

fn write(guest: &mut Caller<Observed>, at: u32, bytes: &[u8]) -> Result<i32> {
    memory_of(guest)?.write(guest, at as usize, bytes)?;
    Ok(SUCCESS)
}

fn memory_of(guest: &mut Caller<Observed>) -> Result<wasmtime::Memory> {
    let memory = guest.get_export("memory").and_then(Extern::into_memory);
    memory.ok_or_else(|| format_err!("it has no memory"))
}

fn bytes_at(memory: &[u8], at: u32, length: u32) -> Result<&[u8], Trap> {
    let rest = memory.get(at as usize..);
    rest.and_then(|rest| rest.get(..length as usize)).ok_or(Trap::MemoryOutOfBounds)
}
