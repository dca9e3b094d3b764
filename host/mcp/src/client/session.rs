//! One handshake with a server, and the process behind it.

use std::sync::atomic::{AtomicBool, Ordering};

use rmcp::{
    RoleClient, ServiceError,
    model::{ClientConfig, ProtocolVersion},
    service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt as _, RunningService},
};

use super::{Address, McpError, McpServer, failure, http, process::Process};

pub(super) struct Session {
    pub(super) service: RunningService<RoleClient, ClientConfig>,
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
            let client = ClientConfig::new(Default::default(), crate::identity())
                .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
            let (service, process) = match &server.address {
                Address::Command(program) => {
                    let (process, pipes) = Process::start(program, server)?;
                    (client.serve_with_lifecycle(pipes, lifecycle.clone()).await, Some(process))
                }
                Address::Url(url) => {
                    let transport = http::transport(url, server)?;
                    (client.serve_with_lifecycle(transport, lifecycle.clone()).await, None)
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
        Some(format!("wrote a line that is not JSON to stdout, which was skipped: {line}"))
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
