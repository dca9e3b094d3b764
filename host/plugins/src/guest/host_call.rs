//! The calls by which a guest reaches the run. `plugin/host_calls.rs` answers them.

use folkmoot_core::{
    model::ModelRequest,
    types::{Content, Level, ToolOutput},
};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

type Reply<T = ()> = oneshot::Sender<T>;

/// Something that a guest needs the run to do. The guest waits for the reply.
pub(crate) enum HostCall {
    Log {
        level: Level,
        text: String,
        reply: Reply,
    },
    /// Stores the clock readings, random numbers and HTTP responses that the guest has seen so far.
    SaveObservations {
        reply: Reply,
    },
    Explain {
        reason: String,
        reply: Reply,
    },
    GetState {
        key: String,
        reply: Reply<Option<Value>>,
    },
    SetState {
        key: String,
        value: Value,
        reply: Reply,
    },
    GetShared {
        key: String,
        reply: Reply<Option<Value>>,
    },
    SetShared {
        key: String,
        value: Value,
        reply: Reply,
    },
    Ask {
        request: ModelRequest,
        reply: Reply<Result<Content, String>>,
    },
    CallTool {
        name: String,
        arguments: Value,
        reply: Reply<ToolOutput>,
    },
}

/// The guest's end of the channel for [`HostCall`]s.
#[derive(Clone)]
pub(crate) struct HostChannel(mpsc::Sender<HostCall>);

impl HostChannel {
    pub(crate) fn open() -> (Self, mpsc::Receiver<HostCall>) {
        let (sender, receiver) = mpsc::channel(1);
        (Self(sender), receiver)
    }

    /// Sends a call and waits for its reply. Fails if the host drops the call instead, which it
    /// does when the plugin's role may not make it.
    pub(super) async fn call<T>(
        &self,
        make_call: impl FnOnce(Reply<T>) -> HostCall,
    ) -> wasmtime::Result<T> {
        let (sender, receiver) = oneshot::channel();
        _ = self.0.send(make_call(sender)).await;
        receiver.await.map_err(|_| {
            wasmtime::format_err!("it asked for something that its role does not have")
        })
    }
}
