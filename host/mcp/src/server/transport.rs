//! The transport on stdin and stdout. It reads calls no faster than they are answered.

use std::{collections::HashSet, future, io};

use rmcp::{
    RoleServer,
    model::{
        ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage, RequestId,
        ServerJsonRpcMessage,
    },
    transport::{
        Transport,
        async_rw::{AsyncRwTransport, DEFAULT_MAX_LINE_LENGTH},
    },
};
use tokio::io::{Stdout, stdin, stdout};
use tokio_util::sync::CancellationToken;

use crate::lines::{self, Lines};

const MAX_UNANSWERED: usize = 256;

/// Hides the end of stdin from rmcp until every call is answered, since rmcp abandons calls five
/// seconds after its input ends.
pub(super) struct Stdio {
    inner: AsyncRwTransport<RoleServer, Lines, Stdout>,
    unanswered: HashSet<RequestId>,
    ended: CancellationToken,
}

impl Stdio {
    pub(super) fn new(ended: CancellationToken) -> Self {
        Self {
            inner: AsyncRwTransport::new(
                lines::filtered(stdin(), DEFAULT_MAX_LINE_LENGTH, Ok),
                stdout(),
            ),
            unanswered: HashSet::new(),
            ended,
        }
    }

    fn track(&mut self, message: &ClientJsonRpcMessage) {
        match message {
            JsonRpcMessage::Request(request) => {
                if let ClientRequest::CallToolRequest(_) = request.request {
                    self.unanswered.insert(request.id.clone());
                }
            }
            // A cancelled call gets no answer.
            JsonRpcMessage::Notification(notification) => {
                if let ClientNotification::CancelledNotification(cancelled) =
                    &notification.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    self.unanswered.remove(id);
                }
            }
            _ => {}
        }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        if let Some(id) = answered {
            self.unanswered.remove(id);
        }
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        if !self.ended.is_cancelled() && self.unanswered.len() < MAX_UNANSWERED {
            match self.inner.receive().await {
                Some(message) => {
                    self.track(&message);
                    return Some(message);
                }
                None => self.ended.cancel(),
            }
        }
        // rmcp drops this future in order to send a response, and then calls `receive` again.
        if self.unanswered.is_empty() { None } else { future::pending().await }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.inner.close().await
    }
}
