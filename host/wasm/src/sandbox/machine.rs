//! One instance of the interpreter, from its start to its end.

use std::{fs::File, sync::Arc};

use bytesize::ByteSize;
use folkmoot_core::role::{Execution, Limit};
use tempfile::TempDir;
use wasmtime::{
    Instance, InstancePre, Linker, Memory, Module, Result, Store, Trap, UpdateDeadline,
    error::Context as _,
};
use wasmtime_wasi::{I32Exit, ResourceTableError, WasiCtx, WasiView as _, p1::WasiP1Ctx};

use super::{
    Mount, Settings,
    door::{self, Door},
    files::{self, Files},
};
use crate::{
    Runtime,
    capture::Capture,
    files::{DiskFull, Folder, Guard},
    limits::{MemoryBudget, MemoryLimit},
    raw,
    runtime::Account,
};

pub(super) const MODULE: &str = "wasi_snapshot_preview1";
/// Where a script sees its workspace.
pub(super) const WORKSPACE: &str = "/work";
/// The most descriptors that a script may have open.
const DESCRIPTOR_LIMIT: usize = 256;
/// The most bytes that one WASI call may copy.
pub(super) const TRANSFER_LIMIT: usize = 1 << 30;
/// As if by SIGKILL and SIGABRT.
const STOPPED: i32 = 137;
const CRASHED: i32 = 134;

/// The compiled interpreter.
pub(super) struct Python {
    pub(super) runtime: Arc<Runtime>,
    linked: InstancePre<Machine>,
}

impl Python {
    pub(super) fn new(runtime: Arc<Runtime>, module: &Module) -> Result<Self> {
        let mut linker = Linker::new(&runtime.engine);
        wasmtime_wasi::p1::add_to_linker_async(&mut linker, |machine: &mut Machine| {
            &mut machine.wasi
        })?;
        linker.allow_shadowing(true);
        // Wasmtime's own refuses a status above 125.
        linker.func_wrap(MODULE, "proc_exit", |status: i32| {
            Result::<()>::Err(I32Exit(status).into())
        })?;
        files::add_to_linker(&mut linker)?;
        door::add_to_linker(&mut linker)?;
        Ok(Self { linked: linker.instantiate_pre(module)?, runtime })
    }
}

/// The data of the interpreter's store.
pub(super) struct Machine {
    pub(super) wasi: WasiP1Ctx,
    pub(super) files: Files,
    pub(super) door: Door,
    memory: MemoryBudget,
}

/// An interpreter that has not run yet.
pub(super) struct Session<'a> {
    python: &'a Python,
    settings: &'a Settings,
    store: Store<Machine>,
    stdout: Capture,
    stderr: Capture,
    _temporary: TempDir,
}

/// What the interpreter's memory starts from.
pub(super) enum Start<'a> {
    Cold,
    Image(&'a File),
}

#[derive(Debug, thiserror::Error)]
#[error("the time limit was reached")]
struct TimeUp;

