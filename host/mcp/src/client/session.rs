//! An MCP session, which begins with a handshake. For a command, it also owns the process.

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
    Address, McpError, McpServer,
    error::{handshake_message, request_message},
    http,
    process::{Pipes, Process},
};

type Service = RunningService<RoleClient, ClientConfig>;

pub(super) struct Session {
    pub(super) service: Service,
    process: Option<Process>,
    is_retired: AtomicBool,
}

impl Session {
    /// Tries the handshake of the newest protocol first. A server that rejects it gets the older
    /// `initialize`.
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
                    let lend =
                        || async { Ok(BorrowedPipes(Arc::clone(&pipes).lock_owned().await)) };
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
            let is_disconnected = matches!(
                error,
                ClientInitializeError::ConnectionClosed(_)
                    | ClientInitializeError::TransportError { .. }
            );
            if is_disconnected && lifecycle != ClientLifecycleMode::Initialize {
                // Some old servers crash on a method that they do not know.
                lifecycle = ClientLifecycleMode::Initialize;
                continue;
            }
            let message = match process {
                Some(process) if is_disconnected => process.describe_exit().await,
                _ => handshake_message(error),
            };
            return Err(McpError::unreachable(server, message));
        }
    }

    /// Returns the instructions that the server sent in the handshake, unless they are blank.
    pub(super) fn instructions(&self) -> Option<String> {
        let server = self.service.peer_info()?;
        let text = server.instructions.as_deref()?.trim();
        if text.is_empty() { None } else { Some(text.into()) }
    }

    pub(super) fn is_usable(&self) -> bool {
        !self.is_retired.load(Ordering::Relaxed)
            && !self.service.is_transport_closed()
            && self.process.as_ref().is_none_or(|process| process.exit_status().is_none())
    }

    /// Stops new calls from using this session. Calls that are already running continue.
    pub(super) fn retire(&self) {
        self.is_retired.store(true, Ordering::Relaxed);
    }

    /// Returns a warning if the server has printed anything other than MCP since this was last
    /// called.
    pub(super) fn take_stray_line(&self) -> Option<String> {
        let line = self.process.as_ref()?.take_stray_line()?;
        Some(format!("wrote a line that is not MCP to stdout, which was skipped: {line}"))
    }

    /// Describes a failed request, as the rest of a sentence that begins with the server's name.
    pub(super) async fn describe_error(&self, error: ServiceError) -> String {
        match (&self.process, error) {
            (Some(process), ServiceError::TransportClosed | ServiceError::TransportSend(_)) => {
                process.describe_exit().await
            }
            (_, error) => request_message(error),
        }
    }
}

/// Performs the handshake. rmcp gives a server 10 seconds to answer in the newest protocol, and
/// then sends `initialize`. A server that was only slow to start reads both requests, accepts the
/// first and so rejects the second. Such a server is asked again in the newest protocol.
async fn handshake<T, F>(
    transport: impl Fn() -> F,
    lifecycle: &ClientLifecycleMode,
) -> Result<Result<Service, ClientInitializeError>, McpError>
where
    T: Transport<RoleClient> + 'static,
    F: Future<Output = Result<T, McpError>>,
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

/// Lends a process's pipes to rmcp. They stay open for another handshake when rmcp drops them.
struct BorrowedPipes(OwnedMutexGuard<Pipes>);

impl Transport<RoleClient> for BorrowedPipes {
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
