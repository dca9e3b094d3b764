//! Chooses a transport and a version of the protocol, and performs the handshake.

use std::{path::Path, sync::Arc, time::Duration};

use reqwest::Url;
use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, ErrorCode, ProtocolVersion, ServerJsonRpcMessage},
    service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt as _},
    transport::Transport,
};
use tokio::{
    sync::{Mutex, OwnedMutexGuard},
    time::timeout,
};

use super::Service;
use crate::client::{
    self, McpError, McpServer,
    error::Cause,
    handler::Handler,
    http::{self, HttpClient},
    process::{Pipes, Process},
    sse::SseTransport,
};

/// How long a server that has refused a POST gets to show that it speaks HTTP+SSE.
const SSE_FALLBACK_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) async fn with_command(
    program: &Path,
    server: &McpServer,
    handler: &Handler,
) -> Result<(Service, Process), McpError> {
    let mut lifecycle = newest_first();
    loop {
        let (process, pipes) = Process::start(program, server)?;
        let pipes = Arc::new(Mutex::new(pipes));
        let lend = || async { BorrowedPipes(Arc::clone(&pipes).lock_owned().await) };
        let error = match handshake(lend, &lifecycle, handler).await {
            Ok(service) => return Ok((service, process)),
            Err(error) => error,
        };
        if lifecycle != ClientLifecycleMode::Initialize && may_be_old_server(&error) {
            lifecycle = ClientLifecycleMode::Initialize;
            continue;
        }
        if !is_disconnection(&error) {
            return Err(McpError::from_handshake(server, error));
        }
        drop(pipes);
        return Err(McpError::unreachable(server, process.describe_exit().await));
    }
}

pub(super) async fn with_url(
    http: HttpClient,
    url: &Url,
    server: &McpServer,
    handler: &Handler,
) -> Result<Service, McpError> {
    if server.transport == Some(client::Transport::Sse) {
        return over_sse(http, url, server, handler).await;
    }
    let error = match over_streamable_http(&http, url, server, handler).await {
        Ok(service) => return Ok(service),
        Err(error) => error,
    };
    if server.transport.is_some() || !matches!(error.cause, Cause::PostRefused) {
        return Err(error);
    }
    match timeout(SSE_FALLBACK_TIMEOUT, over_sse(http, url, server, handler)).await {
        Ok(Ok(service)) => Ok(service),
        Ok(Err(refusal)) if refusal.challenge().is_some() => Err(refusal),
        _ => Err(error),
    }
}

async fn over_streamable_http(
    http: &HttpClient,
    url: &Url,
    server: &McpServer,
    handler: &Handler,
) -> Result<Service, McpError> {
    let connect = || async { http::transport(http.clone(), url, server) };
    let service = match handshake(connect, &newest_first(), handler).await {
        Err(error) if may_be_old_server(&error) => {
            handshake(connect, &ClientLifecycleMode::Initialize, handler).await
        }
        first => first,
    };
    service.map_err(|error| McpError::from_handshake(server, error))
}

async fn over_sse(
    http: HttpClient,
    url: &Url,
    server: &McpServer,
    handler: &Handler,
) -> Result<Service, McpError> {
    let transport = SseTransport::connect(http, url).await;
    let transport = transport.map_err(|error| McpError::from_http(server, error))?;
    let service = handler.clone().serve_with_lifecycle(transport, ClientLifecycleMode::Initialize);
    service.await.map_err(|error| McpError::from_handshake(server, error))
}

/// Tries the handshake of the newest protocol first. A server that rejects it gets the older
/// `initialize`.
fn newest_first() -> ClientLifecycleMode {
    ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::LATEST],
        legacy_version: None,
    }
}

/// Some old servers crash on a method that they do not know, and some answer it with an empty result.
fn may_be_old_server(error: &ClientInitializeError) -> bool {
    let is_wrong_result = matches!(
        error,
        ClientInitializeError::ExpectedInitResult(_) | ClientInitializeError::ResponseDecode { .. }
    );
    is_wrong_result || (is_disconnection(error) && error.auth_challenge().is_none())
}

fn is_disconnection(error: &ClientInitializeError) -> bool {
    matches!(
        error,
        ClientInitializeError::ConnectionClosed(_) | ClientInitializeError::TransportError { .. }
    )
}

/// Performs the handshake. rmcp gives a server 10 seconds to answer in the newest protocol, and
/// then sends `initialize`. A server that was only slow to start reads both requests, accepts the
/// first and so rejects the second. Such a server is asked again in the newest protocol.
async fn handshake<T, F>(
    transport: impl Fn() -> F,
    lifecycle: &ClientLifecycleMode,
    handler: &Handler,
) -> Result<Service, ClientInitializeError>
where
    T: Transport<RoleClient> + 'static,
    F: Future<Output = T>,
{
    match handler.clone().serve_with_lifecycle(transport().await, lifecycle.clone()).await {
        Err(ClientInitializeError::JsonRpcError(error))
            if error.code == ErrorCode::UNSUPPORTED_PROTOCOL_VERSION =>
        {
            let preferred_versions = vec![ProtocolVersion::LATEST];
            let newest = ClientLifecycleMode::Discover { preferred_versions };
            handler.clone().serve_with_lifecycle(transport().await, newest).await
        }
        other => other,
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
