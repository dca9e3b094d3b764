//! An MCP session, which begins with a handshake. For a command, it also owns the process.

mod handshake;

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use parking_lot::Mutex;
use rmcp::{
    RoleClient, ServiceError,
    model::{RequestId, ServerResult, SubscriptionFilter},
    service::{PeerRequestOptions, RequestHandle, RunningService},
};
use serde_json::{Value, json};
use tokio::{runtime::Handle, sync::Notify, task::JoinHandle};

use super::{
    Address, McpError, McpServer, calls::Calls, error::Cause, handler::Handler, http,
    oauth::Bearer, process::Process,
};

type Service = RunningService<RoleClient, Handler>;

pub(super) struct Session {
    service: Service,
    process: Option<Process>,
    is_retired: AtomicBool,
    pub(super) calls: Arc<Calls>,
    /// If the server is `serial`, each call holds this.
    pub(super) turn: tokio::sync::Mutex<()>,
    /// The task that reads a subscription to changes of the tools.
    subscription: Mutex<Option<JoinHandle<()>>>,
}

impl Session {
    pub(super) async fn open(
        server: &McpServer,
        bearer: Option<&Arc<Bearer>>,
        tools_changed: &Arc<Notify>,
    ) -> Result<Self, McpError> {
        let calls = Arc::new(Calls::new(server.timeout));
        let handler =
            Handler { calls: Arc::clone(&calls), tools_changed: Arc::clone(tools_changed) };
        let (service, process) = match &server.address {
            Address::Command(program) => {
                let (service, process) = handshake::with_command(program, server, &handler).await?;
                (service, Some(process))
            }
            Address::Url(url) => {
                let url = http::parse_url(url)?;
                let http = http::client(&url, server, bearer.cloned())?;
                (handshake::with_url(http, &url, server, &handler).await?, None)
            }
        };
        Ok(Self {
            service,
            process,
            is_retired: false.into(),
            calls,
            turn: ().into(),
            subscription: Mutex::default(),
        })
    }

    /// Returns the instructions that the server sent in the handshake, unless they are blank.
    pub(super) fn instructions(&self) -> Option<String> {
        let server = self.service.peer_info()?;
        let text = server.instructions.as_deref()?.trim();
        if text.is_empty() { None } else { Some(text.into()) }
    }

    pub(super) fn declares_tools(&self) -> bool {
        self.service.peer_info().is_some_and(|server| server.capabilities.tools.is_some())
    }

    pub(super) fn is_usable(&self) -> bool {
        !self.is_retired.load(Ordering::Relaxed)
            && !self.service.is_transport_closed()
            && self.process.as_ref().is_none_or(|process| process.exit_status().is_none())
    }

    /// Returns a warning if the server has printed anything other than MCP since this was last
    /// called.
    pub(super) fn take_stray_line(&self) -> Option<String> {
        let line = self.process.as_ref()?.take_stray_line()?;
        Some(format!("wrote a line that is not MCP to stdout, which was skipped: {line}"))
    }

    pub(super) async fn send(
        &self,
        method: &str,
        params: &Value,
        server: &McpServer,
    ) -> Result<SentRequest, McpError> {
        let request = serde_json::from_value(json!({ "method": method, "params": params }))
            .map_err(|error| McpError::unreachable(server, format!("was sent nothing: {error}")))?;
        match self.service.send_request_with_option(request, PeerRequestOptions::no_options()).await
        {
            Ok(handle) => Ok(SentRequest { id: handle.id.clone(), handle: Some(handle) }),
            Err(error) => Err(self.fail(error, server).await),
        }
    }

    /// Returns a response's result as JSON.
    pub(super) async fn read_response(
        &self,
        response: Result<ServerResult, ServiceError>,
        server: &McpServer,
    ) -> Result<Value, McpError> {
        match response {
            Ok(result) => Ok(serde_json::to_value(result).unwrap_or_default()),
            Err(error) => Err(self.fail(error, server).await),
        }
    }

    /// Subscribes to changes of the tools, unless that is done. An older server reports them unasked.
    pub(super) async fn subscribe(&self, tools_changed: &Arc<Notify>) {
        let Some(server) = self.service.peer_info() else { return };
        let tools = server.capabilities.tools.as_ref();
        if server.protocol_version.has_initialize()
            || tools.is_none_or(|tools| tools.list_changed != Some(true))
            || self.subscription.lock().as_ref().is_some_and(|task| !task.is_finished())
        {
            return;
        }
        let mut filter = SubscriptionFilter::new();
        filter.tools_list_changed = Some(true);
        let Ok(mut subscription) = self.service.listen(filter).await else { return };
        let tools_changed = Arc::clone(tools_changed);
        *self.subscription.lock() = Some(tokio::spawn(async move {
            while let Ok(Some(_)) = subscription.next().await {
                tools_changed.notify_one();
            }
        }));
    }

    /// Describes a failed request. If the transport has failed, new calls get another session, and
    /// those that are running continue.
    async fn fail(&self, error: ServiceError, server: &McpServer) -> McpError {
        let is_unsent = matches!(error, ServiceError::TransportSend(_));
        if !is_unsent && !matches!(error, ServiceError::TransportClosed) {
            return McpError::from_request(server, error);
        }
        self.is_retired.store(true, Ordering::Relaxed);
        // A POST that failed may have run. The one safe case is a 404 for an expired session, and
        // rmcp resends that itself.
        let Some(process) = &self.process else { return McpError::from_request(server, error) };
        let cause = if is_unsent { Cause::Unsent } else { Cause::Other };
        McpError { cause, ..McpError::unreachable(server, process.describe_exit().await) }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Some(task) = self.subscription.get_mut() {
            task.abort();
        }
    }
}

/// A request that is under way. Dropping it before its response tells the server to cancel it.
pub(super) struct SentRequest {
    pub(super) id: RequestId,
    /// This is `None` once the response has come.
    handle: Option<RequestHandle<RoleClient>>,
}

impl SentRequest {
    /// The future may be dropped, and this called again.
    pub(super) async fn response(&mut self) -> Result<ServerResult, ServiceError> {
        let handle = self.handle.as_mut().ok_or(ServiceError::UnexpectedResponse)?;
        let response = (&mut handle.rx).await;
        self.handle = None;
        response.unwrap_or(Err(ServiceError::TransportClosed))
    }
}

impl Drop for SentRequest {
    fn drop(&mut self) {
        if let Some(handle) = self.handle.take()
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn(handle.cancel(None));
        }
    }
}
