//! Offers tools to an MCP client on stdin and stdout.

mod transport;

use std::io;

use folkmoot_core::types::{Content, ToolOutput, ToolSpec, text::shorten};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt as _,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter, Tool,
    },
    service::{NotificationContext, RequestContext, ServerInitializeError, SubscriptionContext},
};
use serde_json::Value;
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;

use transport::Stdio;

/// How many calls run at once. Each may use a plugin's whole memory limit.
const MAX_CONCURRENT_CALLS: usize = 16;

/// The tools that are served at one moment. A call keeps the set that it started with.
pub trait ToolSet: Clone + Send + Sync + 'static {
    /// Returns each tool's name, description and parameters.
    fn specs(&self) -> impl Iterator<Item = &ToolSpec>;

    /// Checks the arguments and calls a tool. Returns `None` if there is no tool of that name.
    fn call(
        &self,
        name: &str,
        arguments: &Value,
    ) -> impl Future<Output = Option<ToolOutput>> + Send;
}

/// Serves the latest set of tools, and notifies the client of each new set. Returns when stdin has
/// ended and every call has been answered.
///
/// # Errors
///
/// If the client fails the handshake.
pub async fn serve_stdio(tool_sets: watch::Receiver<impl ToolSet>) -> io::Result<()> {
    let new_handler = |ended| Handler {
        tool_sets,
        ended,
        slots: Semaphore::new(MAX_CONCURRENT_CALLS),
        notifier: Semaphore::new(1),
    };
    serve_on_stdio(new_handler).await
}

/// Serves any handler in the same way. It is given a token that is cancelled when stdin ends.
///
/// # Errors
///
/// If the client fails the handshake.
pub async fn serve_on_stdio<H: ServerHandler>(
    new_handler: impl FnOnce(CancellationToken) -> H,
) -> io::Result<()> {
    let ended = CancellationToken::new();
    match new_handler(ended.clone()).serve(Stdio::new(ended)).await {
        Ok(service) => service.waiting().await.map(drop).map_err(io::Error::other),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(io::Error::other(format!(
            "the MCP client failed the handshake: {}",
            shorten(&error.to_string(), 300)
        ))),
    }
}

/// Describes a server that has only tools, whose list may change.
pub fn server_config() -> ServerConfig {
    let capabilities =
        ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build();
    ServerConfig::new(capabilities).with_server_info(crate::identity())
}

/// Converts a result's text and its images.
pub fn content_blocks(content: &Content) -> Vec<ContentBlock> {
    let mut blocks = vec![ContentBlock::text(content.text())];
    for image in content.images() {
        blocks.push(ContentBlock::image(image.base64(), image.media_type()));
    }
    blocks
}

struct Handler<T> {
    tool_sets: watch::Receiver<T>,
    ended: CancellationToken,
    slots: Semaphore,
    /// Held by the single task that notifies an older client of changes.
    notifier: Semaphore,
}

impl<T: ToolSet> Handler<T> {
    /// Waits for a new set of tools. Returns false if stdin ends first.
    async fn changed(&self, tool_sets: &mut watch::Receiver<T>) -> bool {
        tokio::select! {
            Ok(()) = tool_sets.changed() => true,
            () = self.ended.cancelled() => false,
        }
    }
}

impl<T: ToolSet> ServerHandler for Handler<T> {
    fn get_info(&self) -> ServerConfig {
        server_config()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let describe = |spec: &ToolSpec| {
            let schema = spec.parameters().as_object().cloned().unwrap_or_default();
            Tool::new(spec.name().to_owned(), spec.description().to_owned(), schema)
        };
        Ok(ListToolsResult::with_all_items(self.tool_sets.borrow().specs().map(describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool_set = self.tool_sets.borrow().clone();
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let call = async {
            let _slot = self.slots.acquire().await;
            tool_set.call(&request.name, &arguments).await
        };
        let output = context.ct.run_until_cancelled(call).await;
        let output = output.ok_or_else(|| ErrorData::internal_error("cancelled", None))?;
        let output = output.ok_or_else(|| {
            let message = format!("there is no tool `{}`", shorten(&request.name, 100));
            ErrorData::invalid_params(message, None)
        })?;
        let blocks = content_blocks(&output.content);
        let result = if output.is_error {
            CallToolResult::error(blocks)
        } else {
            CallToolResult::success(blocks)
        };
        Ok(result.into())
    }

    /// In protocol versions before 2026-07-28, every client is notified of changes.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let Ok(_permit) = self.notifier.try_acquire() else { return };
        let mut tool_sets = self.tool_sets.clone();
        while self.changed(&mut tool_sets).await
            && context.peer.notify_tool_list_changed().await.is_ok()
        {}
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    /// In later versions, only a client that subscribes is notified. It is also notified at once if
    /// the tools changed before it subscribed.
    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut tool_sets = self.tool_sets.clone();
        let notify = async {
            while self.changed(&mut tool_sets).await {
                // This fails if the client subscribed only to other notifications.
                _ = context.sink().notify_tool_list_changed().await;
            }
        };
        context.request_context().ct.run_until_cancelled(notify).await;
        Ok(())
    }
}
