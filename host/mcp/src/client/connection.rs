//! The connection to a server, which lasts as long as its tools do. It opens a new MCP session
//! whenever the previous one has ended.

use std::sync::Arc;

use folkmoot_core::types::{secrets::Secrets, text::shorten};
use humantime::format_duration;
use rmcp::{
    ServiceError,
    model::{CallToolRequestParams, CallToolResult},
};
use tokio::{sync::Mutex, time::timeout};

use super::{
    Address, McpError, McpServer,
    listing::{self, Listing},
    secrets,
    session::Session,
};

/// The most bytes of a server's output that one error or warning quotes.
const MAX_QUOTED_BYTES: usize = 3000;
/// The most bytes of a server's instructions, which go into every request to a model.
const MAX_INSTRUCTIONS_BYTES: usize = 32 << 10;

pub(super) struct Connection {
    name: String,
    server: McpServer,
    pub(super) result_secrets: Secrets,
    pub(super) error_secrets: Secrets,
    /// The instructions from the first session, worded for a system prompt.
    pub(super) instructions: Option<String>,
    /// This stays locked while a session starts, so that parallel calls share the new one.
    session: Mutex<Option<Arc<Session>>>,
}

impl Connection {
    pub(super) async fn open(name: String, server: McpServer) -> Result<(Self, Listing), McpError> {
        let mut connection = Self {
            name,
            result_secrets: secrets::in_results(&server),
            error_secrets: secrets::in_errors(&server),
            server,
            instructions: None,
            session: None.into(),
        };
        let (session, listing) = connection.with_start_timeout(connection.start()).await?;
        connection.instructions =
            session.instructions().map(|text| connection.attribute_instructions(&text));
        *connection.session.get_mut() = Some(Arc::new(session));
        Ok((connection, listing))
    }

    /// Calls a tool, and returns its result or an error message for the model. Output that was not
    /// MCP is reported in `warnings`.
    pub(super) async fn call(
        &self,
        request: CallToolRequestParams,
        warnings: &mut Vec<String>,
    ) -> Result<CallToolResult, String> {
        let mut may_resend = true;
        loop {
            let session =
                self.with_start_timeout(self.session()).await.map_err(|error| error.message)?;
            // Dropping the call's future tells the server to cancel the call.
            let call = session.service.call_tool(request.clone());
            let response = timeout(self.server.timeout, call).await;
            if let Some(warning) = session.take_stray_line() {
                warnings.push(self.describe(&warning));
            }
            let error = match response {
                Ok(Ok(result)) => return Ok(result),
                Ok(Err(error)) => error,
                Err(_) => {
                    let limit = format_duration(self.server.timeout);
                    let message =
                        format!("did not answer within {limit}, so the call may have run");
                    return Err(self.describe(&message));
                }
            };
            let is_unsent = matches!(error, ServiceError::TransportSend(_));
            if is_unsent || matches!(error, ServiceError::TransportClosed) {
                session.retire();
            }
            // If a pipe refused the request, the call did not run and can be sent once more. A POST
            // that failed may have run. The one safe HTTP case is a 404 for an expired session, and
            // rmcp resends that itself.
            let is_piped = matches!(self.server.address, Address::Command(_));
            if !(is_unsent && is_piped && may_resend) {
                return Err(self.describe(&session.describe_error(error).await));
            }
            may_resend = false;
        }
    }

    /// Returns "the MCP server `NAME`" followed by `message`, with the server's secrets redacted.
    pub(super) fn describe(&self, message: &str) -> String {
        format!(
            "the MCP server `{}` {}",
            self.name,
            shorten(&self.error_secrets.redact(message), MAX_QUOTED_BYTES)
        )
    }

    /// Attributes the instructions to the server, so that a model does not take them for its
    /// user's.
    fn attribute_instructions(&self, instructions: &str) -> String {
        format!(
            "The MCP server `{}` says this about its tools:\n{}",
            self.name,
            shorten(&self.result_secrets.redact(instructions), MAX_INSTRUCTIONS_BYTES)
        )
    }

    async fn session(&self) -> Result<Arc<Session>, McpError> {
        let mut current = self.session.lock().await;
        if let Some(session) = current.as_ref().filter(|session| session.is_usable()) {
            return Ok(Arc::clone(session));
        }
        *current = None;
        // A team's tools never change, but the list is still read, since it tells rmcp which
        // arguments go in headers.
        let (session, _) = self.start().await?;
        Ok(Arc::clone(current.insert(Arc::new(session))))
    }

    async fn start(&self) -> Result<(Session, Listing), McpError> {
        let session = Session::open(&self.server).await?;
        let mut listing = listing::read(&session, self.server.max_message)
            .await
            .map_err(|message| McpError::unreachable(&self.server, message))?;
        listing.warnings.extend(session.take_stray_line());
        Ok((session, listing))
    }

    /// Runs `start` within `start_timeout`, and names the server in any error.
    async fn with_start_timeout<T>(
        &self,
        start: impl Future<Output = Result<T, McpError>>,
    ) -> Result<T, McpError> {
        let limit = self.server.start_timeout;
        let result = timeout(limit, start).await.unwrap_or_else(|_| {
            let message = format!("did not list its tools within {}", format_duration(limit));
            Err(McpError::unreachable(&self.server, message)
                .with_hint("check that it is an MCP server, or raise `start_timeout`"))
        });
        result.map_err(|error| McpError { message: self.describe(&error.message), ..error })
    }
}
