//! Implements MCP's methods for one client.

use std::sync::OnceLock;

use axum::http::request::Parts;
use folkmoot_core::types::text::shorten;
use folkmoot_host::Team;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CacheScope, CallToolRequestParams, CallToolResponse, ListToolsResult,
        PaginatedRequestParams, ServerConfig, SubscriptionFilter, Tool,
    },
    service::{NotificationContext, RequestContext, SubscriptionContext},
};
use tokio::sync::watch;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{Client, call::Call, tool};
use crate::{app::App, caller::Caller};

pub(super) struct Handler {
    /// Who opened the connection.
    client: Client,
    /// Cancelled when the client can send nothing more, though it may still read.
    closed: CancellationToken,
    changes: ToolChanges,
    /// The task that notifies a client of a version before 2026-07-28.
    notifier: OnceLock<AbortOnDropHandle<()>>,
}

impl Handler {
    pub(super) fn new(app: &App, client: Client, closed: CancellationToken) -> Self {
        let changes = ToolChanges {
            reloads: app.teams.registry().reloads(),
            teams: client.caller.teams(),
            caller: client.caller.clone(),
        };
        Self { client, closed, changes, notifier: OnceLock::new() }
    }

    /// Each HTTP request is authenticated afresh, since a user's rights may change during a session.
    fn client<'a>(&'a self, context: &'a RequestContext<RoleServer>) -> &'a Client {
        let request = context.extensions.get::<Parts>();
        request.and_then(|request| request.extensions.get()).unwrap_or(&self.client)
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        folkmoot_mcp::server_config()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = describe(&self.client(&context).caller.teams());
        // The list is this user's own, and may change at any time.
        Ok(ListToolsResult::with_all_items(tools)
            .with_ttl_ms(0)
            .with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let client = self.client(&context);
        let team = client.caller.teams().into_iter().find(|team| tool::name(team) == request.name);
        let team = team.ok_or_else(|| {
            let message = format!("there is no tool `{}`", shorten(&request.name, 100));
            ErrorData::invalid_params(message, None)
        })?;
        Call { client, team, context: &context, closed: &self.closed }.run(request).await
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let mut changes = self.changes.clone();
        let notify = async move {
            while changes.next().await && context.peer.notify_tool_list_changed().await.is_ok() {}
        };
        self.notifier.get_or_init(|| AbortOnDropHandle::new(tokio::spawn(notify)));
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    /// In later versions, only a client that subscribes is notified.
    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.changes.clone();
        let notify = async {
            while changes.next().await {
                // This fails if the client subscribed only to other notifications.
                _ = context.sink().notify_tool_list_changed().await;
            }
        };
        tokio::select! {
            () = notify => {}
            () = context.cancelled() => {}
            () = self.closed.cancelled() => {}
        }
        Ok(())
    }
}

/// Watches one caller's tools. A change to a team that they may not use is none of theirs.
#[derive(Clone)]
struct ToolChanges {
    reloads: watch::Receiver<()>,
    /// The caller's teams as of the last change.
    teams: Vec<Team>,
    caller: Caller,
}

impl ToolChanges {
    /// Waits for the next change. Returns false if there will be no more.
    async fn next(&mut self) -> bool {
        while self.reloads.changed().await.is_ok() {
            let before = std::mem::replace(&mut self.teams, self.caller.teams());
            if describe(&before) != describe(&self.teams) {
                return true;
            }
        }
        false
    }
}

fn describe(teams: &[Team]) -> Vec<Tool> {
    teams.iter().map(tool::describe).collect()
}
