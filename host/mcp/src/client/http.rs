//! The streamable HTTP transport, and the HTTP client that it shares with HTTP+SSE.

use std::{collections::HashMap, io, sync::Arc};

use folkmoot_core::types::text::repair_json;
use futures_util::{StreamExt as _, stream::BoxStream};
use reqwest::{
    Client, Url,
    header::{HeaderMap, HeaderName, HeaderValue},
    redirect::Policy,
};
use rmcp::{
    model::{ClientJsonRpcMessage, JsonRpcMessage, RequestId},
    transport::streamable_http_client::{
        SseError, StreamableHttpClient, StreamableHttpClientTransport,
        StreamableHttpClientTransportConfig, StreamableHttpError, StreamableHttpPostResponse,
        StreamableHttpResponseLimits,
    },
};
use sse_stream::Sse;

use super::{
    McpError, McpServer,
    error::causes,
    incoming::{self, Incoming},
    oauth::Bearer,
};

type Headers = HashMap<HeaderName, HeaderValue>;
pub(super) type Events = BoxStream<'static, Result<Sse, SseError>>;
pub(super) type HttpResult<T> = Result<T, StreamableHttpError<reqwest::Error>>;

/// A call holds its POST while a person answers its question, so rmcp's 16 would soon be used up.
const MAX_OPEN_REQUESTS: usize = 256;

pub(super) fn transport(
    http: HttpClient,
    url: &Url,
    server: &McpServer,
) -> StreamableHttpClientTransport<HttpClient> {
    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .session_recovery_timeout(server.start_timeout)
        .max_concurrent_requests(MAX_OPEN_REQUESTS);
    StreamableHttpClientTransport::with_client(http, config)
}

pub(super) fn client(
    url: &Url,
    server: &McpServer,
    bearer: Option<Arc<Bearer>>,
) -> Result<HttpClient, McpError> {
    let mut client = Client::builder()
        .user_agent(concat!("folkmoot/", env!("CARGO_PKG_VERSION")))
        .default_headers(parse_headers(&server.headers)?)
        .redirect(within_origin(url))
        // Idle connections are closed early. If the server closed one just as a call used it, that
        // call could not safely be sent again.
        .pool_idle_timeout(std::time::Duration::from_secs(2));
    if url.scheme() == "http" {
        // Loading the system's certificates would take most of the startup time.
        client = client.tls_certs_only([]);
    }
    let client = client
        .build()
        .map_err(|error| McpError::new("url", format!("cannot be reached: {}", causes(&error))))?;
    Ok(HttpClient { client, bearer, max_message: server.max_message })
}

/// Returns the policy for redirects. Many servers redirect `/mcp` to `/mcp/`. Another origin must
/// not get the headers, and any status but 307 or 308 would turn the POST into a GET.
fn within_origin(url: &Url) -> Policy {
    let origin = url.origin();
    Policy::custom(move |attempt| {
        let is_safe =
            matches!(attempt.status().as_u16(), 307 | 308) && attempt.url().origin() == origin;
        if is_safe && attempt.previous().len() <= 3 { attempt.follow() } else { attempt.stop() }
    })
}

pub(super) fn parse_url(url: &str) -> Result<Url, McpError> {
    match Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https")) {
        None => Err(McpError::new("url", "`url` is not an http or https URL")
            .with_hint("write it in full, as in https://example.com/mcp")),
        Some(url) if !url.username().is_empty() || url.password().is_some() => {
            Err(McpError::new("url", "`url` holds a user name or a password")
                .with_hint("send them as an `Authorization` header, in `headers`"))
        }
        Some(url) => Ok(url),
    }
}

