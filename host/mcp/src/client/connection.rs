//! A server for as long as its tools live, through any number of sessions.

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

/// How much of a server's own words one error or warning repeats.
const SHOWN: usize = 3000;
/// The most bytes of a server's instructions, which go into every request to a model.
const INSTRUCTIONS_LIMIT: usize = 32 << 10;

pub(super) struct Connection {
    name: String,
    server: McpServer,
    pub(super) in_results: Secrets,
    pub(super) in_errors: Secrets,
    /// From the first session, worded for a system prompt.
    pub(super) instructions: Option<String>,
    /// Locked while a session starts, so that calls side by side share the new one.
    session: Mutex<Option<Arc<Session>>>,
}

impl Connection {
    pub(super) async fn open(name: String, server: McpServer) -> Result<(Self, Listing), McpError> {
        let mut connection = Self {
            name,
            in_results: secrets::in_results(&server),
            in_errors: secrets::in_errors(&server),
            server,
            instructions: None,
            session: None.into(),
        };
        let (session, listing) = connection.in_time(connection.start()).await?;
        connection.instructions = session.instructions().map(|text| connection.for_prompt(&text));
        *connection.session.get_mut() = Some(Arc::new(session));
        Ok((connection, listing))
    }

    /// Gives the result, or what to tell the model. Lines that were not MCP go to `warnings`.
    pub(super) async fn call(
        &self,
        request: CallToolRequestParams,
        warnings: &mut Vec<String>,
    ) -> Result<CallToolResult, String> {
        let mut may_resend = true;
        loop {
            let session = self.in_time(self.session()).await.map_err(|error| error.message)?;
            // Dropping the call tells the server to cancel it.
            let answer = timeout(self.server.timeout, session.service.call_tool(request.clone()));
            let answer = answer.await;
            warnings.extend(session.stray_line().map(|warning| self.about(&warning)));
            let error = match answer {
                Ok(Ok(result)) => return Ok(result),
                Ok(Err(error)) => error,
                Err(_) => {
                    let limit = format_duration(self.server.timeout);
                    let fault = format!("did not answer within {limit}, so the call may have run");
                    return Err(self.about(&fault));
                }
            };
            let is_unsent = matches!(error, ServiceError::TransportSend(_));
            if is_unsent || matches!(error, ServiceError::TransportClosed) {
                session.retire();
            }
            // A pipe that refused the line ran nothing, whereas a failed POST may have. The one
            // safe case there, a 404 for a forgotten session, is resent by rmcp.
            let is_piped = matches!(self.server.address, Address::Command(_));
            if !(is_unsent && is_piped && std::mem::take(&mut may_resend)) {
                return Err(self.about(&session.explain(error).await));
            }
        }
    }

    /// Makes a sentence about the server of `fault`, with none of its secrets.
    pub(super) fn about(&self, fault: &str) -> String {
        format!("the MCP server `{}` {}", self.name, shorten(&self.in_errors.redact(fault), SHOWN))
    }

    /// Says whose words they are, so that a model does not take them for its user's.
    fn for_prompt(&self, instructions: &str) -> String {
        format!(
            "The MCP server `{}` says this about its tools:\n{}",
            self.name,
            shorten(&self.in_results.redact(instructions), INSTRUCTIONS_LIMIT)
        )
    }

    async fn session(&self) -> Result<Arc<Session>, McpError> {
        let mut current = self.session.lock().await;
        if let Some(session) = current.as_ref().filter(|session| session.is_usable()) {
            return Ok(Arc::clone(session));
        }
        *current = None;
        // A team's tools are fixed, but rmcp learns from the list which arguments go in headers.
        let (session, _) = self.start().await?;
        Ok(Arc::clone(current.insert(Arc::new(session))))
    }

    async fn start(&self) -> Result<(Session, Listing), McpError> {
        let session = Session::open(&self.server).await?;
        let mut listing = listing::read(&session, self.server.max_message)
            .await
            .map_err(|fault| McpError::unreachable(&self.server, fault))?;
        listing.warnings.extend(session.stray_line());
        Ok((session, listing))
    }

    async fn in_time<T>(
        &self,
        start: impl Future<Output = Result<T, McpError>>,
    ) -> Result<T, McpError> {
        let limit = self.server.start_timeout;
        let result = timeout(limit, start).await.unwrap_or_else(|_| {
            let fault = format!("did not list its tools within {}", format_duration(limit));
            Err(McpError::unreachable(&self.server, fault)
                .with_hint("check that it is an MCP server, or raise `start_timeout`"))
        });
        result.map_err(|error| McpError { message: self.about(&error.message), ..error })
    }
}
