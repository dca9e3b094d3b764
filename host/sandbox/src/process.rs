//! One instance of one of the sandbox's programs, from its start to its end.
//!
//! A script is a process of Python or of node. It may start others, such as the shell, and waits for
//! each to end. Together they are a [`Job`], and share its folders and its limits.

mod clocks;
mod execution;
mod files;
mod host_channel;
mod job;
mod programs;
mod script;
mod spawn;
mod yielding;

use std::{sync::Arc, time::Instant};

use folkmoot_wasm::{OutputCapture, memory::MemoryBudget};
use wasmtime::{Instance, Memory, Result, Store, error::Context as _};
use wasmtime_wasi::{WasiCtx, WasiView as _, p1::WasiP1Ctx, p2::pipe::MemoryInputPipe};

pub(crate) use clocks::{Clocks, MonotonicClock};
pub(crate) use execution::add_note;
pub(crate) use files::OpenFile;
pub(crate) use host_channel::{HostCall, HostCalls, HostChannel};
pub(crate) use job::{Job, JobConfig};
pub(crate) use programs::{ONLY_JAVASCRIPT, Programs, PythonPrograms};
pub(crate) use script::{SavedState, Script};

use files::Files;
use programs::Program;

/// Where a script sees its workspace.
pub(crate) const WORKSPACE: &str = "/work";
/// A function of the interpreter's C library, which the host makes an export.
pub(crate) const FORGET_FOLDERS: &str = "__wasilibc_reset_preopens";
const WASI_MODULE: &str = "wasi_snapshot_preview1";
/// The most descriptors that a process may have open.
const DESCRIPTOR_LIMIT: usize = 256;
/// The most bytes that one WASI call may copy.
const TRANSFER_LIMIT: usize = 1 << 30;

struct Process {
    store: Store<ProcessState>,
}

/// The data of a process's store.
struct ProcessState {
    job: Arc<Job>,
    wasi: WasiP1Ctx,
    files: Files,
    memory: MemoryBudget,
    output: Output,
    /// How many processes are waiting for this one.
    depth: u32,
    last_yield: Instant,
}

#[derive(Clone)]
struct Output {
    stdout: OutputCapture,
    stderr: OutputCapture,
}

/// What a process gets from its parent, or from the host if it has none.
struct Inheritance {
    /// The one argument of a program other than Python.
    argument: String,
    stdin: Vec<u8>,
    output: Output,
    fuel: u64,
    memory: MemoryBudget,
    depth: u32,
}

impl Process {
    fn new(job: &Arc<Job>, inheritance: Inheritance) -> Result<Self> {
        let Inheritance { argument, stdin, output, fuel, memory, depth } = inheritance;
        let mut wasi = WasiCtx::builder();
        wasi.args(&["program", &argument]).stdin(MemoryInputPipe::new(stdin));
        wasi.stdout(output.stdout.clone()).stderr(output.stderr.clone()).max_random_size(16 << 20);
        wasi.envs(&[
            ("HOME", "/tmp"),
            ("TMPDIR", "/tmp"),
            ("PYTHONTZPATH", ""),
            ("MPLBACKEND", "Agg"),
        ]);
        job.config.clocks.install(&mut wasi);
        // Each folder copies this setting as it is opened. It is then turned off again, because it
        // would make a sleep block too.
        wasi.allow_blocking_current_thread(true);
        for folder in &job.folders {
            let opened = folder.preopen(&mut wasi);
            opened.with_context(|| format!("cannot open {}", folder.root().display()))?;
        }
        let mut wasi = wasi.allow_blocking_current_thread(false).build_p1();
        wasi.ctx().table.set_max_capacity(DESCRIPTOR_LIMIT);

        let files = Files::new(Arc::clone(&job.guard));
        let state = ProcessState {
            job: Arc::clone(job),
            wasi,
            files,
            memory,
            output,
            depth,
            last_yield: Instant::now(),
        };
        let mut store = Store::new(job.config.programs.runtime.engine(), state);
        store.limiter_async(|state| &mut state.memory);
        store.set_fuel(fuel)?;
        store.set_hostcall_fuel(TRANSFER_LIMIT);
        yielding::install(&mut store)?;
        Ok(Self { store })
    }

    /// Starts Python from the job's image. This may wait for memory, but runs no guest code.
    async fn start_python(&mut self) -> Result<Interpreter> {
        let store = &mut self.store;
        let job = Arc::clone(&store.data().job);
        let instance = job.config.programs.instantiate(Program::Python, store).await?;
        let memory = instance.get_memory(&mut *store, "memory").context("it has no memory")?;
        if let Some(image) = &job.config.image {
            image.restore(memory, store).await?;
        }
        Ok(Interpreter { instance, memory })
    }

    /// The module's `turn` export runs a string of Python, and returns its exit status.
    async fn run_python(&mut self, interpreter: Interpreter, source: &str) -> Result<i32> {
        let Interpreter { instance, memory } = interpreter;
        let store = &mut self.store;
        let length = source.len().try_into()?;
        let address = instance
            .get_typed_func::<u32, u32>(&mut *store, "host_alloc")?
            .call_async(&mut *store, length)
            .await?;
        memory.write(&mut *store, address as usize, source.as_bytes())?;
        instance.get_typed_func(&mut *store, "turn")?.call_async(store, (address, length)).await
    }

    /// Runs any program other than Python. One that fails ends in an `I32Exit`.
    async fn run_main(&mut self, instance: Instance) -> Result<i32> {
        let store = &mut self.store;
        instance.get_typed_func::<(), ()>(&mut *store, "_start")?.call_async(store, ()).await?;
        Ok(0)
    }
}

/// An instance of Python.
#[derive(Clone, Copy)]
struct Interpreter {
    instance: Instance,
    memory: Memory,
}
