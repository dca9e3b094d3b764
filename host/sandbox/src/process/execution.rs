//! Turns the way that a job's first process ended into an [`Execution`].

use bytesize::ByteSize;
use folkmoot_core::role::{Execution, Limit};
use folkmoot_wasm::{files::DiskFull, memory::MemoryLimit};
use wasmtime::{Result, Trap};
use wasmtime_wasi::{I32Exit, ResourceTableError};

use super::{Output, Process, ProcessState, script::TimedOut, spawn::PipeFull};

/// The exit code that a shell reports for SIGKILL.
const STOPPED: i32 = 137;
/// The exit code that a shell reports for SIGABRT.
pub(super) const CRASHED: i32 = 134;

/// `result` is the script's exit status, or the trap that ended it.
pub(super) fn describe(process: &Process, program: &str, result: Result<i32>) -> Result<Execution> {
    let state = process.store.data();
    let was_refused_memory = state.memory.exceeded().is_some();
    let mut execution = Execution::default();
    let mut last_note = None;

    execution.exit_code = STOPPED;
    match result.or_else(|error| error.downcast().map(|I32Exit(status)| status)) {
        Ok(status) => execution.exit_code = status,
        Err(error) if error.is::<TimedOut>() => execution.limit = Some(Limit::Time),
        Err(error) if error.is::<DiskFull>() => execution.limit = Some(Limit::Disk),
        Err(error) if error.downcast_ref() == Some(&Trap::OutOfFuel) => {
            execution.limit = Some(Limit::Fuel);
        }
        Err(error) if error.is::<ResourceTableError>() => {
            last_note = Some("Stopped with too many files open.".into());
        }
        Err(error) if error.is::<PipeFull>() => last_note = Some(format!("Stopped: {PipeFull}.")),
        Err(_) if was_refused_memory => execution.limit = Some(Limit::Memory),
        Err(error) => {
            execution.exit_code = CRASHED;
            last_note = Some(format!("{program} crashed: {}.", error.root_cause()));
        }
    }
    // A script may catch its `MemoryError` and still succeed, so the limit is named only if it
    // failed.
    if was_refused_memory && execution.exit_code != 0 {
        execution.limit.get_or_insert(Limit::Memory);
    }
    if let Some(limit) = execution.limit {
        last_note = Some(format!("Stopped at the {}.", describe_limit(state, limit)));
    }

    let Output { stdout, stderr } = &state.output;
    execution.stdout = stdout.text();
    execution.stderr = stderr.text();
    for refusal in state.job.guard.refusals() {
        add_note(&mut execution.stderr, &refusal);
    }
    if let Some(note) = last_note {
        add_note(&mut execution.stderr, &note);
    }
    execution.truncated = stdout.is_truncated() || stderr.is_truncated();
    execution.fuel_used = state.job.config.settings.fuel - process.store.get_fuel()?;
    Ok(execution)
}

/// Adds the host's note on a line of its own, in brackets.
pub(crate) fn add_note(stderr: &mut String, note: &str) {
    if !stderr.is_empty() && !stderr.ends_with('\n') {
        stderr.push('\n');
    }
    *stderr += &format!("[{note}]\n");
}

fn describe_limit(state: &ProcessState, limit: Limit) -> String {
    let settings = &state.job.config.settings;
    match limit {
        Limit::Fuel => format!("fuel limit of {}", settings.fuel),
        Limit::Memory if state.memory.exceeded() == Some(MemoryLimit::Host) => {
            state.job.config.programs.runtime.describe_total_memory()
        }
        Limit::Memory => format!("memory limit of {}", ByteSize(settings.memory)),
        Limit::Time => format!("time limit of {}", humantime::format_duration(settings.timeout)),
        _ => format!("disk limit of {}", settings.disk_limit()),
    }
}
