//! One handshake with a server, and the process behind it.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use rmcp::{
    RoleClient, ServiceError,
    model::{ClientConfig, ClientJsonRpcMessage, ErrorCode, ProtocolVersion, ServerJsonRpcMessage},
    service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt as _, RunningService},
    transport::Transport,
};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::{
    Address, McpError, McpServer, failure, http,
    process::{Pipes, Process},
};

type Service = RunningService<RoleClient, ClientConfig>;

pub(super) struct Session {
    pub(super) service: Service,
    process: Option<Process>,
    is_retired: AtomicBool,
}

impl Session {
    /// Asks in the newest protocol first. A server that refuses gets `initialize` instead.
    pub(super) async fn open(server: &McpServer) -> Result<Self, McpError> {
        let mut lifecycle = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: None,
        };
        loop {
            let (service, process) = match &server.address {
                Address::Command(program) => {
                    let (process, pipes) = Process::start(program, server)?;
                    let pipes = Arc::new(Mutex::new(pipes));
                    let lend = || async { Ok(Lent(Arc::clone(&pipes).lock_owned().await)) };
                    (handshake(lend, &lifecycle).await?, Some(process))
                }
                Address::Url(url) => {
                    let connect = || async { http::transport(url, server) };
                    (handshake(connect, &lifecycle).await?, None)
                }
            };
            let error = match service {
                Ok(service) => return Ok(Self { service, process, is_retired: false.into() }),
                Err(error) => error,
            };
            let is_cut_off = matches!(
                error,
                ClientInitializeError::ConnectionClosed(_)
                    | ClientInitializeError::TransportError { .. }
            );
            if is_cut_off && lifecycle != ClientLifecycleMode::Initialize {
                // Some old servers crash on a method that they do not know.
                lifecycle = ClientLifecycleMode::Initialize;
                continue;
            }
            let fault = match process {
                Some(process) if is_cut_off => process.last_words().await,
                _ => failure::of_handshake(error),
            };
            return Err(McpError::unreachable(server, fault));
        }
    }

    /// What the server said in the handshake about how to use it.
    pub(super) fn instructions(&self) -> Option<String> {
        let server = self.service.peer_info()?;
        let text = server.instructions.as_deref()?.trim();
        (!text.is_empty()).then(|| text.into())
    }

    pub(super) fn is_usable(&self) -> bool {
        !self.is_retired.load(Ordering::Relaxed)
            && !self.service.is_transport_closed()
            && self.process.as_ref().is_none_or(|process| process.status().is_none())
    }

    /// Keeps new calls away. Those under way go on.
    pub(super) fn retire(&self) {
        self.is_retired.store(true, Ordering::Relaxed);
    }

    /// A warning, if the server has printed anything but MCP since the last one.
    pub(super) fn stray_line(&self) -> Option<String> {
        let line = self.process.as_ref()?.stray_line()?;
        Some(format!("wrote a line that is not MCP to stdout, which was skipped: {line}"))
    }

    /// What the server did, as the rest of a sentence about it.
    pub(super) async fn explain(&self, error: ServiceError) -> String {
        match (&self.process, error) {
            (Some(process), ServiceError::TransportClosed | ServiceError::TransportSend(_)) => {
                process.last_words().await
            }
            (_, error) => failure::of_request(error),
        }
    }
}

/// rmcp gives a server 10 seconds to answer in the newest protocol, and then sends `initialize`.
/// A server that was only slow to start reads both, and refuses the second because it has taken up
/// the first. That one is asked again in the newest protocol.
async fn handshake<T, Opening>(
    transport: impl Fn() -> Opening,
    lifecycle: &ClientLifecycleMode,
) -> Result<Result<Service, ClientInitializeError>, McpError>
where
    T: Transport<RoleClient> + 'static,
    Opening: Future<Output = Result<T, McpError>>,
{
    let client = ClientConfig::new(Default::default(), crate::identity())
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
    let first = client.clone().serve_with_lifecycle(transport().await?, lifecycle.clone()).await;
    match first {
        Err(ClientInitializeError::JsonRpcError(error))
            if error.code == ErrorCode::UNSUPPORTED_PROTOCOL_VERSION =>
        {
            let preferred_versions = vec![ProtocolVersion::LATEST];
            let newest = ClientLifecycleMode::Discover { preferred_versions };
            Ok(client.serve_with_lifecycle(transport().await?, newest).await)
        }
        other => Ok(other),
    }
}

/// A process's pipes, which stay open for another handshake when rmcp drops them.
struct Lent(OwnedMutexGuard<Pipes>);

impl Transport<RoleClient> for Lent {
    type Error = std::io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Self::Error>> + Send + 'static {
        self.0.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.0.receive().await
    }

    async fn close(&mut self) -> Result<(), Self::Error> {
        self.0.close().await
    }
}
