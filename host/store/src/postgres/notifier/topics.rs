//! The subscribers in this process, by their topics.

use std::{collections::HashMap, sync::Arc};

use folkmoot_core::journal::Notice;
use futures_util::{
    StreamExt as _,
    stream::{self, BoxStream},
};
use parking_lot::Mutex;
use tokio::sync::broadcast;

/// How many notices a subscriber may fall behind before it loses some.
const BACKLOG: usize = 128;

#[derive(Default)]
pub(super) struct Topics(Mutex<HashMap<String, broadcast::Sender<Notice>>>);

/// Dropping a topic's last subscription removes the topic.
struct Subscription {
    topics: Arc<Topics>,
    topic: String,
    /// This is `None` only during the drop.
    notices: Option<broadcast::Receiver<Notice>>,
}

impl Topics {
    pub(super) fn subscribe(self: &Arc<Self>, topic: &str) -> BoxStream<'static, Notice> {
        let mut senders = self.0.lock();
        let sender = senders.entry(topic.into()).or_insert_with(|| broadcast::Sender::new(BACKLOG));
        let notices = Some(sender.subscribe());
        let subscription = Subscription { topics: Arc::clone(self), topic: topic.into(), notices };
        let next = |mut subscription: Subscription| async move {
            let notice = subscription.notices.as_mut()?.recv().await.unwrap_or(Notice::Changed);
            Some((notice, subscription))
        };
        stream::unfold(subscription, next).boxed()
    }

    pub(super) fn send(&self, topic: &str, notice: Notice) {
        if let Some(sender) = self.0.lock().get(topic) {
            _ = sender.send(notice);
        }
    }

    /// Tells every subscriber that it may have missed something.
    pub(super) fn report_gap(&self) {
        for sender in self.0.lock().values() {
            _ = sender.send(Notice::Changed);
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.notices = None;
        let mut senders = self.topics.0.lock();
        if senders.get(&self.topic).is_some_and(|sender| sender.receiver_count() == 0) {
            senders.remove(&self.topic);
        }
    }
}