impl<'a> Session<'a> {
    /// The order of the folders is part of an image, since the guest's C library remembers it.
    pub(super) fn new(
        python: &'a Python,
        settings: &'a Settings,
        mounts: &[Mount],
        workspace: &Arc<Folder>,
        door: Door,
    ) -> Result<Self> {
        let temporary = tempfile::Builder::new().prefix("folkmoot-").tempdir()?;
        let [stdout, stderr] =
            [(); 2].map(|()| Capture::new(settings.output.try_into().unwrap_or(usize::MAX)));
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
        // Folders take this setting as they are opened. Left on, it would make a sleep block too.
        wasi.allow_blocking_current_thread(true);
        for folder in &folders {
            let opened = wasi.preopened_dir(&folder.root, &folder.guest, folder.permissions());
            opened.with_context(|| format!("cannot open {}", folder.root.display()))?;
        }
        let mut wasi = wasi.allow_blocking_current_thread(false).build_p1();
        wasi.ctx().table.set_max_capacity(DESCRIPTOR_LIMIT);

        let guard = Guard::new(folders, settings.disk_limit());
        let mut store = Store::new(
            &python.runtime.engine,
            Machine {
                wasi,
                files: Files::new(guard),
                door,
                memory: MemoryBudget::new(settings.memory, None),
            },
        );
        store.limiter_async(|machine| &mut machine.memory);
        store.set_fuel(settings.fuel)?;
        store.set_hostcall_fuel(TRANSFER_LIMIT);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|_| Ok(UpdateDeadline::Yield(1)));
        Ok(Self { python, settings, store, stdout, stderr, _temporary: temporary })
    }

    /// Counts its memory toward the host's total.
    pub(super) fn charged_to(mut self, account: Account) -> Self {
        self.store.data_mut().memory.account = Some(account);
        self
    }

    /// Executes `source` until it ends, reaches a limit, or the other side of the door is dropped.
    /// If it runs to its last line, `keep` is given the interpreter's memory. This blocks.
    pub(super) fn run(
        mut self,
        start: Start,
        source: &str,
        keep: impl FnOnce(&[u8]) -> Result<()>,
    ) -> Result<Execution> {
        let _ticking = self.python.runtime.ticker.wake();
        let (door, timeout) = (self.store.data().door.clone(), self.settings.timeout);
        let account = self.store.data().memory.account.clone();
        let time_up = async {
            match &account {
                Some(account) => account.sleep_until(account.now().saturating_add(timeout)).await,
                None => tokio::time::sleep(timeout).await,
            }
        };
        let ended = tokio::runtime::Handle::current().block_on(async {
            // The clock starts after this, which may wait for memory but runs none of the guest's code.
            let (instance, memory) = tokio::select! {
                () = door.closed() => wasmtime::bail!("it was cancelled"),
                started = self.instantiate(start) => started?,
            };
            tokio::select! {
                biased;
                () = door.closed() => wasmtime::bail!("it was cancelled"),
                () = time_up => Err(TimeUp.into()),
                status = self.execute(instance, memory, source) => Ok((status?, memory)),
            }
        });
        if let Ok((0, memory)) = ended {
            keep(memory.data(&self.store))?;
        }
        self.conclude(ended.map(|(status, _)| status))
    }

    async fn instantiate(&mut self, start: Start<'_>) -> Result<(Instance, Memory)> {
        let store = &mut self.store;
        let instance = self.python.linked.instantiate_async(&mut *store).await?;
        let memory = instance.get_memory(&mut *store, "memory").context("it has no memory")?;
        if let Start::Image(image) = start {
            let more = (image.metadata()?.len() / memory.page_size(&*store))
                .saturating_sub(memory.size(&*store));
            memory.grow_async(&mut *store, more).await?;
            raw::overlay(memory.data_mut(store), image)?;
        }
        Ok((instance, memory))
    }

    async fn execute(&mut self, instance: Instance, memory: Memory, source: &str) -> Result<i32> {
        let (store, length) = (&mut self.store, source.len().try_into()?);
        let at = instance
            .get_typed_func::<u32, u32>(&mut *store, "host_alloc")?
            .call_async(&mut *store, length)
            .await?;
        memory.write(&mut *store, at as usize, source.as_bytes())?;
        instance.get_typed_func(&mut *store, "turn")?.call_async(store, (at, length)).await
    }

    fn conclude(self, ended: Result<i32>) -> Result<Execution> {
        let (exit_code, limit, crash) =
            match ended.or_else(|error| error.downcast().map(|I32Exit(status)| status)) {
                Ok(status) => (status, None, None),
                Err(error) if error.is::<TimeUp>() => (STOPPED, Some(Limit::Time), None),
                Err(error) if error.is::<DiskFull>() => (STOPPED, Some(Limit::Disk), None),
                Err(error) if error.downcast_ref() == Some(&Trap::OutOfFuel) => {
                    (STOPPED, Some(Limit::Fuel), None)
                }
                Err(error) if error.is::<ResourceTableError>() => {
                    (STOPPED, None, Some("[Stopped with too many files open.]".into()))
                }
                Err(_) if self.store.data().memory.exceeded.is_some() => (STOPPED, None, None),
                Err(error) => {
                    (CRASHED, None, Some(format!("[Python crashed: {}.]", error.root_cause())))
                }
            };
        // A script may catch its `MemoryError` and do well enough.
        let limit = limit.or((exit_code != 0 && self.store.data().memory.exceeded.is_some())
            .then_some(Limit::Memory));

        let mut execution = Execution::default();
        (execution.exit_code, execution.limit) = (exit_code, limit);
        (execution.stdout, execution.stderr) = (self.stdout.text(), self.stderr.text());
        let refusals = self.store.data().files.guard.refusals();
        let refusals = refusals.iter().map(|refusal| format!("[{refusal}]"));
        for note in refusals.chain(limit.map(|limit| self.describe(limit)).or(crash)) {
            let gap = if execution.stderr.is_empty() || execution.stderr.ends_with('\n') {
                ""
            } else {
                "\n"
            };
            execution.stderr += &format!("{gap}{note}\n");
        }
        execution.truncated = self.stdout.is_cut() || self.stderr.is_cut();
        execution.fuel_used = self.settings.fuel - self.store.get_fuel()?;
        Ok(execution)
    }

    fn describe(&self, limit: Limit) -> String {
        let Settings { fuel, memory, timeout, .. } = *self.settings;
        let limit = match limit {
            Limit::Fuel => format!("fuel limit of {fuel}"),
            Limit::Memory if self.store.data().memory.exceeded == Some(MemoryLimit::Host) => {
                self.python.runtime.describe_total_memory()
            }
            Limit::Memory => format!("memory limit of {}", ByteSize(memory)),
            Limit::Time => format!("time limit of {}", humantime::format_duration(timeout)),
            _ => format!("disk limit of {}", self.settings.disk_limit()),
        };
        format!("[Stopped at the {limit}.]")
    }
}
