//! Streamable HTTP.

use std::{collections::HashMap, sync::Arc};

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
    failure::causes,
    incoming::{self, Incoming},
};

type Headers = HashMap<HeaderName, HeaderValue>;
type Events = BoxStream<'static, Result<Sse, SseError>>;
type Answer<T> = Result<T, StreamableHttpError<reqwest::Error>>;

pub(super) fn transport(
    url: &str,
    server: &McpServer,
) -> Result<StreamableHttpClientTransport<Http>, McpError> {
    let url = parse(url)?;
    let mut client = Client::builder()
        .user_agent(concat!("folkmoot/", env!("CARGO_PKG_VERSION")))
        .default_headers(headers(&server.headers)?)
        .redirect(within_origin(&url))
        // A call that meets an idle connection as it closes could not safely be sent again.
        .pool_idle_timeout(std::time::Duration::from_secs(2));
    if url.scheme() == "http" {
        // Reading the system's certificates would be most of a start.
        client = client.tls_certs_only([]);
    }
    let client = client
        .build()
        .map_err(|error| McpError::new("url", format!("cannot be reached: {}", causes(&error))))?;
    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .session_recovery_timeout(server.start_timeout);
    let http = Http { client, max_message: server.max_message };
    Ok(StreamableHttpClientTransport::with_client(http, config))
}

/// Many servers send `/mcp` on to `/mcp/`. Another host must not get the headers, and any status but
/// these would turn the POST into a GET.
fn within_origin(url: &Url) -> Policy {
    let origin = url.origin();
    Policy::custom(move |attempt| {
        let is_safe =
            matches!(attempt.status().as_u16(), 307 | 308) && attempt.url().origin() == origin;
        if is_safe && attempt.previous().len() <= 3 { attempt.follow() } else { attempt.stop() }
    })
}

pub(super) fn parse(url: &str) -> Result<Url, McpError> {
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

pub(super) fn headers(given: &[(String, String)]) -> Result<HeaderMap, McpError> {
    const RESERVED: [&str; 5] =
        ["accept", "content-type", "last-event-id", "mcp-protocol-version", "mcp-session-id"];
    let refuse = |fault: &str, hint| McpError::new("headers", fault).with_hint(hint);
    let mut headers = HeaderMap::new();
    for (name, value) in given {
        // Not quoted, since a whole `Name: value` may have been written as the name.
        let header = HeaderName::try_from(name).map_err(|_| {
            refuse("a header's name is invalid", "a name has letters, digits and dashes")
        })?;
        if RESERVED.contains(&header.as_str()) {
            return Err(refuse(&format!("the protocol sets the header `{name}`"), "remove it"));
        }
        let mut value = HeaderValue::try_from(value.trim()).map_err(|_| {
            refuse(&format!("the header `{name}` has an invalid value"), "look for a line break")
        })?;
        value.set_sensitive(true);
        headers
            .try_append(header, value)
            .map_err(|_| refuse("there are too many headers", "remove some"))?;
    }
    Ok(headers)
}

/// rmcp's own client, but for the answers after which rmcp would leave a request waiting: an event
/// that it cannot parse, and an error that does not name its request. Servers send the latter when
/// they refuse a POST unread.
#[derive(Clone)]
pub(super) struct Http {
    client: Client,
    max_message: usize,
}

impl StreamableHttpClient for Http {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Answer<StreamableHttpPostResponse> {
        let asked = match &message {
            JsonRpcMessage::Request(request) => Some(request.id.clone()),
            _ => None,
        };
        let mut limits = StreamableHttpResponseLimits::default();
        limits.max_sse_event_size = self.max_message;
        limits.max_json_response_size = self.max_message;
        let post = self
            .client
            .post_message_with_response_limits(uri, message, session, token, headers, limits);
        match post.await? {
            StreamableHttpPostResponse::Json(JsonRpcMessage::Error(refusal), _)
                if asked.is_some() && refusal.id != asked =>
            {
                let error = refusal.error;
                let text = format!("error {}: {}", error.code.0, error.message);
                Err(StreamableHttpError::UnexpectedServerResponse(text.into()))
            }
            StreamableHttpPostResponse::Sse(events, session) => {
                Ok(StreamableHttpPostResponse::Sse(readable(events, asked), session))
            }
            response => Ok(response),
        }
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Answer<()> {
        self.client.delete_session(uri, session, token, headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Answer<Events> {
        let limit = self.max_message;
        let events = self
            .client
            .get_stream_with_max_sse_event_size(uri, session, last_event, token, headers, limit);
        Ok(readable(events.await?, None))
    }
}

/// The events, with only messages that rmcp can read. `asked` is the request that they answer.
fn readable(events: Events, asked: Option<RequestId>) -> Events {
    let events = events.map(move |event| match (event, &asked) {
        (Ok(mut event), _) => {
            if matches!(event.event.as_deref(), None | Some("" | "message")) {
                event.data = event.data.and_then(|data| message_in(&data, asked.as_ref()));
            }
            Ok(event)
        }
        // Unless the connection broke, rmcp would resume the stream only to meet the same bytes.
        (Err(error), Some(asked)) if !matches!(error, SseError::Body(_)) => {
            Ok(Sse { data: Some(incoming::failure(asked.clone(), error)), ..Sse::default() })
        }
        (Err(error), _) => Err(error),
    });
    events.boxed()
}

fn message_in(data: &str, asked: Option<&RequestId>) -> Option<String> {
    match Incoming::of(&repair_json(data.as_bytes())) {
        Incoming::Message(message) | Incoming::Embedded(message) => Some(message.into()),
        Incoming::Unreadable(id, error) => Some(incoming::failure(asked.cloned().or(id)?, error)),
        Incoming::Stray => None,
    }
}
