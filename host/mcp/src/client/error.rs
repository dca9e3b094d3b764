//! The client's error type, and the messages for rmcp's errors. Each message continues a sentence
//! that begins with the server's name.

use std::{error::Error, fmt, iter};

use rmcp::{
    ErrorData, ServiceError,
    model::ErrorCode,
    service::ClientInitializeError,
    transport::{DynamicTransportError, streamable_http_client::StreamableHttpError},
};
use serde_json::Value;

use super::{Address, McpServer};

/// The error with which a server of 2025-11-25 asks that a person visit some pages first.
const URL_ELICITATION_REQUIRED: ErrorCode = ErrorCode(-32042);

/// Why Folkmoot could not use a server. It never holds a token, or the value of a header or a variable.
#[derive(Clone, Debug, thiserror::Error)]
pub struct McpError {
    pub(super) key: &'static str,
    pub(super) message: String,
    pub(super) hint: Option<String>,
    pub(super) cause: Cause,
}

/// The failures that the client acts on.
#[derive(Clone, Debug, Default)]
pub(super) enum Cause {
    /// The server has refused the token, or the lack of one, and has not run the request.
    Unauthorized(Challenge),
    /// As `Unauthorized`, when only a person can get another token.
    NeedsSignIn,
    /// The server has not run the request, and wants these elicitations done first.
    NeedsVisits(Vec<Value>),
    /// The URL takes no POST of this kind, and so may be that of an HTTP+SSE server.
    PostRefused,
    /// The request could not be sent.
    Unsent,
    UnknownMethod,
    #[default]
    Other,
}

/// The `WWW-Authenticate` header of a refusal, which is empty if there was none.
#[derive(Clone)]
pub(super) struct Challenge(pub(super) String);

impl Challenge {
    pub(super) fn is_for_more_scopes(&self) -> bool {
        self.0.contains("insufficient_scope")
    }
}

/// Leaves out the header, in which a server may have echoed a token.
impl fmt::Debug for Challenge {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Challenge").finish_non_exhaustive()
    }
}

impl McpError {
    pub(super) fn new(key: &'static str, message: impl Into<String>) -> Self {
        Self { key, message: message.into(), hint: None, cause: Cause::Other }
    }

    pub(super) fn unreachable(server: &McpServer, message: String) -> Self {
        match server.address {
            Address::Command(_) => Self::new("command", message).with_hint(
                "try the command by itself; what it needs of the environment goes in `env`",
            ),
            Address::Url(_) => Self::new("url", message)
                .with_hint("check `url` and `headers`, and that the server speaks MCP"),
        }
    }

    pub(super) fn from_handshake(server: &McpServer, error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::LegacyFallbackFailed { fallback, .. } => {
                Self::from_handshake(server, *fallback)
            }
            ClientInitializeError::TransportError { error, .. } => {
                Self::from_transport(server, error)
            }
            ClientInitializeError::JsonRpcError(error) => Self::from_json_rpc(server, error),
            other => Self::unreachable(server, format!("failed the handshake: {other}")),
        }
    }

    pub(super) fn from_request(server: &McpServer, error: ServiceError) -> Self {
        let message = match error {
            ServiceError::TransportSend(error) => return Self::from_transport(server, error),
            ServiceError::McpError(error) => return Self::from_json_rpc(server, error),
            ServiceError::TransportClosed => "closed the connection before it answered".into(),
            other => format!("gave no usable answer: {other}"),
        };
        Self::unreachable(server, message)
    }

    pub(super) fn from_http(
        server: &McpServer,
        error: StreamableHttpError<reqwest::Error>,
    ) -> Self {
        let cause = http_cause(&error);
        let is_unauthorized = matches!(cause, Cause::Unauthorized(_));
        let error = Self { cause, ..Self::unreachable(server, http_message(error)) };
        if is_unauthorized {
            return error.with_hint("check `headers`, or add `oauth = {}` to sign in with OAuth");
        }
        error
    }

    fn from_transport(server: &McpServer, error: DynamicTransportError) -> Self {
        match error.error.downcast::<StreamableHttpError<reqwest::Error>>() {
            Ok(error) => Self::from_http(server, *error),
            Err(other) => Self::unreachable(server, format!("failed: {}", causes(&*other))),
        }
    }

    fn from_json_rpc(server: &McpServer, error: ErrorData) -> Self {
        let message = format!("failed with error {}: {}", error.code.0, error.message);
        let data = error.data.unwrap_or_default();
        let cause = match data["elicitations"].as_array() {
            Some(visits) if error.code == URL_ELICITATION_REQUIRED && !visits.is_empty() => {
                Cause::NeedsVisits(visits.clone())
            }
            _ if error.code == ErrorCode::METHOD_NOT_FOUND => Cause::UnknownMethod,
            _ => Cause::Other,
        };
        Self { cause, ..Self::unreachable(server, message) }
    }

    pub(super) fn challenge(&self) -> Option<&Challenge> {
        match &self.cause {
            Cause::Unauthorized(challenge) => Some(challenge),
            _ => None,
        }
    }

    /// Whether somebody must sign in to the server first.
    pub fn needs_sign_in(&self) -> bool {
        matches!(self.cause, Cause::NeedsSignIn)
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

fn http_cause(error: &StreamableHttpError<reqwest::Error>) -> Cause {
    match error {
        StreamableHttpError::AuthRequired(error) => {
            Cause::Unauthorized(Challenge(error.www_authenticate_header.clone()))
        }
        StreamableHttpError::InsufficientScope(error) => {
            let challenge = Challenge(error.www_authenticate_header.clone());
            if challenge.is_for_more_scopes() {
                Cause::Unauthorized(challenge)
            } else {
                Cause::Other
            }
        }
        // rmcp gives any other status only as text.
        StreamableHttpError::UnexpectedServerResponse(text) => match text.get(.."HTTP 400".len()) {
            Some("HTTP 401") => Cause::Unauthorized(Challenge(String::new())),
            Some("HTTP 400" | "HTTP 404" | "HTTP 405") => Cause::PostRefused,
            _ => Cause::Other,
        },
        _ => Cause::Other,
    }
}

fn http_message(error: StreamableHttpError<reqwest::Error>) -> String {
    match error {
        StreamableHttpError::Io(error) => error.to_string(),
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
