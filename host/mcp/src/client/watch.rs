//! Keeps a connection's list of tools up to date.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::{connection::Connection, listing::Listing};

/// How often the list is read unprompted. Some servers announce no changes, and an announcement is
/// lost while the connection is down.
const POLL_INTERVAL: Duration = Duration::from_secs(60);
/// The least time between two reads, however often a server announces changes.
const MIN_INTERVAL: Duration = Duration::from_millis(250);

/// The task does not keep the connection alive.
pub(super) fn spawn(connection: &Arc<Connection>) {
    let tools_changed = Arc::clone(&connection.tools_changed);
    let connection = Arc::downgrade(connection);
    tokio::spawn(async move {
        while let Some(connection) = connection.upgrade() {
            update(connection).await;
            sleep(MIN_INTERVAL).await;
            _ = timeout(POLL_INTERVAL, tools_changed.notified()).await;
        }
    });
}

/// A server that cannot be reached keeps the tools that it had.
async fn update(connection: Arc<Connection>) {
    let Ok(new) = connection.list_tools().await else { return };
    let mut known = connection.listing.lock();
    if as_models_see(&new) != as_models_see(&known) {
        *known = Arc::new(new);
    }
}

/// Another order is no change, since some servers list their tools in a new one each time.
fn as_models_see(listing: &Listing) -> BTreeMap<Option<&str>, [&Value; 2]> {
    let tools = listing.items.iter();
    tools
        .map(|tool| (tool["name"].as_str(), [&tool["description"], &tool["inputSchema"]]))
        .collect()
}
