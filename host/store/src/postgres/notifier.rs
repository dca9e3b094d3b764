//! Passes notices between processes, with `LISTEN` and `NOTIFY` on one channel.
//!
//! `NOTIFY` takes a lock that orders every notifying commit in the database. So a trigger notifies
//! only of the runs that some process has marked as `followed`, and other appends cost no more.

mod frames;
mod listener;
mod topics;

use std::{
    collections::HashSet,
    sync::{Arc, Once, OnceLock},
    time::Duration,
};

use async_trait::async_trait;
use folkmoot_core::journal::{Notice, Notifier, StoreError};
use futures_util::stream::BoxStream;
use sqlx::{query, query_scalar};
use tokio::{sync::mpsc, time::Instant};

use super::{database::Database, error::DbError};
use topics::Topics;

/// Offered messages are sent together, at most this often.
const OFFER_INTERVAL: Duration = Duration::from_millis(50);
/// How many offered messages may wait. Further ones are dropped.
const OFFER_LIMIT: usize = 1 << 16;
/// For how long a run is taken to have no followers, once the database has said so.
const UNFOLLOWED_FOR: Duration = Duration::from_secs(1);

pub(super) struct PostgresNotifier {
    database: Arc<Database>,
    topics: Arc<Topics>,
    start_listening: Once,
    offers: OnceLock<mpsc::Sender<Message>>,
}

struct Message {
    topic: String,
    text: String,
}

impl PostgresNotifier {
    pub(super) fn new(database: Arc<Database>) -> Self {
        let topics = Arc::default();
        Self { database, topics, start_listening: Once::new(), offers: OnceLock::new() }
    }
}

#[async_trait]
impl Notifier for PostgresNotifier {
    fn subscribe(&self, topic: &str) -> BoxStream<'static, Notice> {
        let notices = self.topics.subscribe(topic);
        self.start_listening.call_once(|| {
            let database = Arc::clone(&self.database);
            tokio::spawn(listener::keep_listening(database, Arc::downgrade(&self.topics)));
        });
        notices
    }

    async fn publish(&self, topic: &str, message: &str) -> Result<(), StoreError> {
        let messages = [Message { topic: topic.into(), text: message.into() }];
        self.database.with_retry(|| notify(&self.database, &messages)).await
    }

    async fn follow(&self, run: &str) -> Result<BoxStream<'static, Notice>, StoreError> {
        let notices = self.subscribe(run);
        // An append updates the same row, so it either commits before this or sees the mark.
        let mark = || async {
            let sql = "UPDATE folkmoot.runs SET followed = true WHERE id = $1 AND NOT followed";
            Ok(query(sql).bind(run).execute(self.database.pool().await?).await?)
        };
        self.database.with_retry(mark).await?;
        Ok(notices)
    }

    fn offer(&self, run: &str, message: String) {
        let offers = self.offers.get_or_init(|| {
            let (sender, offers) = mpsc::channel(OFFER_LIMIT);
            tokio::spawn(keep_sending_offers(Arc::clone(&self.database), offers));
            sender
        });
        _ = offers.try_send(Message { topic: run.into(), text: message });
    }
}

/// Runs until the notifier is dropped.
async fn keep_sending_offers(database: Arc<Database>, mut offers: mpsc::Receiver<Message>) {
    let mut unfollowed = HashSet::new();
    let mut cleared_at = Instant::now();
    let mut batch = Vec::new();
    while offers.recv_many(&mut batch, OFFER_LIMIT).await > 0 {
        if cleared_at.elapsed() > UNFOLLOWED_FOR {
            unfollowed.clear();
            cleared_at = Instant::now();
        }
        // An offer may be lost, and the run's next append reports a database that is down.
        _ = database.once(notify_followed(&database, &mut batch, &mut unfollowed)).await;
        batch.clear();
        tokio::time::sleep(OFFER_INTERVAL).await;
    }
}

/// Sends the messages of the runs that are followed, and adds the other runs to `unfollowed`.
async fn notify_followed(
    database: &Database,
    messages: &mut Vec<Message>,
    unfollowed: &mut HashSet<String>,
) -> Result<(), DbError> {
    let mut runs = Vec::from_iter(messages.iter().map(|message| message.topic.clone()));
    runs.retain(|run| !unfollowed.contains(run));
    if runs.is_empty() {
        return Ok(());
    }
    let sql = "SELECT id FROM folkmoot.runs WHERE id = ANY($1) AND NOT followed";
    let found: Vec<String> = query_scalar(sql).bind(runs).fetch_all(database.pool().await?).await?;
    unfollowed.extend(found);
    messages.retain(|message| !unfollowed.contains(&message.topic));
    if messages.is_empty() { Ok(()) } else { notify(database, messages).await }
}

/// This is one transaction, so its frames arrive in order and with no others between them.
async fn notify(database: &Database, messages: &[Message]) -> Result<(), DbError> {
    let sql = "SELECT pg_notify((SELECT name FROM folkmoot.channel), frame)
               FROM unnest($1::text[]) AS frame";
    query(sql).bind(frames::encode(messages)).execute(database.pool().await?).await?;
    Ok(())
}
