//! One instance of the Python interpreter, from its start to its end.

mod execution;
mod files;
mod host_channel;

use std::sync::Arc;

use folkmoot_core::role::Execution;
use folkmoot_wasm::{
    MemoryImage, Mount, OutputCapture, Runtime,
    files::{Folder, Guard},
    memory::{MemoryAccount, MemoryBudget},
};
use tempfile::TempDir;
use wasmtime::{
    Instance, InstancePre, Linker, Memory, Module, Result, Store, UpdateDeadline, bail,
    error::Context as _,
};
use wasmtime_wasi::{I32Exit, WasiCtx, WasiView as _, p1::WasiP1Ctx};

pub(crate) use host_channel::{HostCall, HostChannel};

use crate::settings::Settings;
use files::Files;

/// Where a script sees its workspace.
pub(crate) const WORKSPACE: &str = "/work";
const WASI_MODULE: &str = "wasi_snapshot_preview1";
/// The most descriptors that a script may have open.
const DESCRIPTOR_LIMIT: usize = 256;
/// The most bytes that one WASI call may copy.
const TRANSFER_LIMIT: usize = 1 << 30;

/// An interpreter that has not run yet.
pub(crate) struct Interpreter<'a> {
    python: &'a Python,
    settings: &'a Settings,
    store: Store<SandboxState>,
    account: Option<MemoryAccount>,
    stdout: OutputCapture,
    stderr: OutputCapture,
    _temporary: TempDir,
}

/// The data of the interpreter's store.
struct SandboxState {
    wasi: WasiP1Ctx,
    files: Files,
    channel: HostChannel,
    memory: MemoryBudget,
}

/// What the interpreter's memory starts from.
pub(crate) enum Start<'a> {
    /// The module's own initial memory, in which no library has been imported.
    Cold,
    Image(&'a MemoryImage),
}

#[derive(Debug, thiserror::Error)]
#[error("the time limit was reached")]
struct TimedOut;

