//! The HTTP+SSE transport of 2024-11-05. One GET carries all that the server sends. Its first event
//! names the endpoint to which the client posts.

use std::{collections::HashMap, sync::Arc};

use futures_util::{StreamExt as _, stream};
use reqwest::Url;
use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
    transport::{
        Transport,
        streamable_http_client::{
            StreamableHttpClient as _, StreamableHttpError, StreamableHttpPostResponse,
        },
    },
};

use super::http::{Events, HttpClient, HttpResult};

pub(super) struct SseTransport {
    http: HttpClient,
    endpoint: Arc<str>,
    events: Events,
}

impl SseTransport {
    pub(super) async fn connect(http: HttpClient, url: &Url) -> HttpResult<Self> {
        let unexpected =
            |text: &'static str| StreamableHttpError::UnexpectedServerResponse(text.into());
        let mut events =
            http.get_stream(url.as_str().into(), None, None, None, HashMap::new()).await?;
        let endpoint = loop {
            let Some(event) = events.next().await.transpose()? else {
                return Err(unexpected("its stream ended with no `endpoint` event"));
            };
            if event.event.as_deref() == Some("endpoint") {
                break event.data.unwrap_or_default();
            }
        };
        // Another origin must not get the headers or the token.
        match url.join(endpoint.trim()) {
            Ok(endpoint) if endpoint.origin() == url.origin() => {
                Ok(Self { http, endpoint: endpoint.as_str().into(), events })
            }
            _ => Err(unexpected("its `endpoint` event does not name a URL of its own origin")),
        }
    }
}

impl Transport<RoleClient> for SseTransport {
    type Error = StreamableHttpError<reqwest::Error>;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = HttpResult<()>> + Send + 'static {
        let http = self.http.clone();
        let endpoint = Arc::clone(&self.endpoint);
        async move {
            match http.post_message(endpoint, message, None, None, HashMap::new()).await {
                Ok(StreamableHttpPostResponse::Json(ServerJsonRpcMessage::Error(response), _)) => {
                    let text =
                        format!("error {}: {}", response.error.code.0, response.error.message);
                    Err(StreamableHttpError::UnexpectedServerResponse(text.into()))
                }
                // The answer comes as an event, so the body of a successful POST means nothing.
                Ok(_) | Err(StreamableHttpError::UnexpectedContentType(_)) => Ok(()),
                Err(error) => Err(error),
            }
        }
    }

    /// The session ends with its stream, since this transport cannot resume one.
    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let event = self.events.next().await?.ok()?;
            if matches!(event.event.as_deref(), None | Some("" | "message"))
                && let Some(Ok(message)) = event.data.as_deref().map(serde_json::from_str)
            {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> HttpResult<()> {
        self.events = stream::empty().boxed();
        Ok(())
    }
}
