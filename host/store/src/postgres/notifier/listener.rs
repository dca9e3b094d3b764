//! The connection that listens, and that is made again whenever it is lost.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use sqlx::{postgres::PgListener, query, query_scalar};
use tokio::time::{interval, sleep, timeout};

use super::{frames::Decoder, topics::Topics};
use crate::postgres::{database::Database, error::DbError};

const RECONNECT_DELAY: Duration = Duration::from_millis(200);
/// A connection whose other end has vanished is only silent, so it is checked this often.
const CHECK_INTERVAL: Duration = Duration::from_secs(5);

/// Runs until the notifier and all its subscriptions have been dropped.
pub(super) async fn keep_listening(database: Arc<Database>, topics: Weak<Topics>) {
    while topics.strong_count() > 0 {
        // A caller who needs the database gets an error of its own.
        if let Ok(listener) = database.once(connect(&database)).await {
            listen(listener, &topics).await;
        }
        sleep(RECONNECT_DELAY).await;
    }
}

async fn connect(database: &Database) -> Result<PgListener, DbError> {
    let mut listener = PgListener::connect_with(database.pool().await?).await?;
    listener.eager_reconnect(false);
    let select = query_scalar("SELECT name FROM folkmoot.channel");
    let channel: String = select.fetch_one(&mut listener).await?;
    listener.listen(&channel).await?;
    Ok(listener)
}

/// Returns when the connection is lost, or nobody can subscribe any more.
async fn listen(mut listener: PgListener, topics: &Weak<Topics>) -> Option<()> {
    topics.upgrade()?.report_gap();
    let mut decoder = Decoder::default();
    let mut checks = interval(CHECK_INTERVAL);
    while topics.strong_count() > 0 {
        tokio::select! {
            received = listener.try_recv() => {
                let notification = received.ok()??;
                if let Some((topic, notice)) = decoder.decode(notification.payload()) {
                    topics.upgrade()?.send(topic, notice);
                }
            }
            _ = checks.tick() => {
                timeout(CHECK_INTERVAL, query("SELECT").execute(&mut listener)).await.ok()?.ok()?;
            }
        }
    }
    None
}