impl<'a> Interpreter<'a> {
    /// An image must be used with the folders that it was made with, in the same order, because the
    /// guest's C library remembers them.
    ///
    /// Without an `account`, the interpreter's memory does not count toward the host's total.
    pub(crate) fn new(
        python: &'a Python,
        settings: &'a Settings,
        mounts: &[Mount],
        workspace: &Arc<Folder>,
        channel: HostChannel,
        account: Option<MemoryAccount>,
    ) -> Result<Self> {
        let temporary = tempfile::Builder::new().prefix("folkmoot-").tempdir()?;
        let output_limit = settings.output.try_into().unwrap_or(usize::MAX);
        let stdout = OutputCapture::new(output_limit);
        let stderr = OutputCapture::new(output_limit);
        let mut wasi = WasiCtx::builder();
        wasi.stdout(stdout.clone()).stderr(stderr.clone()).max_random_size(16 << 20);
        wasi.envs(&[
            ("HOME", "/tmp"),
            ("TMPDIR", "/tmp"),
            ("PYTHONTZPATH", ""),
            ("MPLBACKEND", "Agg"),
        ]);
        let mut folders =
            vec![Arc::clone(workspace), Arc::new(Folder::temporary(temporary.path(), "/tmp")?)];
        for mount in mounts {
            folders.push(mount.open(&settings.grants)?);
        }
        // Each folder copies this setting as it is opened. It is then turned off again, because it
        // would make a sleep block too.
        wasi.allow_blocking_current_thread(true);
        for folder in &folders {
            let opened = folder.preopen(&mut wasi);
            opened.with_context(|| format!("cannot open {}", folder.root().display()))?;
        }
        let mut wasi = wasi.allow_blocking_current_thread(false).build_p1();
        wasi.ctx().table.set_max_capacity(DESCRIPTOR_LIMIT);

        let state = SandboxState {
            wasi,
            files: Files::new(Guard::new(folders, settings.disk_limit())),
            channel,
            memory: MemoryBudget::new(settings.memory, account.clone()),
        };
        let mut store = Store::new(python.runtime.engine(), state);
        store.limiter_async(|state| &mut state.memory);
        store.set_fuel(settings.fuel)?;
        store.set_hostcall_fuel(TRANSFER_LIMIT);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|_| Ok(UpdateDeadline::Yield(1)));
        Ok(Self { python, settings, store, account, stdout, stderr, _temporary: temporary })
    }

    /// Executes `source` until it ends, reaches a limit, or its host channel is closed. This
    /// blocks.
    ///
    /// If the source runs to its last line, `save_memory` is called with the interpreter's memory.
    pub(crate) fn run(
        mut self,
        start: Start,
        source: &str,
        save_memory: impl FnOnce(&[u8]) -> Result<()>,
    ) -> Result<Execution> {
        let _ticking = self.python.runtime.keep_ticking();
        let channel = self.store.data().channel.clone();
        let timeout = self.settings.timeout;
        let account = self.account.clone();
        let time_limit = async {
            match &account {
                Some(account) => account.sleep_until(account.now().saturating_add(timeout)).await,
                None => tokio::time::sleep(timeout).await,
            }
        };
        let result = tokio::runtime::Handle::current().block_on(async {
            // The time limit starts after this, which may wait for memory but runs no guest code.
            let (instance, memory) = tokio::select! {
                () = channel.closed() => bail!("it was cancelled"),
                started = self.instantiate(start) => started?,
            };
            tokio::select! {
                biased;
                () = channel.closed() => bail!("it was cancelled"),
                () = time_limit => Err(TimedOut.into()),
                status = self.execute(instance, memory, source) => Ok((status?, memory)),
            }
        });
        if let Ok((0, memory)) = result {
            save_memory(memory.data(&self.store))?;
        }
        execution::describe(&self, result.map(|(status, _)| status))
    }

    async fn instantiate(&mut self, start: Start<'_>) -> Result<(Instance, Memory)> {
        let store = &mut self.store;
        let instance = self.python.linked.instantiate_async(&mut *store).await?;
        let memory = instance.get_memory(&mut *store, "memory").context("it has no memory")?;
        if let Start::Image(image) = start {
            image.restore(memory, store).await?;
        }
        Ok((instance, memory))
    }

    /// The module's `turn` export runs a string of Python, and returns its exit status.
    async fn execute(&mut self, instance: Instance, memory: Memory, source: &str) -> Result<i32> {
        let store = &mut self.store;
        let length = source.len().try_into()?;
        let address = instance
            .get_typed_func::<u32, u32>(&mut *store, "host_alloc")?
            .call_async(&mut *store, length)
            .await?;
        memory.write(&mut *store, address as usize, source.as_bytes())?;
        instance.get_typed_func(&mut *store, "turn")?.call_async(store, (address, length)).await
    }
}

/// The interpreter's compiled module, linked to the host's functions.
pub(crate) struct Python {
    pub(crate) runtime: Arc<Runtime>,
    linked: InstancePre<SandboxState>,
}

impl Python {
    pub(crate) fn new(runtime: Arc<Runtime>, module: &Module) -> Result<Self> {
        let mut linker = Linker::new(runtime.engine());
        wasmtime_wasi::p1::add_to_linker_async(&mut linker, |state: &mut SandboxState| {
            &mut state.wasi
        })?;
        linker.allow_shadowing(true);
        // Wasmtime's own `proc_exit` refuses a status above 125.
        linker.func_wrap(WASI_MODULE, "proc_exit", |status: i32| {
            Result::<()>::Err(I32Exit(status).into())
        })?;
        files::add_to_linker(&mut linker)?;
        host_channel::add_to_linker(&mut linker)?;
        Ok(Self { linked: linker.instantiate_pre(module)?, runtime })
    }
}
