//! The one function by which a script calls the host. `guest/_sandbox/host_channel.py` is the other
//! side, and `sandbox/host_calls.rs` answers the calls.

use tokio::sync::{mpsc, oneshot};
use wasmtime::{Caller, Extern, Linker, Result, ensure, error::Context as _};

use super::SandboxState;

/// The most bytes in a request from a script.
const REQUEST_LIMIT: u32 = 16 << 20;

/// A script's request. The request and the reply are each a line of JSON, followed by any bytes.
pub(crate) struct HostCall {
    pub(crate) request: Vec<u8>,
    pub(crate) reply: oneshot::Sender<Vec<u8>>,
}

/// The interpreter's end of the channel for [`HostCall`]s.
#[derive(Clone)]
pub(crate) struct HostChannel(mpsc::Sender<HostCall>);

impl HostChannel {
    /// Dropping the receiver stops the interpreter.
    pub(crate) fn open() -> (Self, mpsc::Receiver<HostCall>) {
        let (sender, receiver) = mpsc::channel(1);
        (Self(sender), receiver)
    }

    /// Waits until the receiver is dropped.
    pub(super) async fn closed(&self) {
        self.0.closed().await;
    }

    async fn call(&self, request: Vec<u8>) -> Result<Vec<u8>> {
        let (reply, response) = oneshot::channel();
        _ = self.0.send(HostCall { request, reply }).await;
        response.await.context("the host has stopped listening")
    }
}

pub(super) fn add_to_linker(linker: &mut Linker<SandboxState>) -> Result<()> {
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
    mut caller: Caller<'_, SandboxState>,
    address: u32,
    length: u32,
    address_out: u32,
    length_out: u32,
) -> Result<i32> {
    let memory = caller.get_export("memory").and_then(Extern::into_memory);
    let memory = memory.context("it lacks an export")?;
    let allocate = caller.get_export("host_alloc").and_then(Extern::into_func);
    let allocate = allocate.context("it lacks an export")?.typed::<u32, u32>(&caller)?;

    ensure!(length <= REQUEST_LIMIT, "it sent the host more than the limit of 16 MiB at once");
    let mut request = vec![0; length as usize];
    memory.read(&caller, address as usize, &mut request)?;
    let channel = caller.data().channel.clone();
    let response = channel.call(request).await?;

    let response_length = u32::try_from(response.len())?;
    let response_address = allocate.call_async(&mut caller, response_length).await?;
    ensure!(response_address != 0, "it has no room for the host's answer");
    memory.write(&mut caller, response_address as usize, &response)?;
    memory.write(&mut caller, address_out as usize, &response_address.to_le_bytes())?;
    memory.write(&mut caller, length_out as usize, &response_length.to_le_bytes())?;
    Ok(0)
}
