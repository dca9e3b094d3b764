//! The one function by which a process calls the host. `guest/_sandbox/host_channel.py` is the
//! other side, and `sandbox/host_calls.rs` answers the calls that are not about the process itself.

use std::{sync::Arc, time::Duration};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot, watch};
use wasmtime::{Caller, Extern, Linker, Result, ensure, error::Context as _};

use super::{
    ProcessState,
    spawn::{PIPE_LIMIT, PipeFull, Spawn},
};

/// The most bytes in a request, apart from a child's stdin.
const REQUEST_LIMIT: usize = 16 << 20;
const TOO_LARGE: &str = "it sent the host more than the limit of 16 MiB at once";

/// A request. It and its reply each travel as a line of JSON, followed by any bytes.
pub(crate) struct HostCall {
    pub(crate) header: Vec<u8>,
    pub(crate) body: Vec<u8>,
    pub(crate) reply: oneshot::Sender<(Value, Vec<u8>)>,
}

/// The requests that the process's own thread answers.
#[derive(Deserialize)]
#[serde(tag = "operation", rename_all = "snake_case")]
enum Operation {
    Spawn(Spawn),
    /// Asks whether the process has any file open for writing.
    IsWriting,
    #[serde(other)]
    Other,
}

/// A job's end of the channel for [`HostCall`]s.
pub(crate) struct HostChannel {
    calls: mpsc::Sender<HostCall>,
    /// For how long the time limit has been paused in all. This is `None` during a pause.
    paused_for: watch::Receiver<Option<Duration>>,
}

/// The host's end. Dropping it stops the job.
pub(crate) struct HostCalls {
    calls: mpsc::Receiver<HostCall>,
    paused_for: watch::Sender<Option<Duration>>,
}

impl HostChannel {
    pub(crate) fn open() -> (Self, HostCalls) {
        let (sender, receiver) = mpsc::channel(1);
        let (pauses, paused_for) = watch::channel(Some(Duration::ZERO));
        (Self { calls: sender, paused_for }, HostCalls { calls: receiver, paused_for: pauses })
    }

    /// Waits until the host's end is dropped.
    pub(super) async fn closed(&self) {
        self.calls.closed().await;
    }

    /// Waits for the end of any pause of the time limit, and returns the total of all its pauses.
    pub(super) async fn paused_for(&self) -> Duration {
        let mut paused_for = self.paused_for.clone();
        paused_for.wait_for(Option::is_some).await.ok().and_then(|total| *total).unwrap_or_default()
    }

    async fn call(&self, header: Vec<u8>, body: Vec<u8>) -> Result<(Value, Vec<u8>)> {
        ensure!(header.len() + body.len() <= REQUEST_LIMIT, TOO_LARGE);
        let (reply, response) = oneshot::channel();
        _ = self.calls.send(HostCall { header, body, reply }).await;
        response.await.context("the host has stopped listening")
    }
}

impl HostCalls {
    /// Returns `None` when the job has ended.
    pub(crate) async fn next(&mut self) -> Option<HostCall> {
        self.calls.recv().await
    }

    /// Does work whose time, as `now` measures it, does not count toward the job's limit.
    pub(crate) async fn while_paused<T>(
        &self,
        now: impl Fn() -> Duration,
        work: impl Future<Output = T>,
    ) -> T {
        let before = self.paused_for.send_replace(None).unwrap_or_default();
        let started = now();
        let result = work.await;
        self.paused_for.send_replace(Some(before + now().saturating_sub(started)));
        result
    }
}

pub(super) fn add_to_linker(linker: &mut Linker<ProcessState>) -> Result<()> {
    linker.func_wrap_async(
        "host",
        "call",
        |caller, (address, length, address_out, length_out)| {
            Box::new(call(caller, address, length, address_out, length_out))
        },
    )?;
    Ok(())
}

/// Reads the request at `address`, and copies the response into a new buffer in the guest's memory.
/// That buffer's address and length are written at `address_out` and `length_out`.
async fn call(
    mut caller: Caller<'_, ProcessState>,
    address: u32,
    length: u32,
    address_out: u32,
    length_out: u32,
) -> Result<i32> {
    let memory = caller.get_export("memory").and_then(Extern::into_memory);
    let memory = memory.context("it lacks an export")?;
    let allocate = caller.get_export("host_alloc").and_then(Extern::into_func);
    let allocate = allocate.context("it lacks an export")?.typed::<u32, u32>(&caller)?;

    let request = memory.data(&caller).get(address as usize..);
    let request = request.and_then(|rest| rest.get(..length as usize));
    let (header, body) = split(request.context("its request is outside its memory")?)?;
    let (header, body) = answer(&mut caller, header, body).await?;
    let response = [format!("{header}\n").into_bytes(), body].concat();

    let response_length = u32::try_from(response.len())?;
    let response_address = allocate.call_async(&mut caller, response_length).await?;
    ensure!(response_address != 0, "it has no room for the host's answer");
    memory.write(&mut caller, response_address as usize, &response)?;
    memory.write(&mut caller, address_out as usize, &response_address.to_le_bytes())?;
    memory.write(&mut caller, length_out as usize, &response_length.to_le_bytes())?;
    Ok(0)
}

/// Copies out a request's header and its body.
fn split(request: &[u8]) -> Result<(Vec<u8>, Vec<u8>)> {
    let mut parts = request.splitn(2, |byte| *byte == b'\n');
    let header = parts.next().unwrap_or_default();
    let body = parts.next().unwrap_or_default();
    ensure!(header.len() <= REQUEST_LIMIT, TOO_LARGE);
    ensure!(body.len() <= PIPE_LIMIT, PipeFull);
    Ok((header.into(), body.into()))
}

async fn answer(
    caller: &mut Caller<'_, ProcessState>,
    header: Vec<u8>,
    body: Vec<u8>,
) -> Result<(Value, Vec<u8>)> {
    match serde_json::from_slice(&header) {
        Ok(Operation::Spawn(spawn)) => spawn.run(caller, body).await,
        Ok(Operation::IsWriting) => {
            Ok((json!({ "is_writing": caller.data().files.is_writing() }), Vec::new()))
        }
        Ok(Operation::Other) => {
            let job = Arc::clone(&caller.data().job);
            job.config.channel.call(header, body).await
        }
        Err(error) => Ok((json!({ "error": error.to_string() }), Vec::new())),
    }
}
