//! The client's error type, and the messages for rmcp's errors. Each message continues a sentence
//! that begins with the server's name.

use std::{error::Error, fmt, iter};

use rmcp::{
    ErrorData, ServiceError,
    service::ClientInitializeError,
    transport::{DynamicTransportError, streamable_http_client::StreamableHttpError},
};

use super::{Address, McpServer};

/// Why Folkmoot could not connect to a server. It never holds the value of a header or a variable.
#[derive(Clone, Debug, thiserror::Error)]
pub struct McpError {
    pub(super) key: &'static str,
    pub(super) message: String,
    pub(super) hint: Option<String>,
}

impl McpError {
    pub(super) fn new(key: &'static str, message: impl Into<String>) -> Self {
        Self { key, message: message.into(), hint: None }
    }

    pub(super) fn unreachable(server: &McpServer, message: String) -> Self {
        match server.address {
            Address::Command(_) => Self::new("command", message).with_hint(
                "try the command by itself; what it needs of the environment goes in `env`",
            ),
            Address::Url(_) => Self::new("url", message)
                .with_hint("check `url` and `headers`, and that the server speaks streamable HTTP"),
        }
    }

    pub(super) fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Returns the setting to check, as a team file spells it.
    pub fn key(&self) -> &str {
        self.key
    }

    /// Returns what is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Returns a suggestion for fixing it.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }
}

impl fmt::Display for McpError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)?;
        if let Some(hint) = &self.hint {
            write!(formatter, "; {hint}")?;
        }
        Ok(())
    }
}

pub(super) fn handshake_message(error: ClientInitializeError) -> String {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => {
            handshake_message(*fallback)
        }
        ClientInitializeError::TransportError { error, .. } => transport_message(error),
        ClientInitializeError::JsonRpcError(error) => json_rpc_message(&error),
        other => format!("failed the handshake: {other}"),
    }
}

pub(super) fn request_message(error: ServiceError) -> String {
    match error {
        ServiceError::TransportSend(error) => transport_message(error),
        ServiceError::McpError(error) => json_rpc_message(&error),
        ServiceError::TransportClosed => "closed the connection before it answered".into(),
        other => format!("gave no usable answer: {other}"),
    }
}

fn json_rpc_message(error: &ErrorData) -> String {
    format!("failed with error {}: {}", error.code.0, error.message)
}

fn transport_message(error: DynamicTransportError) -> String {
    let error = match error.error.downcast::<StreamableHttpError<reqwest::Error>>() {
        Ok(error) => *error,
        Err(other) => return format!("failed: {}", causes(&*other)),
    };
    match error {
        // The URL is left out, since it may hold a key.
        StreamableHttpError::Client(error) if error.is_connect() => {
            format!("cannot be reached: {}", causes(&error.without_url()))
        }
        StreamableHttpError::Client(error) => {
            format!("broke off, so the request may have run: {}", causes(&error.without_url()))
        }
        StreamableHttpError::AuthRequired(_) => "failed: HTTP 401 Unauthorized".into(),
        StreamableHttpError::InsufficientScope(_) => "failed: HTTP 403 Forbidden".into(),
        StreamableHttpError::UnexpectedServerResponse(text) => {
            format!("failed: {}", text.trim_end_matches([':', ' ']))
        }
        other => format!("failed: {other}"),
    }
}

pub(super) fn causes(error: &(dyn Error + 'static)) -> String {
    let chain = iter::successors(Some(error), |error| (*error).source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
