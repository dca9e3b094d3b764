//! The first process of a job, whose end is the job's.

use std::{path::Path, sync::Arc, time::Duration};

use folkmoot_core::role::Execution;
use folkmoot_wasm::{
    MemorySnapshot, OutputCapture,
    memory::{MemoryAccount, MemoryBudget},
};
use tokio::runtime::Handle;
use wasmtime::{Result, bail, error::Context as _};

use super::{
    FORGET_FOLDERS, Inheritance, Interpreter, Job, OpenFile, Output, Process, Program, execution,
};

pub(crate) struct Script {
    process: Process,
    job: Arc<Job>,
    account: Option<MemoryAccount>,
    /// The interpreter, once it has returned to the host.
    interpreter: Option<Interpreter>,
}

/// What an earlier script has left, for this one to go on from.
pub(crate) struct SavedState<'a> {
    pub(crate) folder: &'a Path,
    pub(crate) memory: &'a MemorySnapshot,
    pub(crate) files: &'a [OpenFile],
}

#[derive(Debug, thiserror::Error)]
#[error("the time limit was reached")]
pub(super) struct TimedOut;

impl Script {
    /// Without an `account`, the job's memory does not count toward the host's total.
    pub(crate) fn new(job: Arc<Job>, account: Option<MemoryAccount>) -> Result<Self> {
        let settings = &job.config.settings;
        let limit = settings.output.try_into().unwrap_or(usize::MAX);
        let inheritance = Inheritance {
            argument: String::new(),
            stdin: Vec::new(),
            output: Output { stdout: OutputCapture::new(limit), stderr: OutputCapture::new(limit) },
            fuel: settings.fuel,
            memory: MemoryBudget::new(settings.memory, account.clone()),
            depth: 0,
        };
        Ok(Self { process: Process::new(&job, inheritance)?, job, account, interpreter: None })
    }

    /// Executes `source` until it ends, reaches a limit, or its host channel is closed. This
    /// blocks.
    pub(crate) fn run(&mut self, source: &str, saved: Option<SavedState>) -> Result<Execution> {
        let Self { process, job, account, interpreter: returned } = self;
        let result = Handle::current().block_on(async {
            // The time limit starts after this.
            let interpreter = unless_cancelled(job, start(process, saved)).await?;
            let running = process.run_python(interpreter, source);
            let status = within_time_limit(job, account.as_ref(), running).await?;
            *returned = Some(interpreter);
            Ok(status)
        });
        execution::describe(process, "Python", result)
    }

    /// Does the same with node, which asks the host for its script.
    pub(crate) fn run_node(&mut self) -> Result<Execution> {
        let Self { process, job, account, .. } = self;
        let programs = &job.config.programs;
        let result = Handle::current().block_on(async {
            let starting = programs.instantiate(Program::Node, &mut process.store);
            let instance = unless_cancelled(job, starting).await?;
            within_time_limit(job, account.as_ref(), process.run_main(instance)).await
        });
        execution::describe(process, "node", result)
    }

    /// Returns the interpreter's memory, unless it was stopped or has exited. Only then is it in a
    /// state from which another script can go on.
    pub(crate) fn memory(&self) -> Option<&[u8]> {
        Some(self.interpreter?.memory.data(&self.process.store))
    }

    /// Returns the interpreter's memory as a job with any folders can start from it. The C library
    /// then asks for its folders again.
    pub(crate) fn memory_for_any_job(&mut self) -> Result<&[u8]> {
        let Interpreter { instance, memory } = self.interpreter.context("Python has exited")?;
        let store = &mut self.process.store;
        let forget = instance.get_typed_func::<(), ()>(&mut *store, FORGET_FOLDERS)?;
        Handle::current().block_on(forget.call_async(&mut *store, ()))?;
        Ok(memory.data(store))
    }

    /// The bytes of its memory limit that the interpreter has taken.
    pub(crate) fn memory_used(&self) -> u64 {
        let bytes_left = self.process.store.data().memory.bytes_left();
        self.job.config.settings.memory.saturating_sub(bytes_left as u64)
    }

    pub(crate) fn open_files(&mut self) -> Vec<OpenFile> {
        self.process.store.data_mut().open_files()
    }
}

async fn start(process: &mut Process, saved: Option<SavedState<'_>>) -> Result<Interpreter> {
    let interpreter = process.start_python().await?;
    if let Some(SavedState { folder, memory, files }) = saved {
        memory.restore(folder, interpreter.memory, &mut process.store).await?;
        process.store.data_mut().reopen(files).await?;
    }
    Ok(interpreter)
}

async fn unless_cancelled<T>(job: &Job, work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::select! {
        biased;
        () = job.config.channel.closed() => bail!("it was cancelled"),
        result = work => result,
    }
}

async fn within_time_limit(
    job: &Job,
    account: Option<&MemoryAccount>,
    running: impl Future<Output = Result<i32>>,
) -> Result<i32> {
    let limited = async {
        tokio::select! {
            biased;
            () = time_limit(job, account) => bail!(TimedOut),
            status = running => status,
        }
    };
    unless_cancelled(job, limited).await
}

/// Waits until the job has used up its time.
async fn time_limit(job: &Job, account: Option<&MemoryAccount>) {
    let timeout = job.config.settings.timeout;
    let Some(account) = account else { return tokio::time::sleep(timeout).await };
    let deadline = account.now().saturating_add(timeout);
    let mut extension = Duration::ZERO;
    loop {
        account.sleep_until(deadline.saturating_add(extension)).await;
        let paused_for = job.config.channel.paused_for().await;
        if paused_for == extension {
            return;
        }
        extension = paused_for;
    }
}
