//! Offers tools to an MCP client on stdin and stdout.

mod transport;

use std::io;

use folkmoot_core::types::{ToolOutput, ToolSpec, text::shorten};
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

use transport::Stdio;

/// How many calls run side by side. Each may hold a plugin's whole memory.
const AT_ONCE: usize = 16;

/// The tools on offer at one moment. A call keeps the offer that it started with.
pub trait ToolSet: Clone + Send + Sync + 'static {
    /// Each tool's name, purpose and parameters.
    fn specs(&self) -> impl Iterator<Item = &ToolSpec>;

    /// Checks the arguments and calls a tool, or gives `None` if there is none of that name.
    fn call(
        &self,
        name: &str,
        arguments: &Value,
    ) -> impl Future<Output = Option<ToolOutput>> + Send;
}

/// Serves the latest offer, and tells the client of each new one, until stdin has ended and every
/// call is answered.
///
/// # Errors
///
/// If the client fails the handshake.
pub async fn serve_stdio(offers: watch::Receiver<impl ToolSet>) -> io::Result<()> {
    let (has_ended, ended) = watch::channel(false);
    let handler =
        Handler { offers, ended, slots: Semaphore::new(AT_ONCE), notifier: Semaphore::new(1) };
    match handler.serve(Stdio::new(has_ended)).await {
        Ok(service) => service.waiting().await.map(drop).map_err(io::Error::other),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(io::Error::other(format!(
            "the MCP client failed the handshake: {}",
            shorten(&error.to_string(), 300)
        ))),
    }
}

struct Handler<T> {
    offers: watch::Receiver<T>,
    ended: watch::Receiver<bool>,
    slots: Semaphore,
    /// Held by the one task that tells an old client of changes.
    notifier: Semaphore,
}

impl<T: ToolSet> Handler<T> {
    /// Waits for a new offer, or gives false when there is nobody left to tell.
    async fn changed(&self, offers: &mut watch::Receiver<T>) -> bool {
        let mut ended = self.ended.clone();
        tokio::select! {
            Ok(()) = offers.changed() => true,
            _ = ended.wait_for(|ended| *ended) => false,
        }
    }
}

impl<T: ToolSet> ServerHandler for Handler<T> {
    fn get_info(&self) -> ServerConfig {
        let capabilities =
            ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build();
        ServerConfig::new(capabilities).with_server_info(crate::identity())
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
        Ok(ListToolsResult::with_all_items(self.offers.borrow().specs().map(describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let offer = self.offers.borrow().clone();
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let call = async {
            let _slot = self.slots.acquire().await;
            offer.call(&request.name, &arguments).await
        };
        let output = context.ct.run_until_cancelled(call).await;
        let output = output.ok_or_else(|| ErrorData::internal_error("cancelled", None))?;
        let output = output.ok_or_else(|| {
            let fault = format!("there is no tool `{}`", shorten(&request.name, 100));
            ErrorData::invalid_params(fault, None)
        })?;
        let result = if output.is_error { CallToolResult::error } else { CallToolResult::success };
        let images = output
            .content
            .images()
            .iter()
            .map(|image| ContentBlock::image(image.base64(), image.media_type()));
        Ok(result([ContentBlock::text(output.content.text())].into_iter().chain(images).collect())
            .into())
    }

    /// Before 2026-07-28, every client hears of changes.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let Ok(_only) = self.notifier.try_acquire() else { return };
        let mut offers = self.offers.clone();
        while self.changed(&mut offers).await
            && context.peer.notify_tool_list_changed().await.is_ok()
        {}
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    /// Since then, only one that asks. It also hears at once of any change before it asked.
    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut offers = self.offers.clone();
        let tell = async {
            while self.changed(&mut offers).await {
                // It fails if the client asked for other things only.
                _ = context.sink().notify_tool_list_changed().await;
            }
        };
        context.request_context().ct.run_until_cancelled(tell).await;
        Ok(())
    }
}