pub(super) fn parse_headers(given: &[(String, String)]) -> Result<HeaderMap, McpError> {
    const RESERVED: [&str; 5] =
        ["accept", "content-type", "last-event-id", "mcp-protocol-version", "mcp-session-id"];
    let invalid = |message: &str, hint| McpError::new("headers", message).with_hint(hint);
    let mut headers = HeaderMap::new();
    for (name, value) in given {
        // The error does not quote the name, since a user may have written a whole `Name: value`
        // there.
        let header = HeaderName::try_from(name).map_err(|_| {
            invalid("a header's name is invalid", "a name has letters, digits and dashes")
        })?;
        if RESERVED.contains(&header.as_str()) {
            return Err(invalid(&format!("the protocol sets the header `{name}`"), "remove it"));
        }
        let mut value = HeaderValue::try_from(value.trim()).map_err(|_| {
            invalid(&format!("the header `{name}` has an invalid value"), "look for a line break")
        })?;
        value.set_sensitive(true);
        headers
            .try_append(header, value)
            .map_err(|_| invalid("there are too many headers", "remove some"))?;
    }
    Ok(headers)
}

/// Wraps rmcp's HTTP client, to fail a request in the two cases where rmcp would leave it waiting.
/// One is an event that rmcp cannot parse. The other is an error with no request id, which servers
/// send when they reject a POST without reading it. It also adds the user's OAuth token.
#[derive(Clone)]
pub(super) struct HttpClient {
    client: Client,
    bearer: Option<Arc<Bearer>>,
    max_message: usize,
}

impl HttpClient {
    async fn token(&self) -> HttpResult<Option<String>> {
        let Some(bearer) = &self.bearer else { return Ok(None) };
        bearer.token().await.map_err(|error| io::Error::other(error.message).into())
    }
}

impl StreamableHttpClient for HttpClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> HttpResult<StreamableHttpPostResponse> {
        let request_id = match &message {
            JsonRpcMessage::Request(request) => Some(request.id.clone()),
            _ => None,
        };
        let mut limits = StreamableHttpResponseLimits::default();
        limits.max_sse_event_size = self.max_message;
        limits.max_json_response_size = self.max_message;
        let token = self.token().await?;
        let post = self
            .client
            .post_message_with_response_limits(uri, message, session, token, headers, limits);
        match post.await? {
            StreamableHttpPostResponse::Json(JsonRpcMessage::Error(response), _)
                if request_id.is_some() && response.id != request_id =>
            {
                let error = response.error;
                let text = format!("error {}: {}", error.code.0, error.message);
                Err(StreamableHttpError::UnexpectedServerResponse(text.into()))
            }
            StreamableHttpPostResponse::Sse(events, session) => {
                Ok(StreamableHttpPostResponse::Sse(readable_events(events, request_id), session))
            }
            response => Ok(response),
        }
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> HttpResult<()> {
        self.client.delete_session(uri, session, self.token().await?, headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> HttpResult<Events> {
        let limit = self.max_message;
        let token = self.token().await?;
        let events = self
            .client
            .get_stream_with_max_sse_event_size(uri, session, last_event, token, headers, limit);
        Ok(readable_events(events.await?, None))
    }
}

/// Repairs or removes the events that rmcp cannot read. `request_id` is the request that the stream
/// answers.
fn readable_events(events: Events, request_id: Option<RequestId>) -> Events {
    let events = events.map(move |event| match (event, &request_id) {
        (Ok(mut event), _) => {
            if matches!(event.event.as_deref(), None | Some("" | "message")) {
                event.data = event.data.and_then(|data| message_in(&data, request_id.as_ref()));
            }
            Ok(event)
        }
        // Unless the connection itself broke, rmcp would resume the stream and fail on the same
        // bytes again.
        (Err(error), Some(request_id)) if !matches!(error, SseError::Body(_)) => Ok(Sse {
            data: Some(incoming::error_response(request_id.clone(), error)),
            ..Sse::default()
        }),
        (Err(error), _) => Err(error),
    });
    events.boxed()
}

fn message_in(data: &str, request_id: Option<&RequestId>) -> Option<String> {
    match Incoming::classify(&repair_json(data.as_bytes())) {
        Incoming::Message(message) | Incoming::Embedded(message) => Some(message.into()),
        Incoming::Unreadable { id, error } => {
            Some(incoming::error_response(request_id.cloned().or(id)?, error))
        }
        Incoming::Stray => None,
    }
}
