//! Runs a child process to its end, on what is left of its parent's fuel and memory.
//!
//! `guest/_sandbox/processes.py` and the shell are the other side.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use folkmoot_wasm::OutputCapture;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wasmtime::{Caller, Result, Trap, ensure};
use wasmtime_wasi::I32Exit;

use super::{Inheritance, Output, Process, ProcessState, Program, execution::CRASHED};

/// The most processes that may wait for each other.
const DEPTH_LIMIT: u32 = 8;
/// The most bytes that a child may be given as stdin, or write to each of its pipes.
pub(super) const PIPE_LIMIT: usize = 64 << 20;

#[derive(Deserialize)]
pub(super) struct Spawn {
    program: Program,
    argv: Vec<String>,
    env: BTreeMap<String, String>,
    cwd: String,
    stdout: Destination,
    stderr: Destination,
    /// After this long, only the child is stopped.
    seconds: Option<f64>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Destination {
    /// The parent's stream of the same name.
    Inherit,
    /// A buffer, which the parent gets when the child has ended.
    Pipe,
    /// Wherever the child's stdout goes.
    Stdout,
}

/// What each program is told as it starts.
#[derive(Serialize)]
struct Start<'a> {
    argv: &'a [String],
    env: &'a BTreeMap<String, String>,
    cwd: &'a str,
    folders: Vec<&'a str>,
}

/// The error that stops a job whose child has overfilled a pipe.
#[derive(Debug, thiserror::Error)]
#[error("a program passed on more than 64 MiB at once; have it write a file itself")]
pub(super) struct PipeFull;

/// A child's pipes. If the job is stopped before they are read, what they hold goes to the parent's
/// output, so that it shows how far the child got.
struct Pipes {
    buffers: Output,
    parent: Output,
}

impl Drop for Pipes {
    fn drop(&mut self) {
        self.parent.stdout.push(&self.buffers.stdout.take());
        self.parent.stderr.push(&self.buffers.stderr.take());
    }
}

impl Spawn {
    /// Returns the header and the body of the response. An error stops the whole job.
    pub(super) async fn run(
        &self,
        parent: &mut Caller<'_, ProcessState>,
        stdin: Vec<u8>,
    ) -> Result<(Value, Vec<u8>)> {
        let state = parent.data();
        if state.depth == DEPTH_LIMIT {
            let error = format!("programs may start each other at most {DEPTH_LIMIT} deep");
            return Ok((json!({ "error": error }), Vec::new()));
        }
        let job = Arc::clone(&state.job);
        let folders = job.folders.iter().map(|folder| folder.guest_path()).collect();
        let start = Start { argv: &self.argv, env: &self.env, cwd: &self.cwd, folders };
        let start = serde_json::to_string(&start)?;
        let new_pipe = || OutputCapture::new(PIPE_LIMIT);
        let buffers = Output { stdout: new_pipe(), stderr: new_pipe() };
        let pipes = Pipes { buffers, parent: state.output.clone() };
        let inheritance = Inheritance {
            argument: start.clone(),
            stdin,
            output: self.connect(&pipes),
            fuel: parent.get_fuel()?,
            memory: state.memory.for_child(),
            depth: state.depth + 1,
        };
        let mut child = Process::new(&job, inheritance)?;

        let timeout = self.seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let running = child.run_program(self.program, &start);
        let result = tokio::time::timeout(timeout.unwrap_or(Duration::MAX), running).await;
        parent.set_fuel(child.store.get_fuel()?)?;
        parent.data_mut().memory.note_refusal(&child.store.data().memory);
        // A child that has timed out has no status.
        let status = result.ok().map(|result| child.exit_status(result)).transpose()?;

        let Output { stdout, stderr } = &pipes.buffers;
        ensure!(!stdout.is_truncated() && !stderr.is_truncated(), PipeFull);
        let mut body = stdout.take();
        let header = json!({ "status": status, "stdout_length": body.len() });
        body.extend(stderr.take());
        Ok((header, body))
    }

    fn connect(&self, Pipes { buffers, parent }: &Pipes) -> Output {
        let stdout = match self.stdout {
            Destination::Inherit | Destination::Stdout => &parent.stdout,
            Destination::Pipe => &buffers.stdout,
        };
        let stderr = match self.stderr {
            Destination::Inherit => &parent.stderr,
            Destination::Pipe => &buffers.stderr,
            Destination::Stdout => stdout,
        };
        Output { stdout: stdout.clone(), stderr: stderr.clone() }
    }
}

impl Process {
    /// The future is boxed because the child may come here again.
    fn run_program<'a>(
        &'a mut self,
        program: Program,
        start: &'a str,
    ) -> BoxFuture<'a, Result<i32>> {
        Box::pin(async move {
            if let Program::Python = program {
                let interpreter = self.start_python().await?;
                // A JSON string is also a Python string.
                let source = format!("_sandbox.script.child({})", json!(start));
                return self.run_python(interpreter, &source).await;
            }
            let programs = Arc::clone(&self.store.data().job.config.programs);
            let instance = programs.instantiate(program, &mut self.store).await?;
            self.run_main(instance).await
        })
    }

    /// A child that crashes has only failed. One that reaches a limit stops the whole job.
    fn exit_status(&self, result: Result<i32>) -> Result<i32> {
        let state = self.store.data();
        let error = match result.or_else(|error| error.downcast().map(|I32Exit(status)| status)) {
            Ok(status) => return Ok(status),
            Err(error) => error,
        };
        match error.downcast_ref::<Trap>() {
            Some(trap) if *trap != Trap::OutOfFuel && state.memory.exceeded().is_none() => {
                state.output.stderr.push(format!("[The program crashed: {trap}.]\n").as_bytes());
                Ok(CRASHED)
            }
            _ => Err(error),
        }
    }
}
